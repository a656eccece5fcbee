"""A sheet that someone has filled in must outlive the next one of its name."""

import warnings
from contextlib import suppress
from itertools import count
from pathlib import Path

from ...io.columns import LABEL, require_column
from ...io.readers.base import ReadOptions, Table
from ...io.tables import read_batches
from ..messages import warn
from .labels import open_labels
from .review import LabelColumn, is_earlier_output, result_columns


def set_answers_aside(output: str | None) -> None:
    """Rename ``output`` if it is a sheet to label that has an answer."""
    path = Path(output or "-")
    if output in (None, "-") or not path.is_file() or not path.stat().st_size:
        return
    # One that cannot be read, as in another encoding, was saved by someone since.
    with suppress(ValueError, OSError), warnings.catch_warnings(action="ignore"):
        if not _answered(open_labels(path, ReadOptions())):
            return
    names = (path.with_name(f"answered-{number}-{path.name}") for number in count(1))
    path.rename(aside := next(name for name in names if not name.exists()))
    warn(f"{path} may hold your answers, so it was renamed to {aside}")


def _answered(table: Table) -> bool:
    if not is_earlier_output(table) or result_columns(table.columns):
        return False
    labels = LabelColumn(table, require_column(table, LABEL))
    return any(
        any(labels.given(dict(zip(labels.positions, batch.columns, strict=True))))
        for batch in read_batches(table, labels.positions)
    )
