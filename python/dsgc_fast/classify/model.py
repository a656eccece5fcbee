"""``Model``: a trained head, with all that it needs to label documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..linalg.rows import squared_lengths
from ..model.basis import MIN_COLUMNS_FOR_ANGLES, Basis
from ..model.collection import Collection
from ..model.views import Views
from ..model.walk import Walk
from .copies import LabelledTexts, copy_logits
from .estimate import Estimate
from .perceptron import Perceptron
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
        probabilities = softmax(logits.astype(np.float64), axis=1)
        probabilities[uninformed] = self.prior
        return Prediction(probabilities, uninformed)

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
