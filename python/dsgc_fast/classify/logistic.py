"""Linear scores on the sources' own features, and their fit by logistic regression."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from typing import NamedTuple, Self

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
# In features times classes: the most weights that a scorer holds formed, and the most that the
# solver keeps, or that are formed at once from duals. With 444 real classes, a fifth of the latter
# in the solver changed no accuracy.
MAX_FORMED, MAX_AT_ONCE = 32_000_000, 4_000_000
# Each batch of classes costs a pass over the features.
MIN_AT_ONCE = 64
# Few rows of few features take the most passes to settle, and cost the least.
MIN_PASSES, MAX_PASSES, CHEAP_WORK = 4, 40, 4_000_000
# The squared length of the constant feature that carries the bias.
INTERCEPT = 0.1


OnClasses = Callable[[np.ndarray], np.ndarray]
"""A linear map of an array's last axis, which runs over the classes."""


class SparseWeights(NamedTuple):
    """The weights of the features that a labelled document has. The rest are 0."""

    features: np.ndarray
    values: np.ndarray

    def mapped(self, function: OnClasses) -> Self:
        return self._replace(values=function(self.values))

    def formed(self, run: Run) -> Self:
        return self


class DualWeights(NamedTuple):
    """The same, as ``rows.T @ duals · scale``. With many classes that takes far less memory."""

    features: np.ndarray
    rows: sparse.csr_array
    duals: np.ndarray
    scale: float

    def mapped(self, function: OnClasses) -> Self:
        return self._replace(duals=function(self.duals))

    def formed(self, run: Run) -> SparseWeights:
        values = run.multiply(self.rows.T, self.duals)
        values *= np.float32(self.scale)
        return SparseWeights(self.features, values)


Weights = SparseWeights | DualWeights


@dataclass(frozen=True)
class FeatureScorer:
    """The scores ``Σ rows[source] @ weights[source] + vectors @ vector_weights + bias``.

    Its learners are those scores averaged to each of the walk's first ``n_learners`` depths.
    """

    weights: Mapping[str, Weights]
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
            _add_scores(scores, source if rows is None else source.subset(rows), weights, views.run)
        if self.vector_weights is not None and rows is None:
            views.add_product(scores, views.unsmoothed[-1], self.vector_weights)
        elif self.vector_weights is not None:
            scores += views.unsmoothed[-1][rows] @ self.vector_weights
        return scores

    def explain(
        self, views: Views, codes: np.ndarray, asked: Question, factors: np.ndarray, credit: Credit
    ) -> None:
        shares = factors @ asked.reach[: self.n_learners]
        along = self.mapped(lambda array: array @ asked.contrast[:, None])
        credit.documents[asked.near] += shares * along.unsmoothed_scores(views, asked.near)[:, 0]
        for name, weights in along.weights.items():
            source = views.collection.sources[name]
            slopes = source.term_weights(*weights.formed(views.run), views.run)[:, 0]
            credit.terms[name] += source.terms[asked.near].T @ shares * slopes
        if along.vector_weights is not None:
            basis, X = views.bases[-1], views.collection.X[asked.near]
            slopes = basis.column_weights(along.vector_weights)[:, 0]
            credit.terms[X_SOURCE] += X.T @ (shares * basis.embed(X, views.run)[1]) * slopes

    def column_weights(
        self,
        bases: Sequence[Basis],
        single_words: Mapping[str, Rows],
        factors: np.ndarray,
        run: Run,
    ) -> np.ndarray | float:
        total = np.zeros((len(bases[-1].directions), len(self.bias)), np.float32)
        for name in sorted(self.weights.keys() & single_words.keys()):
            _add_scores(total, single_words[name], self.weights[name], run)
        if self.vector_weights is not None:
            total += bases[-1].column_weights(self.vector_weights)
        return factors.sum() * total

    def mapped(self, function: OnClasses) -> Self:
        """The scorer whose scores are ``function`` of these."""
        weights = {name: each.mapped(function) for name, each in self.weights.items()}
        vectors = None if self.vector_weights is None else function(self.vector_weights)
        return replace(self, weights=weights, vector_weights=vectors, bias=function(self.bias))

    def knows(self, collection: Collection, rows: np.ndarray) -> np.ndarray:
        """Whether each of ``rows`` has a feature with a weight."""
        known = np.zeros(len(rows), bool)
        for name, (features, *_) in self.weights.items():
            known |= collection.sources[name].take(rows)[:, features].count_nonzero(axis=1) > 0
        return known


def _add_scores(scores: np.ndarray, source: Rows, weights: Weights, run: Run) -> None:
    step = scores.shape[1]
    if isinstance(weights, DualWeights):
        step = max(MIN_AT_ONCE, MAX_AT_ONCE // max(len(weights.features), 1))
    for start in range(0, scores.shape[1], step):
        some = itemgetter((..., slice(start, start + step)))
        some(scores)[:] += source.times(*weights.mapped(some).formed(run), run)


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

    weights: dict[str, Weights] = {}
    bias = INTERCEPT * duals.sum(axis=0)
    for name, block in made.items():
        weights[name] = DualWeights(block.features, block.matrix, duals, block.scale)
        if block.centre is not None:
            weights[name] = formed = weights[name].formed(run)
            bias -= block.centre @ formed.values
    vectors = weights.pop(VECTORS).formed(run).values if VECTORS in weights else None
    every_fit = FeatureScorer(weights, vectors, bias)
    linked = unlinked = every_fit.unsmoothed_scores(views, folds.scored)
    if views.moves[0]:
        fits = (_one_fit(every_fit, fit, labels.n_classes, run) for fit in range(len(costs)))
        linked = np.hstack([next(fit.scores(views, labels.codes))[folds.scored] for fit in fits])
    scorer = _one_fit(every_fit, len(costs) - 1, labels.n_classes, run)
    return CrossFitted.from_columns(scorer, linked, unlinked, len(costs))


def solve(
    matrix: sparse.csr_array, targets: np.ndarray, costs: np.ndarray, offset: float | None, run: Run
) -> np.ndarray:
    """A, of shape rows × (fits · classes): the fits' weights are ``matrix.T @ A``.

    ``targets`` is rows × classes. With an ``offset`` on every score, each class has a sigmoid.
    """
    n_classes = targets.shape[1]
    passes = min(max(CHEAP_WORK // (matrix.nnz * n_classes), MIN_PASSES), MAX_PASSES)
    matrix = _narrowed(matrix, MAX_AT_ONCE // n_classes)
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


def _narrowed(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """The ``count`` columns with the largest sums of squares, and a column of each row's own that
    restores its length. The duals depend on the rows' dot products, which lose only rare features.
    """
    if matrix.shape[1] <= count + matrix.shape[0]:
        return matrix
    squares = np.bincount(matrix.indices, np.square(matrix.data), matrix.shape[1])
    kept = matrix[:, np.sort(np.argsort(-squares, kind="stable")[:count])]
    lost = (squared_lengths(matrix) - squared_lengths(kept)).clip(0)
    return sparse.hstack([kept, sparse.diags_array(np.sqrt(lost))], "csr", np.float32)


def _one_fit(scorer: FeatureScorer, fit: int, n_classes: int, run: Run) -> FeatureScorer:
    """From a scorer that holds the fits side by side."""
    scorer = scorer.mapped(lambda array: array[..., fit * n_classes :][..., :n_classes].copy())
    if sum(len(each.features) for each in scorer.weights.values()) * n_classes > MAX_FORMED:
        return scorer
    return replace(scorer, weights={name: w.formed(run) for name, w in scorer.weights.items()})
