"""The columns that the commands write for a reviewer, and the labels that come back in them."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from ..errors import InputError
from ..validation.cells import listed
from .columns import ID, LABEL, is_sheet_error, warn_of_error
from .readers.base import Table, as_list, name_key
from .readers.records import chosen_classes

# The values of the column "source".
GIVEN, TEACHER, PREDICTED, NOVEL = "given", "teacher", "predicted", "novel"
SUGGESTED, SUSPECT, AUDITED = "suggested", "suspect", "audit"

PREDICTION_COLUMN = "predicted_label"
"""Holds each prediction a second time, so that a correction to ``label`` can be told from it."""
REVIEW_COLUMNS = ("confidence", "source", name_key(PREDICTION_COLUMN))
SECOND_GUESS, NOVELTY, DECISION = "second_guess", "novelty", "audit_decision"
GUESS, ACCEPT = "model_guess", "accept_guess"
TEXT_CHECK = "text_check"
"""The column of checksums in an output that has neither real ids nor the texts."""
# Goes before the name of a result's column, if a column of the user's has that name.
PREFIX = "model_"

_YES = frozenset(["yes", "y", "x", "ok", "true", "1"])
_NO = frozenset(["", "no", "n", "false", "0"])
# Spans and choices as Python prints them.
_PRINTED = re.compile(r"\[[\[(]\d+, ?\d+,|\[\{'|\{'choices'")


class TaughtCell(str):
    """A cell of labels that a teacher gave. It stays one wherever the cells are cut or joined."""

    __slots__ = ()


class LabelColumn:
    """Reads a column of labels. In an earlier output, predictions do not count as given."""

    def __init__(self, table: Table, position: int, unlabelled: Collection[str] = ()) -> None:
        self.name, self._file = table.columns[position], table.name
        self.n_predicted = 0
        self._known: dict[str, str | None] = dict.fromkeys(["", *map(str.strip, unlabelled)])
        keys, self._review = list(map(name_key, table.columns)), {}
        if keys[position] == LABEL.name and "source" in keys:
            names = "source", PREDICTION_COLUMN, GUESS, ACCEPT
            self._review = {n: keys.index(name_key(n)) for n in names if name_key(n) in keys}
        self.label_at = [position]
        self.positions = [position, *self._review.values()]

    def given(self, cells: Mapping[int, list[str]]) -> list[str | None]:
        """The labels of one batch, whose columns are keyed by position; ``None`` if unlabelled."""
        labels, review = cells[self.positions[0]], {n: cells[at] for n, at in self._review.items()}
        if ACCEPT in review and GUESS in review:
            labels = list(map(self._accepted, labels, review[GUESS], review[ACCEPT]))
        for label in set(labels).difference(self._known):
            self._known[label] = self._meaning(label)
        given = list(map(self._known.get, labels))
        predictions = review.get(PREDICTION_COLUMN, labels)
        for row, source in enumerate(review.get("source", ())):
            if predictions[row] not in (labels[row], ""):
                continue  # A person has corrected it.
            if source.lower() == PREDICTED:
                given[row] = None
                self.n_predicted += 1
            elif source.lower() == TEACHER and (cell := given[row]):
                given[row] = TaughtCell(cell)
        return given

    def _meaning(self, cell: str) -> str | None:
        if is_sheet_error(cell):
            warn_of_error(self._file, self.name, cell)
            return None
        if (label := _as_classes(cell)) is None:
            raise InputError(
                f"{self._file}: the column {self.name!r} holds {cell!r:.80}, which is no class, "
                "but spans or records, as doccano and Label Studio export for other tasks; export "
                "a project of text classification, or name another column with --label-column"
            )
        return unicodedata.normalize("NFC", label) if label and listed(label) != [] else None

    def _accepted(self, label: str, guess: str, answer: str) -> str:
        """An accepted guess fills an empty label."""
        if answer.casefold() not in _YES | _NO:
            raise InputError(
                f"{self._file}: the column {ACCEPT!r} holds {answer!r}; write yes, no or nothing "
                "there, and any other class in the column 'label'"
            )
        return label or (guess if answer.casefold() in _YES else "")


def _as_classes(cell: str) -> str | None:
    """A cell with Label Studio's choices as a plain list; ``None`` if it holds other structure."""
    if not cell.startswith(("[", "{")):
        return cell
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return None if _PRINTED.match(cell) else cell
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return cell
    if isinstance(value, dict) and value and all(item in (0, 1) for item in value.values()):
        return as_list(name for name, chosen in value.items() if chosen)  # As spaCy's "cats".
    return None if (classes := chosen_classes(value or [])) is None else as_list(classes)


def is_earlier_output(table: Table) -> bool:
    """Whether a table has the columns that ``classify`` and ``suggest`` write."""
    return {ID.name, LABEL.name, "source"} <= set(map(name_key, table.columns))


def result_columns(columns: Sequence[str]) -> list[int]:
    """The positions of the results, if these are the columns of an output of ``classify``."""
    keys = list(map(name_key, columns))
    if not {"label", "confidence", "source"} <= set(keys):
        return []
    found = [at for at, key in enumerate(keys) if key in REVIEW_COLUMNS]
    added = SECOND_GUESS, NOVELTY, DECISION
    while (at := found[-1] + 1) < len(keys) and columns[at].removeprefix(PREFIX) in added:
        found.append(at)
    return found
