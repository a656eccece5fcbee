"""Linear scores on the sources' own features, and their fit by logistic regression."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit

from .._native import logistic
from ..features.basis import Basis
from ..features.collection import X_SOURCE, Collection, Rows
from ..features.run import Run
from ..features.views import Views
from ..linalg.rows import squared_lengths
from ..validation.matrices import csr_parts
from .folds import Folds
from .recipe import VECTORS, Blocks
from .scorer import Credit, CrossFitted, Question

# Labels past this many non-zero features are left to the other scorers.
MAX_ENTRIES = 30_000_000
# Few rows of few features take the most passes to settle, and cost the least.
MIN_PASSES, MAX_PASSES, CHEAP_WORK = 4, 40, 4_000_000
# The squared length of the constant feature that carries the bias.
INTERCEPT = 0.1


class SparseWeights(NamedTuple):
    """The weights of the features that a labelled document has. The rest are 0."""

    features: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class FeatureScorer:
    """The scores ``Σ rows[source] @ weights[source] + vectors @ vector_weights + bias``.

    Its learners are those scores averaged to each of the walk's first ``n_learners`` depths.
    """

    weights: Mapping[str, SparseWeights]
    vector_weights: np.ndarray | None
    """For the documents' own vectors in the last basis."""
    bias: np.ndarray
    n_learners: int = 1

    def scores(self, views: Views, codes: np.ndarray) -> Iterator[np.ndarray]:
        if self.n_learners == 1 and not views.moves[0]:
            return iter([self.unsmoothed_scores(views)])
        return islice(views.smooth(self.unsmoothed_scores(views)), self.n_learners)

    def unsmoothed_scores(self, views: Views, rows: np.ndarray | None = None) -> np.ndarray:
        """The scores of all documents, or of ``rows``, before any step."""
        scores = np.tile(self.bias, (len(views.collection if rows is None else rows), 1))
        for name, weights in self.weights.items():
            source = views.collection.sources[name]
            scores += (source if rows is None else source.subset(rows)).times(*weights, views.run)
        if self.vector_weights is not None and rows is None:
            views.add_product(scores, views.unsmoothed[-1], self.vector_weights)
        elif self.vector_weights is not None:
            scores += views.unsmoothed[-1][rows] @ self.vector_weights
        return scores

    def explain(
        self, views: Views, codes: np.ndarray, asked: Question, factors: np.ndarray, credit: Credit
    ) -> None:
        shares, contrast = factors @ asked.reach[: self.n_learners], asked.contrast[:, None]
        credit.documents[asked.near] += (
            shares * (self.unsmoothed_scores(views, asked.near) @ contrast)[:, 0]
        )
        for name, (features, values) in self.weights.items():
            source = views.collection.sources[name]
            slopes = source.term_weights(features, values @ contrast, views.run)[:, 0]
            credit.terms[name] += source.terms[asked.near].T @ shares * slopes
        if self.vector_weights is not None:
            basis, X = views.bases[-1], views.collection.X[asked.near]
            slopes = basis.column_weights(self.vector_weights @ contrast)[:, 0]
            credit.terms[X_SOURCE] += X.T @ (shares * basis.embed(X, views.run)[1]) * slopes

    def column_weights(
        self,
        bases: Sequence[Basis],
        single_words: Mapping[str, Rows],
        factors: np.ndarray,
        run: Run,
    ) -> np.ndarray | float:
        names = self.weights.keys() & single_words.keys()
        parts = [single_words[name].times(*self.weights[name], run) for name in sorted(names)]
        if self.vector_weights is not None:
            parts.append(bases[-1].column_weights(self.vector_weights))
        return factors.sum() * sum(parts)

    def knows(self, collection: Collection, rows: np.ndarray) -> np.ndarray:
        """Whether each of ``rows`` has a feature with a weight."""
        known = np.zeros(len(rows), bool)
        for name, (features, _) in self.weights.items():
            known |= collection.sources[name].take(rows)[:, features].count_nonzero(axis=1) > 0
        return known


class _Block(NamedTuple):
    """The labelled documents' ``(rows[:, features] − centre) · scale``."""

    matrix: sparse.csr_array
    features: np.ndarray
    centre: np.ndarray | None
    scale: float


