"""Checking where results will go, and writing them beside the columns that were kept."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..io.labels import GIVEN, PREDICTED, PREDICTION_COLUMN, REVIEW_COLUMNS
from ..io.nodes import Nodes
from ..io.output import OUTPUT_SUFFIXES, check_output, write_table
from ..io.readers.base import name_key
from .messages import count, note, warn


def check_outputs(
    inputs: Iterable[str | None],
    output: str | None,
    second: str | None = None,
    suffixes: Sequence[str] = OUTPUT_SUFFIXES,
) -> None:
    """Refuse, before any work, a table or a ``second`` file of any name that cannot be written."""
    inputs = list(inputs)
    check_output(output, inputs, suffixes=suffixes)
    check_output(second, inputs, suffixes=None)
    if output and second and Path(output).resolve() == Path(second).resolve():
        raise ValueError(f"two outputs are named {output}; give each a file of its own")


def write_rows(
    output: str | None,
    nodes: Nodes,
    columns: Mapping[str, Any],
    *,
    rows: Sequence[int] | None = None,
    last: Mapping[str, Any] | None = None,
) -> None:
    """Write ``id``, ``columns``, the kept columns and ``last``, for all documents or ``rows``."""

    def chosen(values: list[str]) -> list[str]:
        return values if rows is None else [values[row] for row in rows]

    table = {"id": chosen(nodes.ids), **columns}
    taken = {*map(name_key, table), *(REVIEW_COLUMNS if "label" in table else ())}
    for name, values in nodes.kept.items():
        while name_key(name) in taken or name in table:
            name = f"input_{name}"
        table[name] = chosen(values)
    write_table(output, table | dict(last or {}))
    if output not in (None, "-"):
        note(f"Wrote {count(len(table['id']), 'row')} to {output}.")


def write_predictions(
    output: str | None,
    nodes: Nodes,
    labels: np.ndarray,
    probabilities: np.ndarray,
    given: np.ndarray,
) -> None:
    """Write each document's label, its probability, and whether it was given."""
    columns = {
        "label": labels,
        "confidence": probabilities.max(axis=1).astype(np.float64).round(4),
        "source": np.array([PREDICTED, GIVEN], dtype=object)[given.astype(np.intp)],
    }
    copy = (
        {PREDICTION_COLUMN: np.where(given, np.array(None), labels.astype(str))}
        if nodes.kept
        else {}
    )
    write_rows(output, nodes, columns, last=copy)


def warn_of_guesses(nodes: Nodes, uninformed: np.ndarray) -> None:
    """Count the documents that the model knows nothing about."""
    if uninformed.any():
        warn(
            f"no known word and no link in {count(int(uninformed.sum()), 'document')}, such as "
            f"{nodes.ids[uninformed.argmax()]!r}; the result for each is a guess"
        )
