"""Files of documents, as a table with the columns ``id``, ``text`` and ``folder``."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from ...errors import InputError
from ...io.listing import is_maildir, visible_files
from ...io.streams import (
    MAX_CELL_CHARS,
    STANDARD_STREAM,
    FilePath,
    format_suffix,
    name_of,
    too_long,
)
from ...progress import warn
from .base import (
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    PEEKED_ROWS,
    Batch,
    ReadOptions,
    Table,
    encodable,
    in_batches,
)
from .rich_text import html_text
from .signatures import declared_encoding, first_bytes, refuse_records, suffix_by_content

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
MAILBOX_SUFFIXES = (".mbox", ".mbx")
MAIL_SUFFIXES = (".eml", *MAILBOX_SUFFIXES)
TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", ".tex", ".xml", ".log")
_COLUMNS = ("id", "text", "folder")
_MAIL_COLUMNS = ("subject", "from", "to", "date", "thread")
_TABLES = (".parquet", ".json")
_ABOUT = re.compile(r"readme([._-].*)?|licen[cs]e|changelog|(check|md5|sha\d+)sums?", re.IGNORECASE)


def open_folder(root: Path, options: ReadOptions) -> Table:
    """``id`` is a file's path in the folder, and ``folder`` the first subfolder on that path."""
    visible = {file: kind_of(file) for file in visible_files(root)}
    kinds = {file: None if kind in _TABLES else kind for file, kind in visible.items()}
    if all(is_about(file.name) for file, kind in kinds.items() if kind):
        for file in visible:
            refuse_records(name_of(file), suffix=format_suffix(file))
    advice = "convert them to plain text (.txt), HTML or mail (.eml, .mbox)"
    if not any(kinds.values()):
        raise InputError(
            f"{root} holds no text files; if it holds other documents, {advice}"
            + (f", and name a table by itself, such as {str(min(visible))!r}" if visible else "")
        )
    if others := [file for file, kind in kinds.items() if not kind]:
        warn(
            f"{root}: files left out: {len(others):,}, such as {others[0].name!r}; "
            f"if they are documents, {advice}; to read tables in their place, give those as a glob"
        )
    files = [(file, kind, file.relative_to(root).parts) for file, kind in kinds.items() if kind]
    return _table(name_of(root), files, options, "file")


def open_document(path: FilePath, suffix: str, options: ReadOptions) -> Table:
    """One page, one mail or one mailbox."""
    return _table(name_of(path), [(path, suffix, (Path(name_of(path)).name,))], options, "document")


def is_about(name: str) -> bool:
    """Whether a file of this name tells of the others."""
    return _ABOUT.fullmatch(Path(name).stem) is not None


def kind_by_name(path: FilePath) -> str | None:
    suffix = format_suffix(path)
    if suffix in (*TEXT_SUFFIXES, *HTML_SUFFIXES, *MAIL_SUFFIXES):
        return suffix
    if suffix in PARQUET_SUFFIXES:
        return ".parquet"
    return ".json" if suffix in JSON_SUFFIXES else None


def kind_of(path: FilePath) -> str | None:
    """The suffix to read a folder's document, or its file of Parquet or JSON, by."""
    if kind := kind_by_name(path):
        return kind
    file, suffix = Path(path), format_suffix(path)
    # Hive, mail servers and mail programs give their files no suffix, or one that says nothing.
    start = first_bytes(path)
    if (found := suffix_by_content(start)) in (*_TABLES, ".mbox", ".eml", ".html"):
        return found
    if file.name == "mbox" or (not start and file.with_name(f"{file.name}.msf").exists()):
        return ".mbox"  # An empty one of Apple Mail or Thunderbird.
    return ".txt" if not suffix or suffix[1:].isdigit() else None  # 2104.0815 has no suffix.


_File = tuple[FilePath, str, tuple[str, ...]]
"""A path, the suffix to read it by, and the parts of its path within the folder."""


