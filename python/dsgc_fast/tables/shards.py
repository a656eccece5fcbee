"""Finding the shards of a corpus: the files of records in some files, folders, globs and URLs."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Literal, TypeAlias
from urllib.parse import unquote

from ..io.streams import STANDARD_STREAM, codec_of, format_suffix, name_of, open_binary
from .readers.folder import is_data, visible_files
from .readers.signatures import first_bytes, suffix_by_content

Format: TypeAlias = Literal["jsonl", "json", "csv", "tsv", "parquet"]
"""``json`` is either JSON Lines or one array of objects, which only its first bytes tell."""

_FORMATS: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Shard:
    """One file of a corpus."""

    path: str
    """A local path, a URL or ``-``. A URL may hold a secret, so show and save ``shown``."""
    name: str
    """Its path below the folder that all the shards share, with ``/`` on any system."""
    size: int
    """In bytes, as it is stored."""
    stamp: str
    """What changes when the file does: its time, or a store's tag."""
    format: Format
    first_id: int | None = None
    """Where no column has ids, they are numbers from this one. With ``None``, ``NAME:ROW``."""

    @property
    def shown(self) -> str:
        """What a message calls it."""
        return name_of(self.path)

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


def find_shards(paths: Sequence[str]) -> list[Shard] | None:
    """The shards in order, or ``None`` for other input, such as a workbook or documents."""
    if list(paths) == [STANDARD_STREAM]:
        kind = _FORMATS.get(suffix_by_content(first_bytes(paths[0])) or ".csv")
        return kind and [Shard(path="-", name="stdin", size=0, stamp="", format=kind, first_id=0)]
    files, roots = [], []
    for path in paths:
        matches = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
        if not matches:
            return None
        for match in map(os.path.abspath, matches):
            roots.append(match if os.path.isdir(match) else os.path.dirname(match))
            if os.path.isdir(match):
                files += [str(f) for f in visible_files(Path(match)) if is_data(f, Path(match))]
            elif os.path.isfile(match):
                files.append(match)
    if not files or not all(format_suffix(file) in _FORMATS for file in files):
        return None
    root = os.path.commonpath(roots)
    shards = [
        Shard(
            path=file,
            name=Path(file).relative_to(root).as_posix(),
            size=os.stat(file).st_size,
            stamp=str(os.stat(file).st_mtime_ns),
            format=_FORMATS[format_suffix(file)],
        )
        for file in sorted(set(files), key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f))
    ]
    if len(paths) == 1 and os.path.isfile(paths[0]):
        return [replace(shards[0], path=paths[0], first_id=0)]
    return shards
