"""``Stack``: the default head's model, which adds up its base learners."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..features.basis import Basis
from ..features.collection import X_SOURCE, Rows
from ..features.run import Run
from ..features.views import Views
from ..features.walk import Powers
from ..linalg.svd import SLICE_ROWS
from .logistic import FeatureScorer
from .network import NetworkScorer
from .ridge import ViewScorer
from .scorer import Credit, Question, Scorer


@dataclass(frozen=True)
class Stack:
    """Logits ``Σ a[e] learner[e] + b``.

    Documents without links are harder to place, so they have an ``a`` and a ``b`` of their own.
    """

    ridge: ViewScorer
    others: Sequence[Scorer]
    coefficients: np.ndarray
    """``a``: a row for documents without links, and a row for those with them."""
    offsets: np.ndarray
    """``b``, in the same two rows."""

    @property
    def network(self) -> NetworkScorer | None:
        """That of ``head="network"``, which is the last scorer."""
        return next((last for last in self.others[-1:] if isinstance(last, NetworkScorer)), None)

    def logits(self, views: Views, codes: np.ndarray) -> np.ndarray:
        """The documents' logits. ``codes`` has the labels of the fitted ones, which come first."""
        kind = views.linked.astype(np.intp)
        logits = self.offsets[kind]
        few_unlinked = isinstance(views.walk, Powers) and kind.sum() > 0.9 * len(kind)
        for scorer, factors in self._counted_parts():
            if few_unlinked and isinstance(scorer, FeatureScorer) and not factors[1].any():
                # Without links, a document has the same scores at every depth.
                rows = np.flatnonzero(~views.linked)
                logits[rows] += factors[0].sum() * scorer.unsmoothed_scores(views, rows)
                continue
            _add_scaled(logits, scorer.scores(views, codes), factors[kind].T)
        return logits

    def embed(self, views: Views, rows: np.ndarray) -> np.ndarray:
        """The views of ``rows`` side by side, scaled as they were for the ridge regression."""
        return views.gather(rows, self.ridge.view_scales())

    def column_weights(
        self, bases: Sequence[Basis], single_words: Mapping[str, Rows], run: Run
    ) -> np.ndarray:
        """How much each column of X speaks for each class, in a document without links."""
        total = np.zeros((len(bases[0].directions), self.offsets.shape[1]))
        for scorer, factors in self._counted_parts():
            total += scorer.column_weights(bases, single_words, factors[0], run)
        return total

    def explain(self, views: Views, codes: np.ndarray, row: int, contrast: np.ndarray) -> Credit:
        """What each term, and each document, adds to ``logits[row] @ contrast``."""
        asked, credit = Question.about(views, row, contrast), Credit.empty(views.collection)
        for scorer, factors in self._counted_parts():
            scorer.explain(views, codes, asked, factors[int(views.linked[row])], credit)
        return credit

    def knows(self, views: Views) -> np.ndarray:
        """Whether each text has a word with a vector, or a feature with a weight."""
        known, embedded = np.zeros((2, len(views.collection)), bool)
        for basis, vectors in zip(views.bases, views.unsmoothed, strict=True):
            # Only an angular basis of X is sure to leave an empty row at zero.
            sure = basis.angular and basis.source == X_SOURCE
            (known if sure else embedded)[views.squared_lengths(vectors) > 0] = True
        if len(rest := np.flatnonzero(embedded & ~known)):
            known[rest] = np.diff(sparse.csr_array(views.collection.X[rest]).indptr) > 0
        for scorer in self.others:
            if isinstance(scorer, FeatureScorer) and len(rest := np.flatnonzero(~known)):
                known[rest] = scorer.knows(views.collection, rest)
        return known

    def parts(self) -> Iterator[tuple[Scorer, np.ndarray]]:
        """Each scorer, with its two rows of coefficients."""
        start = 0
        for scorer in (self.ridge, *self.others):
            yield scorer, self.coefficients[:, start : start + scorer.n_learners]
            start += scorer.n_learners

    def _counted_parts(self) -> Iterator[tuple[Scorer, np.ndarray]]:
        """Those that count."""
        return ((scorer, factors) for scorer, factors in self.parts() if factors.any())


def _add_scaled(total: np.ndarray, learners: Iterator[np.ndarray], factors: np.ndarray) -> None:
    """In slices, since a whole temporary array would set the peak of memory."""
    for by_row in factors:
        scores = next(learners)
        for start in range(0, len(total), SLICE_ROWS):
            span = slice(start, start + SLICE_ROWS)
            total[span] += by_row[span, None] * scores[span]
        del scores