def _table(name: str, files: Sequence[_File], options: ReadOptions, unit: str) -> Table:
    if not any(kind in MAIL_SUFFIXES for _, kind, _ in files):
        rows = enumerate((_row(file, options) for file in files), 1)
        return Table(name=name, columns=[*_COLUMNS], read=partial(in_batches, rows), unit=unit)
    columns = [*_COLUMNS, *_MAIL_COLUMNS]

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        headers = columns[len(_COLUMNS) + len(_MAIL_COLUMNS) :]
        return in_batches(enumerate(_with_mail(name, files, headers, options), 1), positions)

    return Table(
        name=name,
        columns=columns,
        read=read,
        unit="document",
        open_ended=True,
        on_request=_first_headers(files),
        link_by=("thread",),
    )


def _first_headers(files: Sequence[_File]) -> list[str]:
    """The further headers of the first mails. A pipe is left alone, as it can be read only once."""
    from .mail import header_names

    mails = chain.from_iterable(
        header_names(path, mailbox=kind in MAILBOX_SUFFIXES)
        for path, kind, _ in files
        if kind in MAIL_SUFFIXES and (path == STANDARD_STREAM or Path(path).is_file())
    )
    names = {name.lower(): name for some in islice(mails, PEEKED_ROWS) for name in some}
    return [name for key, name in names.items() if key not in (*_COLUMNS, *_MAIL_COLUMNS)]


def _row(file: _File, options: ReadOptions) -> list[str]:
    path, kind, parts = file
    text = _read_page(path, options) if kind in HTML_SUFFIXES else _read_text(path, options)
    return [encodable("/".join(parts)), text, encodable(parts[0]) if len(parts) > 1 else ""]


def _with_mail(
    name: str, files: Sequence[_File], headers: Sequence[str], options: ReadOptions
) -> list[list[str]]:
    """The rows are held, since a later mail can join two threads."""
    from .mail import MailReader, threads

    reader, rows, taken = MailReader(options, headers), [], {""}
    n_headers = len(_MAIL_COLUMNS) + len(headers)
    chains: list[list[str]] = []
    for path, kind, parts in files:
        if kind not in MAIL_SUFFIXES:
            rows.append(_row((path, kind, parts), options) + [""] * n_headers)
            chains.append([])
            continue
        place, mailbox = encodable("/".join(parts)), kind in MAILBOX_SUFFIXES
        folder = _mail_folder(Path(path), parts, mailbox=mailbox)
        for number, mail in enumerate(reader.read(path, mailbox=mailbox), 1):
            key = mail.message_id if mailbox else place
            taken.add(key := f"{place}:{number}" if key in taken else key)
            rows.append([key, mail.text, folder, *mail.headers, "", *mail.others])
            chains.append(list(filter(None, [*mail.ancestors, mail.message_id])))
    if reader.unseen:
        raise InputError(
            f"no mail of {name} has the header {min(reader.unseen)!r}; the columns are "
            + ", ".join(map(repr, [*_COLUMNS, *_MAIL_COLUMNS, *_first_headers(files)[:30]]))
        )
    reader.warn()
    for row, thread in zip(rows, threads(chains), strict=True):
        row[len(_COLUMNS) + _MAIL_COLUMNS.index("thread")] = thread
    return rows


def _mail_folder(path: Path, parts: Sequence[str], *, mailbox: bool) -> str:
    """The first folder as a mail program shows it. A mailbox is one, and ``.sbd`` holds some."""
    above = parts if mailbox else parts[: -2 if is_maildir(path.parent.parent) else -1]
    first = next((part for part in above if not part.endswith(".sbd")), "")
    return encodable(re.sub(r"^\.|\.mbo?x(\.\w+)?$", "", first, flags=re.IGNORECASE))


def _read_page(path: FilePath, options: ReadOptions) -> str:
    """Pages that were saved again often keep an old ``meta`` tag, so the options come first."""
    declared = replace(options, encoding=declared_encoding(first_bytes(path)) or options.encoding)
    # But a declared UTF or ISO 2022 comes first, since no other text passes for one.
    sure = declared.encoding.startswith(("utf", "iso2022"))
    try:
        page = _read_text(path, declared if sure else options)
    except ValueError:
        page = _read_text(path, options if sure else declared)
    return html_text(page, name_of(path))


def _read_text(path: FilePath, options: ReadOptions) -> str:
    lines, size = [], 0
    for line in options.lines(path):
        lines.append(line)
        size += len(line)
        if size > MAX_CELL_CHARS:
            raise too_long(name_of(path))
    return "".join(lines)
