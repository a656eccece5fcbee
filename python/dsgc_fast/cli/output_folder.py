"""``OutputFolder``: a Parquet file from each partition, under the folder's name once all exist."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..distributed.partitions import compute, task
from ..io.atomic import atomic_write

SUCCESS = "_SUCCESS"
_OWN_FILE = re.compile(rf"labels-\d+\.parquet|{SUCCESS}|\.DS_Store")


@dataclass(frozen=True)
class OutputFolder:
    """A hidden folder beside the one that was asked for."""

    path: Path

    def file(self, number: int) -> Path:
        return self.path / f"labels-{number:06}.parquet"

    def write(self, number: int, table: pa.Table) -> None:
        """Called on a worker, and maybe twice for one partition."""
        self.check_visible()
        with atomic_write(self.file(number)) as stream:
            pq.write_table(table, stream, write_page_checksum=True)

    def check_visible(self) -> None:
        if not self.path.is_dir():
            raise ValueError(
                f"a worker does not see the folder {self.path.parent} that this machine sees; "
                "write the output to one that all machines share"
            )


@contextmanager
def output_folder(path: str, others: Iterable[str | None]) -> Iterator[OutputFolder]:
    """Yield where workers write. It replaces ``path`` only if the block ends without an error.

    ``others`` are the command's other files, which that must not remove.
    """
    target = Path(path).resolve()
    _check_target(target, others)
    hidden = f".{target.name}.{secrets.token_hex(8)}"
    folder = OutputFolder(target.with_name(f"{hidden}.partial"))
    old = target.with_name(f"{hidden}.old")
    folder.path.mkdir()
    try:
        compute([task(folder.check_visible)()])
        yield folder
        for leftover in folder.path.glob(".*.partial"):  # Of a worker that died.
            leftover.unlink(missing_ok=True)
        (folder.path / SUCCESS).touch()
        _check_target(target, ())
        with suppress(FileNotFoundError):
            target.rename(old)
        folder.path.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        # Tasks may still be running. They cannot add a file to a folder that has moved.
        with suppress(OSError):
            folder.path.rename(old)
        shutil.rmtree(old, ignore_errors=True)


def _check_target(target: Path, others: Iterable[str | None]) -> None:
    for other in (Path(name).resolve() for name in others if name):
        if target.is_relative_to(other) or other.is_relative_to(target):
            raise ValueError(f"the output folder {target} overlaps {other}; write it elsewhere")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {target}: the folder {target.parent} does not exist")
    if target.exists() and not (
        target.is_dir() and all(map(_OWN_FILE.fullmatch, os.listdir(target)))
    ):
        raise ValueError(f"{target} exists, and is no earlier output; name a new or empty folder")