def fit_logistic(views: Views, folds: Folds, blocks: Blocks, cost: float) -> CrossFitted | None:
    """Fit to ``blocks`` of features, each scaled to its mean squared length; if there are any."""
    labels, run = folds.labels, views.run
    available = {**views.collection.sources, VECTORS: Rows(views.unsmoothed[-1])}
    shares = {name: share for name, share in blocks if name in available}
    if not shares:
        return None
    total = sum(shares.values())
    sources = {name: (available[name], share / total) for name, share in shares.items()}
    per_row = 1 + sum(rows.entries_per_row for rows, _ in sources.values())
    entries, costs = folds.training(int(MAX_ENTRIES / per_row))
    made = {name: _block(*source, labels.rows[entries]) for name, source in sources.items()}
    constant = sparse.csr_array(np.full((len(entries), 1), INTERCEPT**0.5, np.float32))
    matrix = sparse.hstack([*(block.matrix for block in made.values()), constant], format="csr")
    # It is left out of the scores, since stacking gives them an intercept of their own.
    offset = None if labels.sets is None else float(logit(labels.density(folds.masks[-1])))
    duals = solve(matrix, labels.indicators(entries) > 0, costs * np.float32(cost), offset, run)

    weights, bias = {}, INTERCEPT * duals.sum(axis=0)
    for name, block in made.items():
        values = run.multiply(block.matrix.T, duals) * np.float32(block.scale)
        weights[name] = SparseWeights(block.features, values)
        if block.centre is not None:
            bias -= block.centre @ values
    vectors = weights.pop(VECTORS).values if VECTORS in weights else None
    every_fit = FeatureScorer(weights, vectors, bias)
    linked = unlinked = every_fit.unsmoothed_scores(views, folds.scored)
    if views.moves[0]:
        fits = (_columns(every_fit, fit, labels.n_classes) for fit in range(len(costs)))
        linked = np.hstack([next(fit.scores(views, labels.codes))[folds.scored] for fit in fits])
    scorer = _columns(every_fit, len(costs) - 1, labels.n_classes)
    return CrossFitted.from_columns(scorer, linked, unlinked, len(costs))


def solve(
    matrix: sparse.csr_array, targets: np.ndarray, costs: np.ndarray, offset: float | None, run: Run
) -> np.ndarray:
    """A, of shape rows × (fits · classes): the fits' weights are ``matrix.T @ A``.

    ``targets`` is rows × classes. With an ``offset`` on every score, each class has a sigmoid.
    """
    n_classes = targets.shape[1]
    passes = min(max(CHEAP_WORK // (matrix.nnz * n_classes), MIN_PASSES), MAX_PASSES)
    narrow = csr_parts(matrix, "rows")._replace(
        indptr=matrix.indptr.astype(np.int32), indices=matrix.indices.astype(np.int32, copy=False)
    )
    with run.job() as job:
        flat = logistic.solve(
            narrow, targets.ravel(), costs.ravel(), n_classes, offset, passes, job
        )
    return np.hstack(list(flat.reshape(*costs.shape, n_classes)))


def _block(source: Rows, size: float, rows: np.ndarray) -> _Block:
    if isinstance(terms := source.terms[rows], np.ndarray):
        centre = terms.mean(axis=0, dtype=np.float64).astype(np.float32)
        matrix, features = sparse.csr_array(terms - centre), np.arange(len(centre))
    else:
        centre = None
        matrix, features = Rows(terms if source.parts is None else terms @ source.parts).compact()
    mean_square = squared_lengths(matrix).mean()
    scale = float(np.sqrt(size / mean_square)) if mean_square > 1e-60 else 0.0
    return _Block(matrix * np.float32(scale), features, centre, scale)


def _columns(scorer: FeatureScorer, fit: int, n_classes: int) -> FeatureScorer:
    """One fit's part of a scorer that holds the fits side by side."""

    def part(array: np.ndarray) -> np.ndarray:
        return array[..., fit * n_classes : (fit + 1) * n_classes].copy()

    weights = {name: w._replace(values=part(w.values)) for name, w in scorer.weights.items()}
    vectors = None if scorer.vector_weights is None else part(scorer.vector_weights)
    return replace(scorer, weights=weights, vector_weights=vectors, bias=part(scorer.bias))
