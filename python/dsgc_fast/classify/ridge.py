"""Linear scores on the views, and their fit by ridge regression on the class indicators."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..features.basis import Basis
from ..features.collection import X_SOURCE, Rows
from ..features.run import Run
from ..features.views import Views
from .folds import Folds
from .scorer import Credit, CrossFitted, Question

# The views have a few hundred columns, which this many labels pin down.
MAX_ROWS = 30_000

Linear = tuple[np.ndarray, np.ndarray]
"""Weights, of shape columns × classes, and a bias."""


@dataclass(frozen=True)
class ViewScorer:
    """One base learner: ``Σ view[basis, depth] @ weights[basis][depth] + bias``."""

    weights: Sequence[np.ndarray]
    """For each basis: depths × rank × classes."""
    bias: np.ndarray
    n_learners = 1

    def scores(self, views: Views, codes: np.ndarray) -> Iterator[np.ndarray]:
        scores = np.tile(self.bias, (len(views.collection), 1))
        blocks = [block for blocks in self.weights for block in blocks]
        sizes = np.array([np.linalg.norm(block) for block in blocks])
        for at in views.noticeable(sizes):
            views.add_product(scores, views.all[at], blocks[at])
        yield scores

    def explain(
        self, views: Views, codes: np.ndarray, asked: Question, factors: np.ndarray, credit: Credit
    ) -> None:
        X = views.collection.X[asked.near]
        for basis, blocks in zip(views.bases, self.weights, strict=True):
            slopes = (blocks @ asked.contrast).T
            vectors, lengths = basis.vectors(views.collection, views.run, asked.near)
            shares = asked.reach.T * basis.rescale(asked.reach @ vectors) * factors[0]
            credit.documents[asked.near] += (shares * (vectors @ slopes)).sum(axis=1)
            columns = X.T @ (shares * lengths[:, None]) * basis.column_weights(slopes)
            credit.terms[X_SOURCE] += columns.sum(axis=1)

    def column_weights(
        self,
        bases: Sequence[Basis],
        single_words: Mapping[str, Rows],
        factors: np.ndarray,
        run: Run,
    ) -> np.ndarray | float:
        pairs = zip(bases, self.weights, strict=True)
        return factors[0] * sum(basis.column_weights(block.sum(axis=0)) for basis, block in pairs)

    def view_scales(self) -> np.ndarray:
        """Each view's scale in the fit, up to a factor. Its weights grow with the square of it."""
        return np.sqrt(np.concatenate([np.linalg.norm(w, axis=(1, 2)) for w in self.weights]))


class GatheredViews:
    """The views of the labels and of ``Folds.scored``, gathered once for every fit on them."""

    def __init__(self, views: Views, folds: Folds) -> None:
        self.views = views
        self.entries, _ = folds.training(MAX_ROWS)
        self.rows = views.gather(folds.labels.rows[self.entries])
        self.wanted = folds.labels.indicators(self.entries)
        self.scored = views.gather(folds.scored)
        self.unlinked = views.gather(folds.scored, unlinked=True) if views.linked.any() else None

    def fit_ridges(self, scales: np.ndarray, folds: Folds, penalty: float) -> list[Linear]:
        """The ridge regression of each fit."""
        _, costs = folds.training(MAX_ROWS)
        return [ridge(self.rows, self.wanted, cost, penalty, scales) for cost in costs]

    def cross_fitted(self, fits: Sequence[Linear]) -> CrossFitted:
        """The scores of one linear model for each fit, and the scorer of the last."""
        weights, bias = (np.hstack(parts, dtype=np.float32) for parts in zip(*fits, strict=True))
        linked = self.scored @ weights + bias
        unlinked = linked if self.unlinked is None else self.unlinked @ weights + bias

        n_depths, n_classes = len(self.views.moves), self.wanted.shape[1]
        ends = np.cumsum([n_depths * basis.rank for basis in self.views.bases])
        by_basis = np.split(weights[:, -n_classes:].copy(), ends[:-1])
        blocks = [block.reshape(n_depths, -1, n_classes) for block in by_basis]
        scorer = ViewScorer(blocks, bias[-n_classes:])
        return CrossFitted.from_columns(scorer, linked, unlinked, len(fits))


def ridge(
    rows: np.ndarray, wanted: np.ndarray, costs: np.ndarray, penalty: float, scales: np.ndarray
) -> Linear:
    """Minimise Σ costs[i] ‖(rows[i] − centre) W − wanted[i]‖² + λ ‖W / scales‖².

    λ is ``penalty`` times the variance of ``rows * scales``. The scores are zero at the centre, so
    they favour no class for its share of the labels.
    """
    centre, used = costs @ rows / costs.sum(), costs > 0
    roots = np.sqrt(costs[used])[:, None]
    design, wanted = rows[used], (wanted[used] - np.float32(1 / wanted.shape[1])) * roots
    design -= centre
    design *= scales
    design *= roots
    wide = len(design) < design.shape[1]
    gram = design @ design.T if wide else design.T @ design
    gram[np.diag_indices_from(gram)] += max(penalty * np.trace(gram) / costs.sum(), 1e-6)
    solved = np.linalg.solve(gram, wanted if wide else design.T @ wanted)
    weights = scales[:, None] * (design.T @ solved if wide else solved)
    return weights, -centre @ weights
