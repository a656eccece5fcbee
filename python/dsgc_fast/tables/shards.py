"""The shards of a corpus: the files of records among some files, folders, globs and URLs."""

import json
import logging
import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeAlias, TypeVar
from urllib.parse import unquote

from ..errors import InputError
from ..io.listing import Entry, File, expand, list_files
from ..io.stores import StoreError, is_url
from ..io.streams import (
    MAX_CELL_CHARS,
    STANDARD_STREAM,
    codec_of,
    format_suffix,
    is_pipe,
    name_of,
    name_of_all,
    open_binary,
)
from ..progress import warn
from .columns import TEXT, has_column
from .fields import pick
from .formats import TABLE_SUFFIXES, format_of, open_table
from .readers.base import ReadOptions, Request, encodable
from .readers.folder import is_about, kind_by_name, kind_of
from .readers.signatures import first_bytes

Format: TypeAlias = Literal["jsonl", "json", "csv", "tsv", "parquet"]
"""``json`` is either JSON Lines or one array of objects, which only its first bytes tell."""
T = TypeVar("T")

UNFINISHED = "_UNFINISHED"
"""The file that an output folder holds until all of its shards are written."""

_FORMATS: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
}
# The logs of table formats whose folders keep deleted and replaced files.
_LOGS = {
    "Delta Lake": r"/_delta_log/",
    "Hudi": r"/\.hoodie/",
    "Iceberg": r"/metadata/[^/]*\.metadata\.json/",
}
# A number, a date or a hash, in which the names of one writer's shards differ.
_SERIAL = re.compile(r"[\da-f_-]*\d[\da-f_-]*")
# With this many rows for each file of their folder, shards are no mere index of its documents.
_ROWS_PER_FILE = 10
_REQUESTS = 16
_DEFAULT_OPTIONS = ReadOptions()
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, slots=True)
class Shard:
    """One file of a corpus."""

    path: str = field(repr=False)
    """An absolute path, a URL or ``-``. A URL may hold a secret, so it is never shown or saved."""
    shown: str
    """What a message calls it."""
    name: str
    """Its path below the shards' common folder or a glob's fixed part, with ``/`` on any system."""
    size: int
    """In bytes, as it is stored."""
    stamp: str
    """What changes when the file does: its time, or a store's tag."""
    format: Format
    first_id: int | None = None
    """Where no column has ids, they are numbers from this one. With ``None``, ``NAME:ROW``."""

    @property
    def compression(self) -> str | None:
        """``gzip``, ``zstd`` or ``bz2``."""
        return codec_of(self.path)

    @property
    def partitions(self) -> dict[str, str]:
        """The columns that its folders give, as in ``year=2024/part-0.parquet``."""
        pairs = (part.split("=", 1) for part in self.name.split("/")[:-1] if "=" in part)
        return {
            unquote(key): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value).strip()
            for key, value in pairs
        }

    def open(self) -> BinaryIO:
        """Its decompressed bytes."""
        return open_binary(self.path)


def find_shards(
    paths: Sequence[str],
    options: ReadOptions = _DEFAULT_OPTIONS,
    needed: Sequence[str] = TEXT.names,
    *,
    beside_documents: bool = True,
) -> list[Shard] | None:
    """The shards in order, or ``None`` for other input, such as a workbook or documents.

    A file with none of the columns ``needed`` is taken to describe the shards, if other files have
    one. ``beside_documents`` says whether a few documents among more shards are left out too.
    """
    if len(paths) > 1 and STANDARD_STREAM in paths:
        raise InputError("standard input must be the only input; drop the other files, or -")
    entries = expand(paths)
    if len(entries) == 1 and not entries[0].is_folder:
        return _one_file(entries[0])
    name, files = name_of_all(paths), list_files(entries)
    _refuse_partial(name, files)
    if (formats := _formats(files, beside_documents)) is None:
        return None
    distinct: dict[str, File] = {}
    for file in (file for file in files if file.path in formats):
        distinct.setdefault(file.identity, file)
    shards = [_shard(file, formats[file.path]) for file in distinct.values()]
    if len({shard.name for shard in shards}) < len(shards):
        raise InputError(f"{name}: two URLs differ only in their logins or queries; give one")
    named = {_name(file) for file in files if file.is_named}
    if kept := _without_metadata(shards, named, options, needed):
        shards = kept
    elif _is_of_documents(files, formats):
        return None
    else:  # The column has another name, which the reader will ask for.
        shards = [shard for shard in shards if not _is_plain_json(shard)] or shards
    _tell_of_the_rest(name, files, shards, formats)
    if len(entries) == 1 and all(shard.format == "parquet" for shard in shards):
        return _numbered(shards)
    return shards


def _one_file(entry: Entry) -> list[Shard] | None:
    if (path := entry.path) == STANDARD_STREAM:
        kind = _FORMATS.get(format_of(path) or ".csv")
        if kind is None or (kind == "csv" and b"__label__" in first_bytes(path)):
            return None
        shard = Shard(path=path, shown=name_of(path), name="stdin", size=0, stamp="", format=kind)
        return [replace(shard, first_id=0)]
    if is_pipe(path) or not (kind := _FORMATS.get(format_of(path))):
        return None
    return [replace(_shard(list_files([entry])[0], kind), first_id=0)]


