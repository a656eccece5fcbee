"""``Model``: a trained head, with all that it needs to label documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..features.basis import MIN_COLUMNS_FOR_ANGLES, Basis
from ..features.collection import Collection
from ..features.views import Views
from ..features.walk import Walk
from ..linalg.rows import squared_lengths
from ..paper.perceptron import Perceptron
from ..review.centres import Centres
from ..review.guarantee import Guarantee
from ..review.missing import MissingClass
from ..review.novelty import Novelty
from .copies import LabelledTexts
from .estimate import Estimate
from .outputs import OneClass, SeveralClasses, indicators
from .scorer import Credit
from .stack import Stack


@dataclass(frozen=True)
class Prediction:
    probabilities: np.ndarray
    confidence: np.ndarray
    """The probability that each document's decision is right."""
    uninformed: np.ndarray
    """Whether each document has nothing to go by, and so gets the prior."""
    linked: np.ndarray
    """Whether it has a link that the model follows."""
    novelty: np.ndarray | None = None

    def set_given(self, rows: np.ndarray, classes: np.ndarray) -> None:
        """Put in the labels of ``rows``, as indicators of their ``classes``."""
        self.probabilities[rows], self.confidence[rows] = classes, 1


@dataclass(frozen=True)
class Documents:
    """What a classifier keeps of the documents that it was fitted on."""

    collection: Collection
    codes: np.ndarray
    """The code of each given label, or -1."""
    prediction: Prediction
    missing: Sequence[MissingClass] = ()
    centres: Centres | None = None
    """What their novelty is measured from. A file does not hold it."""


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
    output: OneClass | SeveralClasses = field(default_factory=OneClass)
    novelty: Novelty | None = None
    guarantee: Guarantee | None = None

    def predict(
        self, views: Views, codes: np.ndarray, logits: np.ndarray | None = None
    ) -> Prediction:
        """For every document of ``views``. ``logits`` are the head's, if they are at hand."""
        if logits is None:
            logits = self.head.logits(views, codes)
        if not np.isfinite(logits).all():
            raise InputError("the scores are not finite; scale the values of X down")
        uninformed, tempered = (
            ~(self._has_content(views) | views.linked),
            np.ones(len(logits), bool),
        )
        rows, of_copies = self._copies(views, logits)
        logits[rows], uninformed[rows], tempered[rows] = of_copies, False, False
        probabilities = self.output.probabilities(logits, tempered)
        probabilities[uninformed] = self.prior
        confidence = self.output.confidence(probabilities, tempered & ~uninformed)
        return Prediction(probabilities, confidence, uninformed, views.linked)

    def indicators(self, codes: np.ndarray) -> np.ndarray:
        """Rows × classes: whether each of ``codes`` has each class."""
        return indicators(codes, self.output.sets, len(self.prior))

    def rows_with(self, codes: np.ndarray, label: int) -> np.ndarray:
        """The rows of ``codes`` that have the class ``label``."""
        sets = self.output.sets
        return np.flatnonzero(np.isin(codes, label if sets is None else sets[:, label].nonzero()))

    def explain(self, views: Views, codes: np.ndarray, row: int, label: int) -> Credit:
        """What each term and each other document adds to the log-odds of ``label`` in ``row``."""
        n_classes, fingerprints = len(self.prior), views.collection.fingerprints
        credit = self.head.explain(views, codes, row, self.output.contrast(label, n_classes))
        same = (fingerprints[: len(codes)] == fingerprints[row]) & (fingerprints[row] != 0)
        if len(copies := self.rows_with(np.where(same, codes, -1), label)):
            sets = self.output.sets
            n_codes = n_classes if sets is None else len(sets)
            counts = np.bincount(codes[same & (codes >= 0)], minlength=n_codes)[None]
            logits = self.output.copy_logits(counts, np.zeros((1, n_classes)))[0]
            untempered = OneClass() if sets is None else self.output
            credit.documents[copies] += logits @ untempered.contrast(label, n_classes) / len(copies)
        credit.documents[row] = 0
        return credit

    def _copies(self, views: Views, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are copies of a labelled text, and their logits.

        The labels take the place of what the model makes of the text. What links add still counts.
        """
        if self.labelled_texts is None:
            return np.zeros(0, np.intp), logits[:0]
        rows, counts = self.labelled_texts.find(views.collection)
        alone = logits[rows]
        if (linked := views.linked[rows]).any():
            alone[linked] = self.head.logits(views.alone(rows[linked]), rows[:0])
        return rows, self.output.copy_logits(counts, alone) + logits[rows] - alone

    def _has_content(self, views: Views) -> np.ndarray:
        X = views.collection.X
        if self.texts:
            return self.head.knows(views)
        # Among a few measurements, zeros are a value like any.
        return (squared_lengths(X) > 0) | (X.shape[1] < MIN_COLUMNS_FOR_ANGLES)
