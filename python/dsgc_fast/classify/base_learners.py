"""The stack's base learners: each scorer, cross-fitted, and the share that it is expected to have.

The out-of-fold logits show how the whole fit would score a label that it had not seen. For each
fold, every stage that sees labels is run again without it: the views' shares, the scorers,
self-training and the meta-learner. The meta-learner reuses the other folds' scores.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..features.collection import EMBEDDINGS
from ..features.views import Views
from ..linalg.rows import sample_rows
from . import ridge, self_training
from .folds import Folds
from .logistic import fit_logistic
from .meta_learner import Combination, combine_sigmoids, combine_softmax
from .recipe import Recipe
from .scorer import CrossFitted
from .supervision import Supervision
from .votes import fit_votes

ViewShares = Callable[[Supervision], np.ndarray]
"""Gives the share of each basis (row) and depth (column) that some labels suggest."""


class OnViews(NamedTuple):
    """The scorers that depend on the views' shares: ridge regression, and any self-training."""

    fits: dict[str, CrossFitted]
    depth_shares: np.ndarray
    cluster_share: float
    """The share of the decision that self-training is expected to have."""


@dataclass(frozen=True)
class BaseLearners:
    folds: Folds
    on_views: OnViews
    others: dict[str, CrossFitted]
    refits: list[OnViews]
    """For each fold, ``on_views`` again, with the views' shares too found without that fold."""

    @classmethod
    def fit(
        cls,
        views: Views,
        folds: Folds,
        view_shares: ViewShares,
        recipe: Recipe,
        rng: np.random.Generator,
    ) -> Self:
        def fit_on_views() -> list[OnViews]:
            unlabelled = None
            if recipe.self_training_share and len(folds.unlabelled):
                rows = sample_rows(folds.unlabelled, self_training.MAX_SAMPLE, rng)
                unlabelled = self_training.CentredRows(views.gather(rows))
            every = folds, *map(folds.only_fit, range(folds.n_folds if recipe.calibrate else 0))
            return [_fit_on_views(views, each, view_shares, unlabelled, recipe) for each in every]

        _ = views.all  # Made here, so that the kernels and the progress bar stay on this thread.
        cost = recipe.logistic_cost
        with views.run.aside(fit_on_views) as wait:
            others = {
                "logistic": fit_logistic(views, folds, recipe.logistic, cost),
                "embeddings": fit_logistic(views, folds, ((EMBEDDINGS, 1.0),), cost),
            }
            if recipe.vote_share and views.linked.any():
                others["votes"] = fit_votes(views, folds)
            on_views, *refits = wait()
        return cls(folds, on_views, {kind: fit for kind, fit in others.items() if fit}, refits)

    @property
    def fits(self) -> dict[str, CrossFitted]:
        """Each kind of scorer that applies. Ridge regression is first."""
        return self.on_views.fits | self.others

    @property
    def kinds(self) -> np.ndarray:
        """The kind of each base learner. The votes have one for each depth."""
        return np.array([kind for kind, fit in self.fits.items() for _ in fit.linked])

    def without(self, fold: int) -> Self:
        """These learners, with a last fit that has not seen ``fold``. Only their scores hold."""
        refit = self.refits[fold]
        fits = {k: fit.ending_with(refit.fits[k], 0) for k, fit in self.on_views.fits.items()}
        others = {kind: fit.ending_with(fit, fold) for kind, fit in self.others.items()}
        folds = self.folds.without(fold)
        return replace(self, folds=folds, on_views=refit._replace(fits=fits), others=others)

    def combine(self, views: Views, recipe: Recipe) -> tuple[Combination, Combination]:
        """Their weights for documents without links, and for those with them."""
        folds, fits = self.folds, self.fits.values()
        seen = folds.masks[-1][folds.held]
        combine = combine_softmax if folds.labels.sets is None else combine_sigmoids
        scores = np.concatenate([fit.unlinked for fit in fits])
        unlinked = combine(scores, folds, self._expected_shares(np.ones(1), recipe), seen, recipe)
        if not views.linked.any():
            return unlinked, unlinked
        has_links = seen & views.linked[folds.labels.rows[folds.held]]
        # Where few of the labels have links, all of them are the better guide.
        used = has_links if 2 * has_links.sum() > seen.sum() else seen
        scores = np.concatenate([fit.linked for fit in fits])
        expected = self._expected_shares(self.on_views.depth_shares, recipe)
        return unlinked, combine(scores, folds, expected, used, recipe)

    def out_of_fold(self, views: Views, recipe: Recipe) -> Iterator[tuple[Folds, np.ndarray]]:
        """For each fold, the folds of a fit without it, and its logits of ``Folds.scored``."""
        has_links = views.linked[self.folds.scored, None]
        for fold in range(self.folds.n_folds):
            rest = self.without(fold)
            unlinked, linked = rest.combine(views, recipe)
            yield rest.folds, np.where(has_links, linked.logits, unlinked.logits)

    def _expected_shares(self, depth_shares: np.ndarray, recipe: Recipe) -> np.ndarray:
        # The logistic scorers see the first depth alone, so they count as far as that depth does.
        logistic = recipe.logistic_share * depth_shares[0] * ("logistic" in self.others)
        embeddings = recipe.embeddings_share * depth_shares[0] * ("embeddings" in self.others)
        supervised = 1 - self.on_views.cluster_share
        shares = {
            "ridge": supervised * (1 - embeddings) * (1 - logistic),
            "logistic": supervised * (1 - embeddings) * logistic,
            "embeddings": supervised * embeddings,
            "clusters": 1 - supervised,
            "votes": recipe.vote_share * depth_shares,
        }
        fits = self.fits.items()
        return np.concatenate([np.broadcast_to(shares[k], len(fit.linked)) for k, fit in fits])


def _fit_on_views(
    views: Views,
    folds: Folds,
    view_shares: ViewShares,
    unlabelled: self_training.CentredRows | None,
    recipe: Recipe,
) -> OnViews:
    labels = folds.labels
    shares = view_shares(labels.only(folds.masks[-1] & labels.given))
    scales, depth_shares = np.sqrt(shares.ravel()), shares.sum(axis=0)
    ridges = ridge.fit_ridges(views, scales, folds, recipe.ridge_penalty)
    fits = {"ridge": ridge.cross_fitted(views, scales, folds, ridges)}
    if unlabelled is None:
        return OnViews(fits, depth_shares, 0.0)

    trainer = self_training.SelfTrainer(unlabelled, views.by_column(scales))
    refined = trainer.refine([weights for weights, _ in ridges])
    fits["clusters"] = ridge.cross_fitted(views, scales, folds, refined)
    entries, costs = folds.training(self_training.MAX_SAMPLE)
    entries, costs = entries[costs[-1] > 0], costs[-1][costs[-1] > 0]
    rows, indicators = views.gather(labels.rows[entries], scales), labels.indicators(entries)
    agreement = trainer.agreement(refined[-1][0], rows, indicators, costs)
    unlabelled_share = len(folds.unlabelled) / (len(folds.unlabelled) + folds.masks[-1].sum())
    cluster_share = recipe.self_training_share * (agreement * unlabelled_share) ** 2
    return OnViews(fits, depth_shares, cluster_share)
