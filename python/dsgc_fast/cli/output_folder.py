"""``OutputFolder``: a Parquet file from each partition, under the folder's name once all exist."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..distributed.partitions import compute, task
from ..errors import InputError
from ..io.atomic import atomic_write, partial_name
from ..tables.replacing import replace
from ..tables.targets import SUCCESS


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
            raise InputError(
                f"a worker does not see the folder {self.path.parent} that this machine sees; "
                "write the output to one that all machines share"
            )


@contextmanager
def output_folder(path: str) -> Iterator[OutputFolder]:
    """Yield where workers write. It replaces ``path`` only if the block ends without an error."""
    target = Path(path).resolve()
    folder, abandoned = OutputFolder(partial_name(target)), partial_name(target)
    folder.path.mkdir()
    try:
        compute([task(folder.check_visible)()])
        yield folder
        for leftover in folder.path.glob(".*.partial"):  # Of a worker that died.
            leftover.unlink(missing_ok=True)
        (folder.path / SUCCESS).touch()
        replace(folder.path, target)
    finally:
        # Tasks may still be running. They cannot add a file to a folder that has moved.
        with suppress(OSError):
            folder.path.rename(abandoned)
        shutil.rmtree(abandoned, ignore_errors=True)
