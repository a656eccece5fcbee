"""Writing the predictions for every partition of a cluster, and never holding them all."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ..classify.model import Prediction
from ..distributed.labelling import Labelled, label_partitions
from ..distributed.parquet import typed_key, typed_values
from ..distributed.partitions import Columns
from ..estimators.labeller import Labeller
from ..progress import Progress
from ..tables import review_columns as review
from ..tables.output import holds_lists, write_table
from .messages import count, note, progress
from .output_folder import OutputFolder
from .results import join_columns, warn_of_guess
from .sampled import Sampled
from .sheets import note_novel, prediction_columns


@dataclass
class _Tally:
    novel: int = 0
    guesses: int = 0
    """Rows with no known word."""
    example: str = ""
    """The id of the first of those."""

    def add(self, other: "_Tally") -> None:
        self.novel += other.novel
        self.guesses += other.guesses
        self.example = self.example or other.example


@dataclass(frozen=True)
class _Writer:
    """Runs on a worker. It writes a partition's table to the ``folder``, or else returns it."""

    columns: Columns
    kept: Mapping[str, int]
    output: str | None
    """A name with the format's suffix."""
    folder: OutputFolder | None
    max_novelty: float | None = None
    schema: pa.Schema | None = None

    def __call__(
        self, number: int, model: Labeller, batches: Iterator[Labelled]
    ) -> tuple[pa.Table | None, _Tally]:
        tables, tally = [], _Tally()
        for batch in batches:
            tables.append(table := self.table(model, batch))
            guesses = np.flatnonzero(batch.prediction.uninformed & ~batch.given)
            example = table["id"][guesses[0]].as_py() if len(guesses) else ""
            tally.add(
                _Tally(table["source"].to_pylist().count(review.NOVEL), len(guesses), example)
            )
        if self.folder is None:
            return pa.concat_tables(tables), tally
        self.folder.write(number, pa.concat_tables(tables))
        return None, tally

    def table(self, model: Labeller, batch: Labelled) -> pa.Table:
        rows, _, prediction, given = batch
        columns, last = prediction_columns(
            self.output, model, prediction, given, self.max_novelty, keeps=bool(self.kept)
        )
        typed = holds_lists(self.output)
        kept = {
            name: typed_values(rows, at) if typed and typed_key(at) in rows else rows[at].tolist()
            for name, at in self.kept.items()
        }
        table = join_columns(self.columns.identities(rows, 0), columns, kept, last)[0]
        cells = {n: c.tolist() if isinstance(c, np.ndarray) else c for n, c in table.items()}
        return pa.table(cells, self.schema)


def write_partitions(
    client: Any,
    output: str | None,
    folder: OutputFolder | None,
    sampled: Sampled,
    model: Labeller,
    max_novelty: float | None,
) -> None:
    """Have the workers write to ``folder``, or else pass their tables to ``output`` in order."""
    name = output if folder is None else str(folder.file(0))
    writer = _Writer(sampled.partitions.columns, sampled.kept, name, folder)
    writer = replace(writer, schema=_schema(writer, sampled, model), max_novelty=max_novelty)
    tasks = label_partitions(model, sampled.partitions, sampled.sample, writer)
    futures, tally = deque(client.compute(tasks)), _Tally()

    def tables(bar: Progress) -> Iterator[Any]:
        while futures:
            bar("Labelling partitions", len(tasks) - len(futures), len(tasks))
            table, counted = futures.popleft().result()
            tally.add(counted)
            if table is not None:
                yield {n: table[n] for n in table.column_names}

    with Progress(progress()) as bar:
        if folder is None:
            write_table(output, tables(bar))
        else:
            deque(tables(bar), 0)
    if max_novelty is not None:
        note_novel(tally.novel)
    if tally.guesses:
        warn_of_guess(tally.guesses, tally.example)
    if output not in (None, "-"):
        note(f"Wrote {count(int(sampled.sample.starts[-1]), 'row')} to {output}.")


def _schema(writer: _Writer, sampled: Sampled, model: Labeller) -> pa.Schema:
    """The types of a predicted row, since a partition may have only empty cells in a column."""
    no = np.zeros(1, bool)
    novelty = None if model.novelty_ is None else np.zeros(1)
    prediction = Prediction(np.eye(1, len(model.classes_)), np.ones(1), no, no, novelty)
    return writer.table(model, Labelled(sampled.sample.rows.iloc[:1], 0, prediction, no)).schema
