"""Progress and messages, which go to stderr."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.status import Status


def printable(text: str) -> str:
    """Text from a file must not drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


class _Handler(logging.Handler):
    def __init__(self, spinner: "Status | None") -> None:
        super().__init__()
        self._spinner = spinner

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.INFO:
            say(record.getMessage())
        if self._spinner:
            from rich.text import Text

            step = record.getMessage() if record.levelno < logging.INFO else "Working"
            self._spinner.update(Text(printable(step)))


@contextmanager
def progress() -> Iterator[None]:
    """Show what the work logs. A terminal also gets a spinner, with the step that it is at."""
    spinner = None
    if sys.stderr.isatty():
        from rich.console import Console

        spinner = Console(stderr=True, soft_wrap=True).status("Working")
        spinner.start()
    logger, handler = logging.getLogger("daybook"), _Handler(spinner)
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    logger.propagate = False  # importing dbt gives the root logger a handler
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
        if spinner:
            spinner.stop()
