"""``Model``: a trained head, with all that it needs to label documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..linalg.rows import squared_lengths
from ..model.basis import MIN_COLUMNS_FOR_ANGLES, Basis
from ..model.collection import Collection
from ..model.views import Views
from ..model.walk import Walk
from .copies import LabelledTexts, copy_logits
from .estimate import Estimate
from .perceptron import Perceptron
from .scorer import Credit
from .stack import Stack
from .tempering import temper


@dataclass(frozen=True)
class Prediction:
    probabilities: np.ndarray
    uninformed: np.ndarray
    """Whether each document has nothing to go by, and so gets the prior."""


@dataclass(frozen=True)
class Documents:
    """What a classifier keeps of the documents that it was fitted on."""

    collection: Collection
    codes: np.ndarray
    """The number of each given label, or -1."""
    prediction: Prediction


@dataclass(frozen=True)
class Model:
    head: Stack | Perceptron
    bases: Sequence[Basis]
    walk: Walk
    texts: bool
    """Whether the documents are texts, and not the rows of a matrix."""
    prior: np.ndarray
    summary: str
    estimate: Estimate | None = None
    labelled_texts: LabelledTexts | None = None
    neighbours: int = 0
    """How many of the nearest fitted rows each row is linked to."""
    tempering: np.ndarray | None = None
    """For each class, the factor on the logits of the rows that it is predicted for."""

    def predict(
        self, views: Views, codes: np.ndarray, logits: np.ndarray | None = None
    ) -> Prediction:
        """For every document of ``views``. ``logits`` are the head's, if they are at hand."""
        if logits is None:
            logits = self.head.logits(views, codes)
        if not np.isfinite(logits).all():
            raise ValueError("the scores are not finite; scale the values of X down")
        uninformed = ~(self._has_content(views) | views.linked)
        rows, of_copies = self._copies(views, logits)
        if self.tempering is not None:
            temper(logits, self.tempering)
        logits[rows], uninformed[rows] = of_copies, False
        # The softmax, in place: with a million documents its copies would set the peak of memory.
        probabilities = logits.astype(np.float64)
        probabilities -= logits.max(axis=1, keepdims=True)
        np.exp(probabilities, out=probabilities)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        probabilities[uninformed] = self.prior
        return Prediction(probabilities, uninformed)

    def explain(self, views: Views, codes: np.ndarray, row: int, label: int) -> Credit:
        """What each term and each other document adds to the log-odds of ``label`` in ``row``."""
        n_classes, fingerprints = len(self.prior), views.collection.fingerprints
        contrast = ((np.arange(n_classes) == label) * n_classes - 1) / (n_classes - 1)
        factor = 1.0 if self.tempering is None else self.tempering[label]
        credit = self.head.explain(views, codes, row, factor * contrast)
        same = (fingerprints[: len(codes)] == fingerprints[row]) & (fingerprints[row] != 0)
        if len(copies := np.flatnonzero(same & (codes == label))):
            counts = np.bincount(codes[same & (codes >= 0)], minlength=n_classes)[None]
            odds = copy_logits(counts, 0 * counts, 0 * counts)[0] @ contrast
            credit.documents[copies] += odds / len(copies)
        credit.documents[row] = 0
        return credit

    def _copies(self, views: Views, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are copies of a labelled text, and their logits."""
        if self.labelled_texts is None:
            return np.zeros(0, np.intp), logits[:0]
        rows, counts = self.labelled_texts.find(views.collection)
        alone = logits[rows]
        if (linked := views.linked[rows]).any():
            alone[linked] = self.head.logits(views.alone(rows[linked]), rows[:0])
        return rows, copy_logits(counts, logits[rows], alone)

    def _has_content(self, views: Views) -> np.ndarray:
        X = views.collection.X
        if self.texts:
            return self.head.knows(views)
        # Among a few measurements, zeros are a value like any.
        return (squared_lengths(X) > 0) | (X.shape[1] < MIN_COLUMNS_FOR_ANGLES)
