"""Writing the results of every partition, to a folder or to one file, without holding them all."""

import shutil
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..classify.model import Model
from ..errors import InputError
from ..io.streams import partial_name
from ..progress import Progress
from ..tables import targets
from ..tables.fields import warn_of_text
from ..tables.output import Columns, holds_lists, write_table
from ..tables.predictions import Predictions
from ..tables.readers.base import is_arrow, join_typed
from ..tables.results import results_table
from ..tables.targets import SUCCESS
from .partitions import Partition, Partitions, compute, task
from .sampling import Sample, label_partitions

_FILE_NAME = "labels-{:06}.parquet"


class Tally(NamedTuple):
    """What a user should hear of the rows that were written."""

    n_novel: int
    n_uninformed: int
    first_uninformed: object
    """Its id."""


def write_partitions(
    client: Any,
    model: Model,
    partitions: Partitions,
    sample: Sample,
    output: str | Path | None,
    *,
    keep_columns: bool,
    max_novelty: float | None,
    progress: bool | None,
) -> Tally:
    """Have the workers write to the ``Path`` of a folder, or pass their tables to a file."""
    folder, name = (output, _FILE_NAME.format(0)) if isinstance(output, Path) else (None, output)
    kept = dict.fromkeys(sample.documents.columns if keep_columns else ())
    types = _common_types(partitions) if kept and holds_lists(name) else kept
    writer = _Writer(folder, name, types, max_novelty)
    futures = deque(client.compute(label_partitions(model, partitions, sample, writer)))
    tallies: list[Tally] = []

    def tables(bar: Progress) -> Iterator[Columns]:
        while futures:
            bar("Labelling partitions", len(tallies), len(partitions.pieces))
            table, tally = futures.popleft().result()
            tallies.append(tally)
            yield table

    with Progress(progress) as bar:
        if folder is None:
            write_table(name, tables(bar))
        else:
            deque(tables(bar), 0)
    n_novel, n_uninformed, ids = zip(*tallies, strict=True)
    return Tally(sum(n_novel), sum(n_uninformed), next(filter(None, ids), None))


@contextmanager
def output_folder(path: str) -> Iterator[Path]:
    """Yield a hidden folder for the workers. It replaces ``path`` if the block ends well."""
    target = Path(path).resolve()
    folder, abandoned = partial_name(target), partial_name(target)
    folder.mkdir()
    try:
        compute([task(_check_visible)(folder)])
        yield folder
        for leftover in folder.glob(".*.partial"):  # Of a worker that died.
            leftover.unlink(missing_ok=True)
        (folder / SUCCESS).touch()
        targets.replace(folder, target)
    finally:
        # Tasks may still be running. They cannot add a file to a folder that has moved.
        with suppress(OSError):
            folder.rename(abandoned)
        shutil.rmtree(abandoned, ignore_errors=True)


@dataclass(frozen=True)
class _Writer:
    """Runs on a worker. It writes a partition's table to the ``folder``, or else returns it."""

    folder: Path | None
    name: str | None
    """The output's, which gives its format."""
    kept_types: Mapping[str, pa.DataType | None]
    """The type of each kept column in the whole output, or ``None`` for text."""
    max_novelty: float | None

    def __call__(
        self, partition: Partition, batches: Iterator[Predictions]
    ) -> tuple[Columns, Tally]:
        documents, results, uninformed, n_novel = partition.documents, [], [], 0
        for batch in batches:
            results.append(batch.file_columns(self.name, bool(self.kept_types), self.max_novelty))
            uninformed.append(batch.uninformed & ~batch.given)
            n_novel += int(batch.novel(self.max_novelty).sum())
        ids = list(compress(documents.ids or (), np.concatenate(uninformed)))
        tally = Tally(n_novel, len(ids), next(iter(ids), None))
        cells = {name: documents.cells[name] for name in self.kept_types}
        # Joined to an empty array of the output's type, a file's narrower type is widened.
        typed = {
            name: join_typed([pa.nulls(0, kind), documents.columns[name]])
            for name, kind in self.kept_types.items()
            if kind is not None
        }
        documents = replace(documents, columns=cells | typed, cells=cells)
        first, last = map(_stacked, zip(*results, strict=True))
        table = results_table(self.name, documents, first, last)[0]
        if self.folder is None:
            return table, tally
        _check_visible(self.folder)
        write_table(self.folder / _FILE_NAME.format(partition.number), table)
        return {}, tally


def _stacked(batches: Sequence[Columns]) -> Columns:
    columns = {name: [batch[name] for batch in batches] for name in batches[0]}
    return {
        name: pa.chunked_array(parts) if is_arrow(parts[0]) else np.concatenate(parts)
        for name, parts in columns.items()
    }


def _common_types(partitions: Partitions) -> dict[str, pa.DataType | None]:
    """For each kept column, the type that holds its values in every partition, if there is one."""
    found, types = partitions.run(_types), dict[str, pa.DataType | None]()
    for name in found[0]:
        kinds = [some[name] for some in found]
        kind = None if None in kinds else _joint_type([pa.nulls(0, kind) for kind in kinds])
        if kind is None:
            warn_of_text(name)
        types[name] = pa.string() if kind == pa.null() else kind
    return types


def _types(partition: Partition) -> dict[str, pa.DataType | None]:
    return {name: _joint_type([values]) for name, values in partition.documents.columns.items()}


def _joint_type(pieces: Sequence[Any]) -> pa.DataType | None:
    joined = join_typed([pa.nulls(0), *pieces])
    return joined.type if is_arrow(joined) else None


def _check_visible(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(
            f"a worker does not see the folder {folder.parent} that this machine sees; "
            "write the output to one that all machines share"
        )
