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


def fit_ridges(views: Views, scales: np.ndarray, folds: Folds, penalty: float) -> list[Linear]:
    """The ridge regression of each fit, on the views times ``scales``."""
    entries, costs = folds.training(MAX_ROWS)
    rows = views.gather(folds.labels.rows[entries], scales)
    wanted = folds.labels.indicators(entries)
    return [ridge(rows[cost > 0], wanted[cost > 0], cost[cost > 0], penalty) for cost in costs]


def ridge(rows: np.ndarray, wanted: np.ndarray, costs: np.ndarray, penalty: float) -> Linear:
    """Minimise Σ costs[i] ‖(rows[i] − centre) W − wanted[i]‖² + λ ‖W‖², on the shorter side.

    λ is ``penalty`` times the rows' variance. The scores are zero at the centre, so they favour no
    class for its share of the labels.
    """
    centre = costs @ rows / costs.sum()
    roots = np.sqrt(costs)[:, None]
    design, wanted = (rows - centre) * roots, (wanted - np.float32(1 / wanted.shape[1])) * roots
    wide = len(design) < design.shape[1]
    gram = design @ design.T if wide else design.T @ design
    gram[np.diag_indices_from(gram)] += max(penalty * np.trace(gram) / costs.sum(), 1e-6)
    # NumPy's solver, since SciPy's would wake a second pool of BLAS threads.
    solved = np.linalg.solve(gram, wanted if wide else design.T @ wanted)
    weights = design.T @ solved if wide else solved
    return weights, -centre @ weights


def cross_fitted(
    views: Views, scales: np.ndarray, folds: Folds, fits: Sequence[Linear]
) -> CrossFitted:
    """The scorer and the scores of one linear model for each fit, on the views times ``scales``."""
    weights, bias = (np.hstack(parts).astype(np.float32) for parts in zip(*fits, strict=True))

    def scores(*, unlinked: bool) -> np.ndarray:
        return folds.by_fit(views.gather(folds.scored, scales, unlinked=unlinked) @ weights + bias)[
            None
        ]

    n_depths, n_classes = len(views.moves), folds.labels.n_classes
    last = weights[:, -n_classes:] * views.by_column(scales)[:, None]
    blocks = np.split(
        last, np.cumsum([n_depths * basis.rank for basis in views.bases[:-1]], dtype=int)
    )
    scorer = ViewScorer([b.reshape(n_depths, -1, n_classes) for b in blocks], bias[-n_classes:])
    linked = scores(unlinked=False)
    return CrossFitted(scorer, linked, scores(unlinked=True) if views.linked.any() else linked)
