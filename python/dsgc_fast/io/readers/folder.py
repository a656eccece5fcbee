"""A folder of text files, as a table with the columns ``id``, ``text`` and ``folder``."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..streams import MAX_CELL_CHARS, FilePath, format_suffix, iter_lines, too_long
from .base import Batch, ReadOptions, Row, Table, encodable, in_batches

TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", ".tex", ".eml", ".html", ".htm", ".xml", ".log")


def open_folder(path: FilePath, options: ReadOptions) -> Table:
    """``id`` is a file's path in the folder, and ``folder`` the first subfolder on that path."""
    root = Path(path)
    visible = sorted(visible_files(root))
    files = [file for file in visible if is_text_file(file)]
    advice = f"convert them to plain text ({', '.join(TEXT_SUFFIXES)}, or no suffix)"
    if not files:
        raise ValueError(f"{root} holds no text files; if it holds other documents, {advice}")
    if others := [file for file in visible if not is_text_file(file)]:
        warnings.warn(
            f"{root}: files left out: {len(others):,}, such as {others[0].name!r}; "
            f"if they are documents, {advice}",
            stacklevel=2,
        )

    def rows() -> Iterator[Row]:
        for number, file in enumerate(files, 1):
            parts = list(map(encodable, file.relative_to(root).parts))
            folder = parts[0] if len(parts) > 1 else ""
            yield number, ["/".join(parts), _read_text(file, options.encoding), folder]

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        return in_batches(rows(), positions)

    return Table(name=os.fspath(path), columns=["id", "text", "folder"], read=read, unit="file")


def is_text_file(path: FilePath) -> bool:
    """Whether a folder's file counts as a document. ``2104.0815`` has no suffix."""
    suffix = format_suffix(path)
    return suffix in ("", *TEXT_SUFFIXES) or suffix[1:].isdigit()


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files at any depth, without those whose names start with a dot.

    A link back to a folder on the way down is not followed.
    """
    if (real := folder.resolve()) in above:
        return
    for entry in folder.iterdir():
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from visible_files(entry, (*above, real))
        elif entry.is_file():
            yield entry


def _read_text(file: Path, encoding: str) -> str:
    lines, size = [], 0
    for line in iter_lines(file, encoding):
        lines.append(line)
        size += len(line)
        if size > MAX_CELL_CHARS:
            raise too_long(str(file))
    return "".join(lines)
