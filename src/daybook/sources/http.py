"""An HTTP source: one request for each day, and every page of its reply."""

import hashlib
import json
import logging
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import httpx
import tenacity

from daybook.config import HttpSource
from daybook.days import ONE_DAY, Calendar, DayRange
from daybook.errors import InputError, SourceError, UsageError, suggest
from daybook.sources.secrets import Secrets
from daybook.sources.window import Answer, Window

log = logging.getLogger(__name__)

MAX_PAGES = 10_000
MAX_PAGE_BYTES = 64 * 2**20
MAX_RETRY_AFTER_SECONDS = 300
_MAX_REDIRECTS = 5
_RETRIED = {408, 425, 429, 500, 502, 503, 504}
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
# Fields by which APIs say that there is another page, without their punctuation and letter case.
_MORE = re.compile(
    "(has|odata)?(next|more)(page|cursor|link|url|records|results|offset)?(token|url|info)?"
    "|cursor|continuation(token)?"
)
_PAGES = re.compile("(total|num)pages|pagecount|lastpage|pages")
_RECORDS = re.compile("total(count|results|items|records|entries|size)|(odata)?count")


class _BusyError(SourceError):
    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def fetch(
    source: HttpSource, days: Iterable[date], calendar: Calendar, secrets: Secrets, scratch: Path
) -> Iterator[Answer]:
    base, headers, auth = _credentials(source, secrets)
    template = " ".join([source.url or "", *source.params.values()])
    by_date = {name.endswith("_date") for name in _PLACEHOLDER.findall(template)} == {True}
    with (
        _without_request_log(),
        httpx.Client(headers=headers, auth=auth, timeout=source.timeout_seconds) as client,
    ):
        for day in days:
            asked = DayRange.single(day)
            url = _first_url(source, base, Window.of(asked, calendar, source.timezone), secrets)
            files: list[Path] = []
            try:
                for body in _pages(client, url, source):
                    files.append(scratch / f"reply-{day}-{len(files)}")
                    files[-1].write_bytes(body)
            except (SourceError, InputError) as error:
                kind = SourceError if isinstance(error, SourceError) else InputError
                page = f", page {len(files) + 1}" if files else ""
                raise kind(f"the request for {day}{page} failed: {error}") from None
            yield Answer(asked, files, by_date)


def _credentials(
    source: HttpSource, secrets: Secrets
) -> tuple[str, dict[str, str], tuple[str, str] | None]:
    """The base URL, the headers and any login. A connection's extras are headers, as in Airflow."""
    base, headers, auth = "", {"Accept": "application/json, */*;q=0.5"}, None
    if source.connection:
        found = secrets.connection(source.connection)
        if host := found.host:
            scheme = found.schema or ("https" if found.conn_type == "https" else "http")
            base = host if "://" in host else f"{scheme}://{host}"
            base += f":{found.port}" if found.port else ""
        headers |= {name: str(value) for name, value in found.extra.items()}
        if found.login:
            auth = (found.login, found.password or "")
        elif found.password:
            headers["Authorization"] = f"Bearer {found.password}"
    headers |= {name: secrets.expand(value) for name, value in source.headers.items()}
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{value}", re.ASCII):
            raise UsageError(f"the header {name} has characters that a header cannot have.")
    return base, headers, auth


def _first_url(source: HttpSource, base: str, window: Window, secrets: Secrets) -> httpx.URL:
    values = {
        "start": window.start.isoformat(),
        "end": window.end.isoformat(),
        "start_date": str(window.start_date),
        "end_date": str(window.end_date),
        "last_date": str(window.end_date - ONE_DAY),
        "start_unix": str(int(window.start.timestamp())),
        "end_unix": str(int(window.end.timestamp())),
    }

    def filled(text: str, plus: str) -> str:
        for name in set(_PLACEHOLDER.findall(text)) - values.keys():
            raise UsageError(f"{{{name}}} is not a placeholder. {suggest(name, values)}")
        return secrets.expand(_PLACEHOLDER.sub(lambda m: values[m[1]].replace("+", plus), text))

    address = filled(source.url or "", plus="%2B")
    if base and "://" not in address:
        address = f"{base.rstrip('/')}/{address.lstrip('/')}"
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError("`url` must be an address that starts with http:// or https://.")
    secrets.hide(url.password)
    return url.copy_merge_params({key: filled(text, "+") for key, text in source.params.items()})


def _pages(client: httpx.Client, first: httpx.URL, source: HttpSource) -> Iterator[bytes]:
    paging = source.paging
    url: httpx.URL | None = first
    if paging and paging.page:
        url = first.copy_set_param(paging.page, paging.first_page)
    elif paging and paging.offset:
        url = first.copy_set_param(paging.offset, 0)
    seen: set[object] = set()
    for _ in range(MAX_PAGES):
        if url is None:
            return
        response, body = _get(client, url, source)
        if url in seen or (digest := hashlib.sha256(body).digest()) in seen:
            raise InputError("it repeats an earlier page, so the paging would never end.")
        seen |= {url, digest}
        url = _next_url(response, body, source)
        if url and _origin(url) != _origin(first):
            raise InputError("its next page is on another host, which must not get the token.")
        yield body
    raise InputError(f"there are more than {MAX_PAGES:,} pages. Ask for larger ones in `params`.")