def _shard(file: File, kind: Format) -> Shard:
    path = file.path if is_url(file.path) else os.path.abspath(file.path)
    size, stamp = file.size_and_stamp()
    shown = name_of(file.path)
    return Shard(path=path, shown=shown, name=_name(file), size=size, stamp=stamp, format=kind)


def _name(file: File) -> str:
    return encodable("/".join(file.parts))


def _is_data(file: File) -> bool:
    """As in Spark, a name that starts with ``_`` is no part of a table, but for a partition's."""
    is_aside = any(part[0] == "_" and "=" not in part for part in file.parts)
    return not file.is_litter and (file.is_named or not is_aside)


def _formats(files: Sequence[File], beside_documents: bool) -> dict[str, Format] | None:
    """The format of each file of records by its path, or ``None`` if documents prevail.

    A data set may come with notes, and documents with the odd table, or a JSON file for each.
    """
    data, formats, documents = list(filter(_is_data, files)), {}, []
    has_many_rows = cache(partial(_has_many_rows, data))
    for file in data:
        if (kind := _kind(file)) in _FORMATS:
            formats[file.path] = _FORMATS[kind]
        elif kind and not is_about(file.parts[-1]):
            documents.append(file)
            if not beside_documents or (2 * len(documents) > len(data) and not has_many_rows()):
                return None
    kinds = list(formats.values())
    is_tie = len(kinds) == len(documents) and "json" not in kinds
    if not kinds or not (len(kinds) > len(documents) or is_tie or has_many_rows()):
        return None
    for file in (file for file in documents if file.is_named):
        raise not_a_shard(file.path)
    return formats


def _has_many_rows(files: Sequence[File]) -> bool:
    """In JSON Lines or Parquet. A CSV file beside documents is mostly a list of them."""
    n_wanted = _ROWS_PER_FILE * len(files)
    for file in files:
        if _FORMATS.get(format_suffix(file.path)) in ("jsonl", "parquet"):
            with suppress(InputError), warnings.catch_warnings(action="ignore"):
                table = open_table(file.path, _DEFAULT_OPTIONS)
                for records in table.cut(Request([])) if table.cut else ():
                    if (n_wanted := n_wanted - len(records)) <= 0:
                        return True
    return False


def _is_of_documents(files: Sequence[File], formats: Mapping[str, Format]) -> bool:
    """Whether a folder whose tables have no text has documents, even under names with ``_``."""
    if 2 * list(formats.values()).count("parquet") >= sum(map(_is_data, files)):
        return False
    others = (file for file in files if not (file.is_litter or file.path in formats))
    return any(_kind(x) not in (None, *_FORMATS) and not is_about(x.parts[-1]) for x in others)


def _kind(file: File) -> str | None:
    """The suffix to read it by, if it is a table or a document."""
    if (suffix := format_suffix(file.path)) in TABLE_SUFFIXES:
        return suffix
    if is_url(file.path):  # To look into each image or archive would take a request for each.
        return kind_by_name(file.path) if suffix else kind_of(file.path)
    if file.is_named and is_pipe(file.path):
        raise InputError(f"{file.path} is a pipe, which must be the only input; save it as a file")
    return kind_of(file.path) if file.is_named or os.path.exists(file.path) else None


def not_a_shard(path: str) -> InputError:
    return InputError(
        f"{name_of(path)} cannot be read with other files, which must be JSON Lines, Parquet or "
        "CSV; give it alone, or give documents as one local folder"
    )


def _refuse_partial(name: str, files: Sequence[File]) -> None:
    """For a folder whose files are not the rows of its table."""
    paths = "\n".join(f"/{'/'.join(file.parts)}/" for file in files)
    for kind, pattern in _LOGS.items():
        if re.search(pattern, paths):
            raise InputError(
                f"{name} holds a table of {kind}, whose files also hold deleted rows; "
                "export its current rows as plain Parquet"
            )
    for file in files:
        if file.parts[-1] == UNFINISHED:
            raise InputError(
                f"{os.path.dirname(name_of(file.path))} is the output of a run that has not "
                "finished, so shards are missing; let it end, or repeat its command to resume it"
            )
    # A glob such as out/*.jsonl asks for whichever shards there are.
    named = (file for file in files if file.is_named and not is_url(file.path))
    places = {(os.path.dirname(os.path.abspath(file.path)), len(file.parts)) for file in named}
    folders = {x for at, depth in places for x in (Path(at), *Path(at).parents)[:depth]}
    for folder in sorted(folder for folder in folders if (folder / UNFINISHED).exists()):
        warn(f"{folder} is the output of a run that has not finished, so shards are missing")


def families(shards: Iterable[Shard]) -> list[list[Shard]]:
    """The shards whose names differ only in numbers, which are likely to have the same columns."""
    found: dict[str, list[Shard]] = {}
    for shard in shards:
        found.setdefault(_SERIAL.sub("#", shard.name.rpartition("/")[2]), []).append(shard)
    return list(found.values())


