"""Messages through the Apprise URLs in `[notify]`. Each is sent once."""

import logging
from pathlib import Path

from daybook import disk
from daybook.errors import DaybookError, UsageError
from daybook.raw.index import fingerprint
from daybook.sources.secrets import Secrets
from daybook.workspace import Workspace

log = logging.getLogger(__name__)


def was_sent(workspace: Workspace, key: str) -> bool:
    return any(_receipts(workspace).glob(f"{fingerprint(key)}-*"))


def send_once(
    workspace: Workspace, key: str, title: str, html: str, attachment: Path | None = None
) -> None:
    """A crash between a delivery and its receipt is the one way to get a message twice."""
    import apprise

    secrets, failed = Secrets(workspace.root), []
    _receipts(workspace).mkdir(parents=True, exist_ok=True)
    with disk.locked(workspace.lock("notify")):
        for number, url in enumerate(workspace.config.notify.url, start=1):
            receipt = _receipts(workspace) / f"{fingerprint(key)}-{number}"
            if receipt.exists():
                log.info("Sent before: %s", title)
                continue
            target = apprise.Apprise.instantiate(secrets.expand(url))
            if target is None:
                raise UsageError(f"daybook.toml: notify.url number {number} is not an Apprise URL.")
            attach = str(attachment) if attachment and target.attachment_support else None
            if apprise.Apprise(target).notify(html, title, body_format="html", attach=attach):
                disk.replace_file(receipt, f"{key}\n".encode())
                log.info("Sent: %s", title)
            else:
                failed.append(f"{target.service_name} (notify.url number {number})")
    if failed:
        raise DaybookError(f'"{title}" could not be sent through {", ".join(failed)}.')


def _receipts(workspace: Workspace) -> Path:
    return workspace.data / "reports" / "sent"
