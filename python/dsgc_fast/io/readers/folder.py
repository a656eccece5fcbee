"""Files of documents, as a table with the columns ``id``, ``text`` and ``folder``."""

import codecs
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..streams import MAX_CELL_CHARS, FilePath, format_suffix, name_of, open_binary, too_long
from .base import Batch, ReadOptions, Table, encodable, in_batches

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
MAILBOX_SUFFIXES = (".mbox", ".mbx")
MAIL_SUFFIXES = (".eml", *MAILBOX_SUFFIXES)
TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", ".tex", ".xml", ".log")
_MAIL_COLUMNS = ("subject", "from", "to", "date", "thread")
# What Windows, macOS, Office, Spark and Apple Mail leave in a folder.
_LITTER = re.compile(
    r"[.].*|~\$.*|(eh)?thumbs\.db|desktop\.ini|__macosx|icon\r|\$recycle\.bin|table_of_contents"
    r"|_(success|(common_)?metadata|temporary|(started|committed)_\d+)",
    re.IGNORECASE | re.DOTALL,
)


def open_folder(root: Path, visible: Sequence[Path], options: ReadOptions) -> Table:
    """``id`` is a file's path in the folder, and ``folder`` the first subfolder on that path."""
    kinds = {file: _kind(file) for file in visible}
    advice = "convert them to plain text (.txt), HTML or mail (.eml, .mbox)"
    if not any(kinds.values()):
        raise ValueError(
            f"{root} holds no text files; if it holds other documents, {advice}"
            + (f", and name a table by itself, such as {str(visible[0])!r}" if visible else "")
        )
    if others := [file for file, kind in kinds.items() if not kind]:
        warnings.warn(
            f"{root}: files left out: {len(others):,}, such as {others[0].name!r}; "
            f"if they are documents, {advice}",
            stacklevel=2,
        )
    files = [(file, kind, file.relative_to(root).parts) for file, kind in kinds.items() if kind]
    return _table(name_of(root), files, options, "file")


def open_document(path: FilePath, suffix: str, options: ReadOptions) -> Table:
    """One page, one mail or one mailbox."""
    return _table(name_of(path), [(path, suffix, (Path(path).name,))], options, "document")


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files at any depth, without hidden ones and those that systems leave, such as Thumbs.db.

    A link back to a folder on the way down is not followed.
    """
    if (real := folder.resolve()) in above:
        return
    for entry in folder.iterdir():
        if _LITTER.fullmatch(entry.name):
            continue
        if entry.is_dir():
            yield from visible_files(entry, (*above, real))
        elif entry.is_file():
            yield entry


def _kind(file: Path) -> str | None:
    """The suffix by which a folder's file is read, if it is a document."""
    suffix = format_suffix(file)
    if suffix in (*TEXT_SUFFIXES, *HTML_SUFFIXES, *MAIL_SUFFIXES):
        return suffix
    if file.parent.name in ("cur", "new") and file.parent.with_name("tmp").is_dir():  # A Maildir.
        return ".eml"
    if file.name == "mbox":  # Apple Mail exports a folder that holds this.
        return ".mbox"
    return ".txt" if not suffix or suffix[1:].isdigit() else None  # 2104.0815 has no suffix.


_File = tuple[FilePath, str, tuple[str, ...]]
"""A path, the suffix to read it by, and the parts of its path within the folder."""


def _table(name: str, files: Sequence[_File], options: ReadOptions, unit: str) -> Table:
    has_mail = any(kind in MAIL_SUFFIXES for _, kind, _ in files)

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        rows = _with_mail(files, options) if has_mail else (_row(f, options) for f in files)
        return in_batches(enumerate(rows, 1), positions)

    return Table(
        name=name,
        columns=["id", "text", "folder", *(_MAIL_COLUMNS if has_mail else ())],
        read=read,
        unit="document" if has_mail else unit,
        link_by=("thread",) if has_mail else (),
    )


def _place(parts: Sequence[str]) -> tuple[str, str]:
    return encodable("/".join(parts)), encodable(parts[0]) if len(parts) > 1 else ""


def _row(file: _File, options: ReadOptions) -> list[str]:
    path, kind, parts = file
    key, folder = _place(parts)
    return [key, (_read_page if kind in HTML_SUFFIXES else _read_text)(path, options), folder]


def _with_mail(files: Sequence[_File], options: ReadOptions) -> Iterator[list[str]]:
    """The rows are held, since a later mail can join two threads."""
    from .mail import MailReader, threads

    reader, rows, taken = MailReader(options), [], {""}
    chains: list[list[str]] = []
    for path, kind, parts in files:
        if kind not in MAIL_SUFFIXES:
            rows.append([*_row((path, kind, parts), options), *[""] * (len(_MAIL_COLUMNS) - 1)])
            chains.append([])
            continue
        (place, folder), mailbox = _place(parts), kind in MAILBOX_SUFFIXES
        if mailbox:  # Mail programs export each of their folders as one.
            folder = folder or place
            folder = re.sub(r"\.mbo?x(\.\w+)?$", "", folder, flags=re.IGNORECASE)
        for number, mail in enumerate(reader.read(path, mailbox=mailbox), 1):
            key = mail.message_id if mailbox else place
            taken.add(key := f"{place}:{number}" if key in taken else key)
            rows.append([key, mail.text, folder, *mail.headers])
            chains.append(list(filter(None, [*mail.ancestors, mail.message_id])))
    reader.warn()
    return ([*row, thread] for row, thread in zip(rows, threads(chains), strict=True))


def _read_page(path: FilePath, options: ReadOptions) -> str:
    """A page that is not in the options' encoding is read in the one that it declares."""
    from .markup import declared_encoding, html_text

    try:
        return html_text(_read_text(path, options), name_of(path))
    except ValueError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
        with open_binary(path) as stream:
            start = stream.read(4096)
        wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if not (declared := "utf-16" if wide else declared_encoding(start)):
            raise
    return html_text(_read_text(path, replace(options, encoding=declared)), name_of(path))


def _read_text(path: FilePath, options: ReadOptions) -> str:
    lines, size = [], 0
    for line in options.lines(path):
        lines.append(line)
        size += len(line)
        if size > MAX_CELL_CHARS:
            raise too_long(name_of(path))
    return "".join(lines)
