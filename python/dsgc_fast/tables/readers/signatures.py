"""Telling a file's format from its first bytes."""

import codecs
import re

from ...io.streams import FilePath, open_binary

_SIZE = 2**14
_HEADER = rb"(?:[!-9;-~]++:.*+\n(?:[ \t]++\S.*+\n)*+)"
# Headers up to an empty line, and among them one that only mail has.
_MAIL = (
    rb"(?=%s*?(?i:from|received|message-id|mime-version|in-reply-to|references):)%s++(?:\s|\Z)"
) % (_HEADER, _HEADER)
_SIGNATURES = {
    ".parquet": rb"PAR1\x15",
    ".xlsx": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    ".npy": rb"\x93NUMPY",
    ".gz": rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ",
    ".json": rb'\s*+(?:\[\s*+)?\{\s*+"',
    ".mbox": rb"\s*+From (?:.*\d:\d\d.*\n[\w-]+:|\S*+\r?\n%s)" % _MAIL,
    ".eml": _MAIL,
    ".html": rb"(?is)\s*+(?:<\?xml.*?>\s*+|<!--.*?-->\s*+)*+<(?:!doctype\s+html|html|head|body)\b",
}


def first_bytes(path: FilePath) -> bytes:
    """Enough to hold a page's ``meta`` tags, and most of a mail's headers."""
    with open_binary(path) as stream:
        return stream.read(_SIZE)


def suffix_by_content(start: bytes) -> str | None:
    """The suffix of such a file. Any workbook is ``.xlsx``, and any compression ``.gz``."""
    if len(start) >= _SIZE:  # Its last line is cut.
        start = start[: start.rfind(b"\n") + 1] or start
    start = start.removeprefix(codecs.BOM_UTF8)
    return next((s for s, pattern in _SIGNATURES.items() if re.match(pattern, start)), None)