def _without_metadata(
    shards: list[Shard], named: set[str], options: ReadOptions, needed: Sequence[str]
) -> list[Shard] | None:
    """Without the files that describe the others, or ``None`` if none has a column ``needed``."""

    def size(some: Iterable[Shard]) -> int:
        return sum(shard.size for shard in some)

    def first_found(family: list[Shard], names: Sequence[str]) -> str | None:
        answers = (_first_column(shard, options, names) for shard in family)
        return next(filter(None, answers), None)

    ranked = sorted(families(shards), key=lambda some: (_is_plain_json(some[0]), -size(some)))
    for main in ranked:
        # Metadata is mostly plain JSON, and often has a title or a description.
        is_doubtful = _is_plain_json(main[0]) and len(main) == 1 < len(ranked)
        if column := first_found(main, needed[:1] if is_doubtful else needed):
            break
    else:
        return None
    metadata: set[Shard] = set()
    for family in (family for family in ranked if family is not main):
        is_json, first = _is_plain_json(family[0]), family[0]
        if is_json or first.name not in named or first.format != main[0].format:
            names = [column] if is_json else needed
            if first_found(family, names) is None:
                metadata.update(x for x in family if _first_column(x, options, names) is None)
    kept = [shard for shard in shards if shard not in metadata]
    # If the larger part lacks the column, it is the corpus, and its reader will say what is wrong.
    if size(shard for shard in metadata if not _is_plain_json(shard)) > size(kept):
        return [shard for shard in shards if not (shard in metadata and _is_plain_json(shard))]
    return kept


def _is_plain_json(shard: Shard) -> bool:
    return shard.format == "json" and shard.compression is None


def _first_column(shard: Shard, options: ReadOptions, names: Sequence[str]) -> str | None:
    """The first of ``names`` that it has; or ``""`` if it is empty or damaged, and cannot tell."""
    record = first_record(shard)
    if found := next((n for n in names if type(pick(record, (*n.split("."),))) is str), None):
        return found
    try:
        with warnings.catch_warnings(action="ignore"):  # The real read gives them.
            table = open_table(shard.path, options)
    except InputError:
        if _is_plain_json(shard):
            with suppress(ValueError, RecursionError), shard.open() as stream:
                json.load(stream)
                return None  # It is whole, but holds no records.
        return ""
    return next((name for name in names if has_column(table, name)), None) if table.columns else ""


def first_record(shard: Shard) -> dict[str, Any]:
    """Of JSON Lines, which is far quicker than finding all the columns. Otherwise it is empty."""
    if shard.format in ("jsonl", "json"):
        with suppress(ValueError, RecursionError), shard.open() as stream:
            if type(record := json.loads(stream.readline(MAX_CELL_CHARS))) is dict:
                return record
    return {}


def _tell_of_the_rest(
    name: str, files: Sequence[File], shards: Sequence[Shard], tables: Collection[str]
) -> None:
    """Warn of any file that is not read and might hold data, and note the others."""
    unmet, seen = {shard.name for shard in shards}, set()
    found: dict[str, list[str]] = {"repeat": [], "table": [], "other": [], "note": []}
    for file in files:
        if (relative := _name(file)) in unmet:
            unmet.remove(relative)
            seen.add(file.identity)
        elif file.path in tables:
            found["repeat" if file.identity in seen else "table"].append(relative)
        else:
            is_note = not _is_data(file) or is_about(file.parts[-1])
            found["note" if is_note else "other"].append(relative)
    counted = {kind: f"{len(x):,}, such as {min(x)!r}" for kind, x in found.items() if x}
    if some := counted.get("repeat"):
        warn(f"{name}: files that are given twice, or are links to others, are read once: {some}")
    if some := counted.get("table"):
        warn(f"{name}: files left out: {some}, which lack the column that the others have")
    if some := counted.get("other"):
        warn(f"{name}: files left out: {some}, which are not JSON Lines, Parquet or CSV")
    if some := counted.get("note"):
        _log.info(f"Passed over notes, hidden names and names that start with _: {some}.")


def _numbered(shards: list[Shard]) -> list[Shard]:
    """A folder of Parquet is one table, with ``part.10`` after ``part.9``, as Dask writes them."""

    def natural(shard: Shard) -> tuple[str, str]:
        return re.sub(r"\d+", lambda number: number[0].zfill(20), shard.name), shard.name

    shards = sorted(shards, key=natural)
    starts = accumulate(ask_each(_count_rows, shards), initial=0)
    return [replace(shard, first_id=start) for shard, start in zip(shards, starts, strict=False)]


def _count_rows(shard: Shard) -> int:
    from .readers.parquet import count_rows

    try:
        return count_rows(shard.path)
    except StoreError:
        raise
    except InputError:  # Its reader will name the damage.
        return 0


def ask_each(question: Callable[[Shard], T], shards: Sequence[Shard]) -> Iterable[T]:
    """``map``, with several requests under way if the shards are in a store."""
    if not any(is_url(shard.path) for shard in shards):
        return map(question, shards)
    with ThreadPoolExecutor(_REQUESTS) as pool:
        return list(pool.map(question, shards))
