"""Bytes to the UTF-8 that DuckDB reads."""

import logging
import shutil
from pathlib import Path

from daybook.errors import InputError
from daybook.raw.read.table import Context

log = logging.getLogger(__name__)

# With every encoding to choose from, "£2.55" is taken for Polish and "Piña" for Chinese.
_USUAL = ["utf_8", "cp1252", "cp1251", "cp932", "cp949", "gb18030"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CHUNK = 1 << 20


class NotTextError(InputError):
    pass


def as_utf8(path: Path, label: str, context: Context) -> Path:
    """The file itself, or a copy if it needs another encoding or has more than one line end."""
    sample, has_mixed_ends = _survey(path)
    encoding = context.source.encoding or (_detect(sample, label) if sample else "utf-8")
    has_bom = sample.startswith(b"\xef\xbb\xbf")
    if encoding == "utf-8" and not has_mixed_ends and not has_bom:
        return path
    copy = context.new_file()
    try:
        with (
            path.open(encoding="utf-8-sig" if has_bom else encoding) as source,
            copy.open("w", encoding="utf-8") as target,
        ):
            shutil.copyfileobj(source, target, _CHUNK)
    except UnicodeError:
        raise InputError(f"{label} is not {encoding} text. Set the source's `encoding`.") from None
    return copy


def _survey(path: Path) -> tuple[bytes, bool]:
    """The parts of the file that are not plain ASCII, up to a chunk, and whether line ends vary."""
    sample, line_ends = b"", set()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
            if not sample and b"\0" in chunk[:4096]:
                return chunk[:4096], True
            if len(sample) < _CHUNK and not chunk.isascii():
                sample += b"".join(line for line in chunk.splitlines(True) if not line.isascii())
            if b"\r" not in chunk:
                line_ends |= {"lf"} if b"\n" in chunk else set()
            elif chunk.count(b"\r\n") == chunk.count(b"\r") == chunk.count(b"\n"):
                line_ends.add("crlf")
            else:
                line_ends |= {"lf", "crlf"}
    return sample, len(line_ends) > 1


def _detect(sample: bytes, label: str) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_WIDE if b"\0" in sample else _USUAL, threshold=1)
    # Valid UTF-8 is no accident, however much better "₹1" scores as Japanese.
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None or (best.encoding in _WIDE and "\n" not in str(best).replace("\r", "\n")):
        raise NotTextError(
            f"{label} is in no format that Daybook reads. If it is text, set `encoding`."
        )
    if not best.encoding.startswith("utf"):
        log.info("%s is read as %s. If names look wrong, set `encoding`.", label, best.encoding)
    return best.encoding.replace("_", "-")
