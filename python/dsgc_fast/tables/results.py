"""Writing results beside the documents' own columns, and the sheets that a reviewer fills in."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..io.streams import FilePath
from ..progress import warn
from ..validation.cells import find_separator
from .cells import Categories
from .documents import Documents
from .fields import for_parquet
from .output import Columns, Layout, holds_lists, is_parquet, is_workbook, write_table
from .readers.base import name_key
from .review_columns import ACCEPT, GUESS, PREFIX, REVIEW_COLUMNS, SECOND_GUESS, SUSPECT, TEXT_CHECK

if TYPE_CHECKING:
    from .predictions import Predictions

Spelling = Callable[[list[Any]], object]
"""Makes the cell for a row's list of classes."""

_log = logging.getLogger(__name__)
_YES_OR_NO = ("yes", "no")


def write_rows(
    output: FilePath | None,
    documents: Documents,
    first: Columns,
    last: Columns | None = None,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write ``id``, the results ``first``, the documents' columns and the results ``last``.

    In a workbook, the columns named in ``choices`` get drop-downs.
    """
    table, names = results_table(output, documents, first, last or {})
    layout, origin = Layout(), documents.origin
    if is_workbook(output):
        from .workbook import column_type

        # Programs read the kept copy of the ids, and a reviewer needs them only once.
        hidden = {names[name] for name in (*origin.hidden, origin.id_column) if name in names}
        hidden |= {"id"} if origin.id_column in origin.hidden else set()
        as_text = {origin.id_column, *origin.text_columns, *origin.groups}
        types = {new: column_type(table[new]) for old, new in names.items() if old not in as_text}
        layout = Layout(choices or {}, types, hidden)
    write_table(output, table, layout)


def results_table(
    output: FilePath | None, documents: Documents, first: Columns, last: Columns
) -> tuple[dict[str, Any], dict[str, str]]:
    """The table of ``write_rows``, and the name that each of the documents' columns has there."""
    ids = np.arange(len(documents)) if documents.ids is None else documents.ids
    table, names = join_columns({"id": ids, **first}, _kept_columns(output, documents), last)
    has_texts = all(names.get(name) == name for name in documents.origin.text_columns)
    if "label" in table and not has_texts and len(checks := documents.text_checks):
        table[TEXT_CHECK] = np.asarray(checks)
    return table, names


def join_columns(
    first: Columns, kept: Columns, last: Columns
) -> tuple[dict[str, Any], dict[str, str]]:
    """One table with no name twice, and the name that each ``kept`` column has there.

    A kept column gives way, as ``input_NAME``, to the ``first`` results and to the names that are
    read back from a reviewed table. The ``last`` results give way to it, as ``model_NAME``.
    """
    table, names = dict(first), {}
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


def _kept_columns(output: FilePath | None, documents: Documents) -> Columns:
    """In their own types, where the format has types. Only a workbook can hide a column."""
    cells, origin = documents.cells, documents.origin
    kept = documents.columns if holds_lists(output) else cells
    # Our own workbooks hide a copy of the ids, which gives nothing away.
    ids = documents.ids
    hidden = [x for x in kept if x in origin.hidden and not (ids and [*cells[x]] == [*ids])]
    names = ", ".join(map(repr, hidden))
    if hidden and is_workbook(output):
        _log.info("Columns that %s hides stay hidden: %s.", origin.name, names)
    elif hidden:
        warn(f"columns that {origin.name} hides are left out: {names}. Unhide any that you need")
        kept = {name: column for name, column in kept.items() if name not in hidden}
    if is_parquet(output):
        return {name: for_parquet(name, column) for name, column in kept.items()}
    return kept


def write_to_label(
    output: FilePath | None,
    documents: Documents,
    source: str,
    classes: Iterable[object],
    guesses: "Predictions | None" = None,
) -> None:
    """Write ``documents`` with an empty label, and with any ``guesses`` at it to accept."""
    empty = [None] * len(documents)
    last, choices = {}, {"label": list(map(str, classes))}
    if guesses is not None:
        spelling = spelling_for(output, guesses.classes)
        last = {
            GUESS: label_cells(guesses.classes, guesses.labels, spelling),
            ACCEPT: empty,
            SECOND_GUESS: guesses.second_guesses,
        }
        choices[ACCEPT] = [*_YES_OR_NO]
    write_rows(output, documents, {"label": empty, "source": [source] * len(empty)}, last, choices)


def write_suspects(
    output: FilePath | None,
    documents: Documents,
    given: "Predictions",
    guesses: np.ndarray,
    support: np.ndarray,
) -> None:
    """Write ``documents`` with their ``given`` labels, and what a fit without those makes of them.

    ``guesses`` is documents × classes, and ``support`` that fit's probability of each label.
    """
    empty, classes = [None] * len(documents), given.classes
    if given.chosen is None:
        guesses = classes[guesses.argmax(axis=1)]
    spelling = spelling_for(output, classes)
    last = {
        "given_label": label_cells(classes, given.labels, spelling),
        GUESS: label_cells(classes, guesses, spelling),
        ACCEPT: empty,
        "label_probability": support.round(4),
    }
    choices = {"label": list(map(str, classes.tolist())), ACCEPT: _YES_OR_NO}
    write_rows(output, documents, {"label": empty, "source": [SUSPECT] * len(empty)}, last, choices)


def spelling_for(path: FilePath | None, classes: np.ndarray) -> Spelling:
    """How the file holds several classes in a cell, so that they can be read back."""
    if holds_lists(path):
        return list
    if find_separator(list(map(str, classes.tolist()))):
        return partial(json.dumps, ensure_ascii=False)
    return joined_names


def joined_names(classes: Iterable[object]) -> str:
    return "; ".join(map(str, classes))


def label_cells(classes: np.ndarray, labels: np.ndarray, spelling: Spelling = list) -> Any:
    """A cell for each row: a class as it is, and a row of a boolean matrix as its classes."""
    if labels.ndim == 1:
        return labels
    packed = np.packbits(labels, axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    cells = (spelling(classes[labels[row]].tolist()) for row in first)
    return Categories(np.fromiter(cells, object, len(first)), places)
