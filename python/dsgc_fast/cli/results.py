"""Writing results beside the columns that were kept."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..classify.copies import LabelledTexts
from ..io.streams import format_suffix
from ..tables.fields import for_parquet, take
from ..tables.ids import IdColumn
from ..tables.nodes import Nodes
from ..tables.output import Layout, holds_lists, write_table
from ..tables.readers.base import PARQUET_SUFFIXES, name_key
from ..tables.review_columns import ACCEPT, GUESS, PREFIX, REVIEW_COLUMNS
from ..tables.text_check import TEXT_CHECK
from .messages import count, note, warn, writing


def write_rows(
    output: str | None,
    nodes: Nodes,
    columns: Mapping[str, Any],
    *,
    rows: Sequence[int] | None = None,
    last: Mapping[str, Any] | None = None,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write ``id``, ``columns``, the kept columns and ``last``, for all documents or ``rows``.

    In a workbook, the columns named in ``choices`` get drop-downs.
    """
    is_workbook = format_suffix(output or "-") == ".xlsx"
    ids, kept = IdColumn(nodes.row_of), _kept_columns(output, nodes, rows, is_workbook=is_workbook)
    table, names = join_columns(ids if rows is None else take(ids, rows), columns, kept, last or {})
    has_texts = all(names.get(name) == name for name in nodes.text_columns)
    if "label" in table and nodes.checks and not has_texts:
        table[TEXT_CHECK] = np.asarray(nodes.checks)[slice(None) if rows is None else rows]
    types, hidden = {}, {"id"} if nodes.id_column in nodes.hidden else set()
    for original, name in names.items():
        # Programs read the copy of the ids, and a reviewer needs them once.
        if original in nodes.hidden or original == nodes.id_column:
            hidden.add(name)
        if is_workbook and original not in (nodes.id_column, *nodes.text_columns, *nodes.groups):
            from ..tables.workbook import column_type

            types[name] = column_type(table[name])
    with writing(output, count(len(table["id"]), "row")):
        write_table(output, table, Layout(choices or {}, types, hidden))


def _kept_columns(
    output: str | None, nodes: Nodes, rows: Sequence[int] | None, *, is_workbook: bool
) -> dict[str, Any]:
    """In their own types, where the format has types. Only a workbook can hide a column."""
    kept: dict[str, Any] = dict(nodes.kept)
    # Our own workbooks hide a copy of the ids, which gives nothing away.
    if hidden := [name for name in kept if name in nodes.hidden and [*kept[name]] != [*nodes.ids]]:
        names = ", ".join(map(repr, hidden))
        if not is_workbook:
            warn(f"columns that {nodes.name} hides are left out: {names}. Unhide any that you need")
            kept = {name: column for name, column in kept.items() if name not in hidden}
        else:
            note(f"Columns that {nodes.name} hides stay hidden: {names}.")
    if holds_lists(output):
        kept = {name: nodes.typed.get(name, cells) for name, cells in kept.items()}
    if format_suffix(output or "-") in PARQUET_SUFFIXES:
        kept = {name: for_parquet(name, column) for name, column in kept.items()}
    return kept if rows is None else {name: take(column, rows) for name, column in kept.items()}


def join_columns(
    ids: Sequence[str], columns: Mapping[str, Any], kept: Mapping[str, Any], last: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """One table with no name twice, and the name that each ``kept`` column has there."""
    table, names = {"id": ids, **columns}, {}
    reserved = (*REVIEW_COLUMNS, name_key(GUESS), name_key(ACCEPT)) if "label" in table else ()
    taken = {*map(name_key, table), *reserved}
    for original, values in kept.items():
        name = original
        while name_key(name) in taken or name in table:
            name = f"input_{name}"
        table[name], names[original] = values, name
    for name, values in last.items():
        while name_key(name) in map(name_key, table):
            name = f"{PREFIX}{name}"
        table[name] = values
    return table, names


def warn_of_guesses(nodes: Nodes, uninformed: np.ndarray) -> None:
    """Count the documents that the model knows nothing about."""
    if uninformed.any():
        warn_of_guess(int(uninformed.sum()), IdColumn(nodes.row_of)[uninformed.argmax()])


def warn_of_guess(n_documents: int, example: str) -> None:
    warn(
        f"no known word and no link in {count(n_documents, 'document')}, such as {example!r}; "
        "the result for each is a guess"
    )


def warn_of_copied_labels(texts: LabelledTexts | None) -> None:
    """Say so if most of the labels teach nothing, since another row has their text."""
    if texts is not None and (n_labels := texts.counts.sum()) > 2 * len(texts.fingerprints):
        warn(
            f"the {n_labels:,.0f} labels are on only {count(len(texts.fingerprints), 'text')}, and "
            "copies count once; label other texts to teach the model more"
        )