def _next_url(response: httpx.Response, body: bytes, source: HttpSource) -> httpx.URL | None:
    url, paging = response.request.url, source.paging
    try:
        # A long list is not worth parsing here: only an object can say more than its records.
        reply = json.loads(body) if paging or body.lstrip()[:1] == b"{" else None
    except (ValueError, RecursionError):
        if paging:
            raise InputError("the reply is not JSON.") from None
        reply = None
    if isinstance(reply, dict) and any(isinstance(value, list) for value in reply.values()):
        for key in ("error", "errors"):
            if reply.get(key):
                raise SourceError(f'the reply has an "{key}".')

    if not paging:
        if "next" in response.links:
            return _joined(url, response.links["next"]["url"])
        if paging is None and (sign := _sign_of_more(reply, _longest_list(reply))):
            raise InputError(
                f'its "{sign}" shows that there is another page. Set `paging`, or, if there is '
                "none, `paging = false`."
            )
        return None
    if counter := paging.page or paging.offset:
        records = _at(reply, source.records) if source.records else reply
        if not isinstance(records, list):
            raise InputError("the reply has no list of records. Check the source's `records`.")
        number = int(url.params[counter]) + (1 if paging.page else len(records))
        return url.copy_set_param(counter, number) if records else None

    following = _at(reply, paging.next_link or paging.cursor or "")
    if following is None and (sign := _sign_of_more(reply, None)):
        raise InputError(f'its "{sign}" shows that there is another page, but `paging` finds none.')
    if following in (None, "", False) or _at(reply, "has_more") is False:
        return None
    if paging.parameter:
        return url.copy_set_param(paging.parameter, str(following))
    return _joined(url, str(following))


def _joined(url: httpx.URL, link: str) -> httpx.URL:
    try:
        return url.join(link)
    except httpx.InvalidURL:
        raise InputError("its link to the next page is not an address.") from None


def _at(reply: Any, path: str) -> Any:
    """A key may have dots of its own, as "@odata.nextLink" has."""
    if not isinstance(reply, dict):
        return None
    key, _, rest = path.partition(".")
    return reply[path] if path in reply else _at(reply.get(key), rest) if rest else None


def _longest_list(reply: Any) -> int:
    if isinstance(reply, dict):
        return max(map(_longest_list, reply.values()), default=0)
    return len(reply) if isinstance(reply, list) else 0


def _sign_of_more(reply: Any, records: int | None) -> str | None:
    """Counts of pages and of records are signs only on a first page, whose `records` are given."""
    for key, value in reply.items() if isinstance(reply, dict) else ():
        name = re.sub("[^a-z]", "", key.lower())
        if value and _MORE.fullmatch(name) and (records is not None or name != "cursor"):
            return str(key)
        if records is not None and type(value) is int:
            is_total = _RECORDS.fullmatch(name) or (name == "total" and "limit" in reply)
            if (_PAGES.fullmatch(name) and value > 1) or (is_total and value > records > 0):
                return str(key)
        if inner := _sign_of_more(value, records):
            return f"{key}.{inner}"
    return None


def _get(client: httpx.Client, url: httpx.URL, source: HttpSource) -> tuple[httpx.Response, bytes]:
    def pause(state: tenacity.RetryCallState) -> float:
        error: Any = state.outcome and state.outcome.exception()
        asked = error.retry_after
        return float(0.5 * 2 ** (state.attempt_number - 1) if asked is None else asked)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_BusyError),
        stop=tenacity.stop_after_attempt(source.retries + 1),
        wait=pause,
        reraise=True,
    )
    for _ in range(_MAX_REDIRECTS):
        response, body = retrying(_get_once, client, url, source.timeout_seconds)
        if response.next_request is None:
            return response, body
        if _origin(response.next_request.url) != _origin(url):
            host = response.next_request.url.host
            raise InputError(f"it redirects to {host}. If that is right, put it in `url`.")
        url = response.next_request.url
    raise InputError(f"it redirects more than {_MAX_REDIRECTS} times.")


def _get_once(client: httpx.Client, url: httpx.URL, seconds: float) -> tuple[httpx.Response, bytes]:
    body, deadline = bytearray(), time.monotonic() + 10 * seconds
    try:
        with client.stream("GET", url) as response:
            _check_status(response)
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_PAGE_BYTES:
                    raise InputError(f"the reply is over the limit of {MAX_PAGE_BYTES >> 20} MB.")
                if time.monotonic() > deadline:
                    raise SourceError(f"the reply took over {10 * seconds:g} seconds.")
    except httpx.TimeoutException:
        raise _BusyError(f"{url.host} did not answer within {seconds:g} seconds.") from None
    except httpx.HTTPError as error:
        raise _BusyError(f"{url.host} cannot be reached: {error}.") from None
    if response.status_code == httpx.codes.NO_CONTENT:
        return response, b"[]"
    if response.is_success and not body.strip():
        raise SourceError("the reply is empty.")
    return response, bytes(body)


def _check_status(response: httpx.Response) -> None:
    """The body is never quoted: servers echo tokens in it."""
    answer = f"{response.url.host} answered {response.status_code} {response.reason_phrase}."
    if response.status_code in _RETRIED:
        wait = _retry_after(response.headers.get("Retry-After", ""))
        if wait and wait > MAX_RETRY_AFTER_SECONDS:
            raise SourceError(f"{answer} It asks to be left alone for {wait:,.0f} seconds.")
        raise _BusyError(answer, wait)
    if not response.is_success and response.next_request is None:
        raise SourceError(answer)


def _retry_after(header: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        return float(header)
    with suppress(ValueError):
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    return None


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


@contextmanager
def _without_request_log() -> Iterator[None]:
    """httpx logs each URL, and a URL can hold a token."""
    logger = logging.getLogger("httpx")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
