"""``Predictions``: what a classifier says of some documents, and the table of those results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import InputError, InputTypeError
from ..io.streams import FilePath
from ..validation.extras import require
from ..validation.frames import Frame, Index, make_frame
from ..validation.options import check_float
from .cells import Categories, as_arrow
from .documents import Documents, Selection, row_numbers
from .ids import Id, as_texts
from .output import Columns, is_parquet
from .results import Spelling, label_cells, spelling_for, write_rows
from .review_columns import (
    DECISION,
    GIVEN,
    NOVEL,
    NOVELTY,
    PREDICTED,
    PREDICTION_COLUMN,
    SECOND_GUESS,
    TEACHER,
)
from .targets import check_apart, check_outputs

SOURCES = (PREDICTED, GIVEN, TEACHER, NOVEL)
DECISIONS = ("review", "accept")
LEADING = ("label", "confidence", "source")
"""The results that stand before the documents' own columns."""
_BLOCK_ROWS = 2**12


@dataclass(frozen=True, eq=False)
class Predictions:
    """A classifier's results. Each array but ``classes`` has a row for each document.

    The arrays may be the model's own, so copy one before you change it.
    """

    classes: np.ndarray
    probabilities: np.ndarray = field(repr=False)
    """Documents × classes."""
    confidence: np.ndarray
    """The probability that the label is right; NaN for a teacher's, since nothing measures it."""
    uninformed: np.ndarray
    """Whether the document has no known word and no link, and so gets the classes' prior."""
    linked: np.ndarray
    """Whether it has a link that the model follows."""
    given: np.ndarray
    """Whether its label was given, by a person or a teacher, and not predicted."""
    chosen: np.ndarray | None = field(default=None, repr=False)
    """For a multilabel model, documents × classes: whether the document gets the class."""
    novelty: np.ndarray | None = None
    """From 0 to 1, how clearly it is of none of the classes."""
    accepted: np.ndarray | None = None
    """Once an audit has set a threshold, whether the label needs no review."""
    copies: np.ndarray | None = field(default=None, repr=False)
    """For new documents, whether each is a copy of a labelled text, if the model can tell."""
    taught: np.ndarray | None = field(default=None, repr=False)
    """Whether a teacher gave its label. It may be ``None`` if no teacher gave any."""
    ids: Sequence[Id] | None = field(default=None, repr=False)
    index: Index = field(default=(), repr=False)
    """The documents' pandas index, if they had one."""

    def __len__(self) -> int:
        return len(self.confidence)

    def take(self, rows: Selection) -> Self:
        """The results for a slice, row numbers or a mask. With a slice, the arrays are views."""
        rows = rows if isinstance(rows, slice) else row_numbers(rows, len(self))
        taken: dict[str, Any] = {
            name: values[rows]
            for name, values in vars(self).items()
            if isinstance(values, np.ndarray) and name != "classes"
        }
        if self.ids is not None:
            numbers = range(len(self))[rows] if isinstance(rows, slice) else rows.tolist()
            taken["ids"] = [self.ids[row] for row in numbers]
        return replace(self, **taken, index=[(name, level[rows]) for name, level in self.index])

    def set_given(self, rows: np.ndarray, indicators: np.ndarray) -> None:
        """Overwrite the predictions for ``rows`` with their known labels, as rows × classes."""
        self.probabilities[rows], self.confidence[rows], self.given[rows] = indicators, 1, True
        if self.chosen is not None:
            self.chosen[rows] = indicators
        if self.novelty is not None:
            self.novelty[rows] = 0
        if self.accepted is not None:
            self.accepted[rows] = True

    def with_taught(self, taught: np.ndarray | None) -> Self:
        """With the given labels in the mask ``taught`` as a teacher's, which may be wrong."""
        if taught is None:
            return self
        taught = taught & self.given
        accepted = None if self.accepted is None else self.accepted & ~taught
        confidence = np.where(taught, np.nan, self.confidence)
        return replace(self, taught=taught, confidence=confidence, accepted=accepted)

    @property
    def by_person(self) -> np.ndarray:
        """Whether its label was given, and not by a teacher."""
        return self.given if self.taught is None else self.given & ~self.taught

    @property
    def labels(self) -> np.ndarray:
        """Each document's class; for a multilabel model, the boolean matrix ``chosen``."""
        if self.chosen is not None:
            return self.chosen
        return self.classes[self.probabilities.argmax(axis=1)]

    @property
    def indicators(self) -> np.ndarray:
        """Documents × classes: whether the document gets the class, for any model."""
        return likeliest(self.probabilities) if self.chosen is None else self.chosen

    @property
    def second_guesses(self) -> np.ndarray:
        """The likeliest class that each document did not get, or ``None`` if it got them all."""
        return np.asarray(self._second_guesses())

    def _second_guesses(self) -> Categories:
        best, chosen = np.empty(len(self), np.intp), self.indicators
        for start in range(0, len(self), _BLOCK_ROWS):  # So that no copy holds all the rows.
            rows = slice(start, start + _BLOCK_ROWS)
            best[rows] = np.where(chosen[rows], -1, self.probabilities[rows]).argmax(axis=1)
        return Categories(self.classes.astype(object), best).blanked(chosen.all(axis=1))

    def _label_cells(self, spelling: Spelling) -> Categories:
        if self.chosen is None:
            return Categories(self.classes, self.probabilities.argmax(axis=1))
        return label_cells(self.classes, self.chosen, spelling)

    def novel(self, max_novelty: float | None) -> np.ndarray:
        """Whether each document is left without a class, for a novelty over ``max_novelty``."""
        if max_novelty is None:
            return np.zeros(len(self), bool)
        if self.novelty is None:
            raise InputError("these predictions have no novelty score; drop max_novelty")
        limit = check_float("max_novelty", max_novelty, minimum=0, maximum=1)
        return (self.novelty > limit) & ~self.given

    def columns(
        self,
        *,
        second_guess: bool = False,
        max_novelty: float | None = None,
        spelling: Spelling = list,
    ) -> dict[str, np.ndarray]:
        """The table of results, without the ids. The options are those of ``to_frame``."""
        results = self._results(self._label_cells(spelling), second_guess, max_novelty)
        return {name: np.asarray(values) for name, values in results.items()}

    def _results(
        self, labels: Categories, second_guess: bool, max_novelty: float | None
    ) -> dict[str, Any]:
        confidence = self.confidence
        if (novel := self.novel(max_novelty)).any():
            labels, confidence = labels.blanked(novel), np.where(novel, np.nan, confidence)
        places = list(map(SOURCES.index, (NOVEL, GIVEN, TEACHER)))
        source = np.select([novel, self.by_person, self.given], places, SOURCES.index(PREDICTED))
        columns = {
            "label": labels,
            "confidence": confidence,
            "source": Categories(np.array(SOURCES, object), source),
        }
        if second_guess:
            columns[SECOND_GUESS] = self._second_guesses().blanked(self.given)
        if self.novelty is not None:
            columns[NOVELTY] = self.novelty
        if self.accepted is not None:
            columns[DECISION] = Categories(np.array(DECISIONS, object), self.accepted & ~novel)
        return columns

    def to_frame(
        self,
        backend: str = "pandas",
        *,
        second_guess: bool = False,
        max_novelty: float | None = None,
    ) -> Frame:
        """The results as a data frame of "pandas", "polars" or "pyarrow".

        The columns are ``id`` if there are ids, ``label``, ``confidence``, ``source`` ("given",
        "teacher", "predicted" or "novel"), ``second_guess`` if it is asked for, ``novelty`` if the
        model has it, and ``audit_decision`` once an audit has set a threshold. A teacher's label
        has no confidence. A prediction whose novelty is over ``max_novelty`` is "novel", and has no
        label and no confidence.
        """
        columns = self.columns(second_guess=second_guess, max_novelty=max_novelty)
        if backend == "pyarrow":
            ids = {} if self.ids is None else {"id": list(self.ids)}
            return require("pyarrow").table(ids | self._with_arrow_types(columns, list))
        if self.chosen is not None:  # Each row gets a list of its own, since a user may edit one.
            lists = (None if cell is None else list(cell) for cell in columns["label"])
            columns["label"] = np.fromiter(lists, object, len(self))
        if self.ids is not None:
            columns = {"id": np.fromiter(self.ids, object, len(self)), **columns}
        return make_frame(columns, self.index, backend)

    def write(
        self, path: FilePath | None, documents: Documents, *, max_novelty: float | None = None
    ) -> None:
        """Write the results for ``documents`` beside their columns, as ``dsgc-fast classify`` does.

        The format is the one that ``path`` names: .csv, .tsv, .xlsx, .jsonl or .parquet. ``None``
        prints CSV. Beside other columns, ``predicted_label`` and ``second_guess`` are added.
        """
        if not isinstance(documents, Documents):
            raise InputTypeError("write takes what read_documents gave; otherwise use to_frame")
        if len(documents) != len(self) or not _same_ids(self.ids, documents.ids):
            raise InputError(
                "these are not the documents that were predicted; pass those, in order"
            )
        check_outputs([], None if path is None else os.fspath(path))
        if path is not None:
            for source in documents.origin.paths:
                check_apart(Path(path), source)
        if documents.ids is None:
            documents = replace(documents, ids=self.ids)
        first, last = self.file_columns(path, bool(documents.columns), max_novelty)
        sources = [PREDICTED, GIVEN] + [TEACHER] * (self.taught is not None)
        choices = {"label": list(map(str, self.classes.tolist())), "source": sources}
        write_rows(path, documents, first, last, choices)

    def file_columns(
        self, path: FilePath | None, for_review: bool, max_novelty: float | None
    ) -> tuple[Columns, Columns]:
        """``columns`` as a file holds them: those before the documents' own, and those after.

        A table ``for_review`` has each prediction, and each label of a teacher, twice, so that a
        correction can be told from it.
        """
        spelling = spelling_for(path, self.classes)
        results = self._results(labels := self._label_cells(spelling), for_review, max_novelty)
        for name in {"confidence", NOVELTY} & {*results}:
            results[name] = results[name].round(4)
        if for_review:  # A novel row has no label, but keeps its prediction.
            results = {PREDICTION_COLUMN: labels.blanked(self.by_person), **results}
        last = self._with_arrow_types(results, spelling) if is_parquet(path) else results
        return {name: last.pop(name) for name in LEADING}, last

    def _with_arrow_types(self, columns: Columns, spelling: Spelling) -> dict[str, Any]:
        """Types that do not depend on the rows, since a batch may have only blanks, or no rows."""
        import pyarrow as pa

        one = pa.array(self.classes.tolist()).type
        label = one if self.chosen is None else pa.scalar(spelling(self.classes.tolist())).type
        types = {"label": label, PREDICTION_COLUMN: label, SECOND_GUESS: one}
        types |= {"confidence": pa.float64(), NOVELTY: pa.float64()}
        return {name: as_arrow(one, types.get(name, pa.string())) for name, one in columns.items()}


def _same_ids(one: Sequence[Id] | None, other: Sequence[Id] | None) -> bool:
    return one is None or other is None or one is other or as_texts(one) == as_texts(other)


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Documents × classes: whether each class is the document's likeliest."""
    return probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])


def blanked(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """``values`` as objects, with ``None`` in the rows of ``mask``."""
    return np.where(mask, np.array(None), values)
