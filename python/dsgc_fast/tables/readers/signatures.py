"""Telling a file's format and encoding from its first bytes, and refusing formats by name."""

import codecs
import re
from typing import NamedTuple

from ...errors import InputError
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

_AS_TABLE = "save the table as .csv, .tsv, .xlsx, .jsonl or .parquet"
_UNPACK = "unpack it, and name the table inside, as an export of doccano or Qualtrics holds one"
# Zotero imports each of these. PubMed's own CSV has no abstracts.
_THROUGH_ZOTERO = (
    "import it into Zotero, export that as CSV, and take its columns 'Title' and 'Abstract Note' "
    "as the text"
)
_ADVICE = (
    dict.fromkeys((".xlsb", ".numbers", ".pdf", ".docx", ".pkl", ".feather", ".sav"), _AS_TABLE)
    | dict.fromkeys((".npy", ".npz"), _AS_TABLE)
    | dict.fromkeys((".zip", ".xz", ".7z", ".tar", ".tgz"), _UNPACK)
    | dict.fromkeys((".msg", ".pst", ".ost", ".olm"), "export Outlook's mail as .eml or mbox")
)
# A database may write a few lines about itself above the first record.
_PREAMBLE = rb'(?:[^"\n]*+\n){0,12}?'

_CHARSET = re.compile(
    rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE
)
# Names that Python does not know.
_ALIASES = {"iso-8859-8-i": "iso-8859-8", "windows-874": "cp874", "windows-31j": "cp932"}
# Mail and pages name these, and use the larger set that browsers read them as.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
}


class _Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    start: bytes
    """A pattern for its first bytes."""
    advice: str = _THROUGH_ZOTERO


_FORMATS = (
    _Format("RIS", (".ris",), _PREAMBLE + rb"TY  ?- \w++\s++[A-Z]\w  ?-"),
    _Format("PubMed's MEDLINE format", (".nbib", ".medline"), rb"\s*+PMID- *+\d"),
    _Format(
        "BibTeX",
        (".bib", ".bibtex"),
        _PREAMBLE + rb"(?i:@(?:article|(?:in)?(?:book|proceedings|collection)|conference|misc"
        rb"|online|\w*thesis|\w*report|unpublished|string|comment|preamble) ?\{)",
    ),
    _Format("EndNote's tagged format", (".enw",), rb"\s*+%0 [A-Z].*+\n%\S "),
    _Format("Web of Science's tagged format", (".ciw",), rb"FN .*+\nVR \d|PT [BJSP]\r?\n\w\w "),
    _Format("RefWorks' tagged format", (), rb"\s*+RT [A-Z].*+\n(?:SR|ID|A1|T1) "),
    _Format("PubMed's XML", (), rb"\s*+(?:<[?!][^<]*+)*+<PubmedArticleSet"),
    _Format("EndNote's XML", (), rb"\s*+(?:<\?[^<]*+)?<xml>\s*+<records"),
    _Format(
        "XML", (), rb"\s*+<\?xml", "save its records as CSV, as pandas' read_xml and to_csv do"
    ),
    _Format(
        "an SQLite database",
        (".sqlite", ".sqlite3"),
        rb"SQLite format 3\0",
        """save a table as CSV, as `sqlite3 -csv -header FILE "select * from TABLE"` does""",
    ),
    _Format(
        "Weka's ARFF", (".arff",), rb"(?:%.*+\n|\s)*+(?i:@relation)\s", "save it as CSV in Weka"
    ),
)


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


def declared_encoding(page: bytes) -> str | None:
    """The encoding that a page's byte-order mark, ``meta`` tag or XML declaration names."""
    if page.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    codec = codec_for(found[1].decode()) if (found := _CHARSET.search(page, 0, _SIZE)) else None
    # A tag that could be read as ASCII is not in UTF-16.
    return None if codec and codec.startswith("utf-16") else codec


def codec_for(charset: str | None) -> str | None:
    """Python's codec for a charset of the web. ASCII, the default of most programs, is none."""
    name = (charset or "ascii").lower().removeprefix("x-")
    try:
        codec = codecs.lookup(_ALIASES.get(name, name)).name
        b"text".decode(codec, "replace")
    except (LookupError, ValueError):
        return None
    return None if codec == "ascii" else _SUPERSETS.get(codec, codec)


def refuse_by_suffix(name: str, suffix: str) -> None:
    if suffix in _ADVICE:
        raise InputError(f"{name}: {suffix} files are not read as tables; {_ADVICE[suffix]}")
    refuse_records(name, suffix=suffix)


def refuse_records(name: str, *, suffix: str = "", start: bytes = b"") -> None:
    """Refuse a file of records that has this ``suffix``, or these first bytes."""
    for known in _FORMATS:
        if suffix in known.suffixes or (start and re.match(known.start, start)):
            raise InputError(f"{name} is {known.name}, which is not read; {known.advice}")
