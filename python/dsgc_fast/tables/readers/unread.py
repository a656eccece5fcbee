"""The formats that are refused by name, each with a way to one that is read."""

import re
from typing import NamedTuple

from ...errors import InputError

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


def refuse_by_suffix(name: str, suffix: str) -> None:
    if suffix in _ADVICE:
        raise InputError(f"{name}: {suffix} files are not read as tables; {_ADVICE[suffix]}")
    refuse_records(name, suffix=suffix)


def refuse_records(name: str, *, suffix: str = "", start: bytes = b"") -> None:
    """Refuse a file of records that has this ``suffix``, or these first bytes."""
    for known in _FORMATS:
        if suffix in known.suffixes or (start and re.match(known.start, start)):
            raise InputError(f"{name} is {known.name}, which is not read; {known.advice}")
