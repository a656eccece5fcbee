"""``Experts``: every scorer of the default head, cross-fitted, and what each should count for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..features.collection import EMBEDDINGS
from ..features.views import Views
from ..linalg.rows import sample_rows
from . import ridge, self_training
from .combiner import Combination, combine
from .folds import Folds
from .logistic import fit_logistic
from .recipe import Recipe
from .scorer import CrossFitted
from .sigmoid import combine_sigmoids
from .supervision import Supervision
from .votes import fit_votes

ViewShares = Callable[[Supervision], np.ndarray]
"""Gives the share of each basis (row) and depth (column) that some labels suggest."""


class OnViews(NamedTuple):
    """The scorers that depend on the views' shares."""

    view_shares: np.ndarray
    ridge: CrossFitted
    clusters: list[CrossFitted]
    trust: float
    """The share of the decision that the clusters can expect."""


@dataclass(frozen=True)
class Experts:
    folds: Folds
    on_views: OnViews
    others: dict[str, list[CrossFitted]]
    replays: list[OnViews]
    """For each fold, those scorers again, with the views' shares too found without that fold."""

    @classmethod
    def fit(
        cls,
        views: Views,
        folds: Folds,
        view_shares: ViewShares,
        recipe: Recipe,
        rng: np.random.Generator,
    ) -> Self:
        def on_views() -> list[OnViews]:
            sample = None
            if recipe.self_training_share and len(folds.unlabelled):
                rows = sample_rows(folds.unlabelled, self_training.MAX_SAMPLE, rng)
                sample = self_training.Sample(views.gather(rows))
            every = folds, *map(folds.alone, range(folds.n_folds if recipe.calibrate else 0))
            return [_on_views(views, each, view_shares, sample, recipe) for each in every]

        _ = views.all  # Made here, so that the kernels and the progress bar stay on this thread.
        cost = recipe.logistic_cost
        with views.run.aside(on_views) as wait:
            logistic = [fit_logistic(views, folds, recipe.logistic, cost)]
            embedded = fit_logistic(views, folds, ((EMBEDDINGS, 1.0),), cost)
            votes = [fit_votes(views, folds)] if recipe.vote_share and views.linked.any() else []
            whole, *replays = wait()
        others = {
            "logistic": [fit for fit in logistic if fit is not None],
            "embeddings": [embedded] if embedded else [],
            "votes": votes,
        }
        return cls(folds, whole, others, replays)

    @property
    def by_kind(self) -> dict[str, list[CrossFitted]]:
        return {"ridge": [self.on_views.ridge], "clusters": self.on_views.clusters, **self.others}

    @property
    def fits(self) -> list[CrossFitted]:
        return [fit for kind in self.by_kind.values() for fit in kind]

    @property
    def kinds(self) -> np.ndarray:
        """The kind of each expert."""
        named = self.by_kind.items()
        return np.array([kind for kind, fits in named for fit in fits for _ in fit.linked])

    def without(self, fold: int) -> Self:
        """These experts, with a last fit that has not seen ``fold``. Only their scores hold."""
        own, replay = self.on_views, self.replays[fold]
        pairs = zip(own.clusters, replay.clusters, strict=True)
        on_views = replay._replace(
            ridge=own.ridge.ending_with(replay.ridge, 0),
            clusters=[fit.ending_with(again, 0) for fit, again in pairs],
        )
        others = {
            kind: [fit.ending_with(fit, fold) for fit in fits] for kind, fits in self.others.items()
        }
        return replace(self, folds=self.folds.without(fold), on_views=on_views, others=others)

    def combined(self, views: Views, recipe: Recipe) -> tuple[Combination, Combination]:
        """Their weights for documents without links, and for those with them."""
        folds = self.folds
        seen = folds.masks[-1][folds.held]
        scores = np.concatenate([fit.alone for fit in self.fits])
        stacked = combine if folds.labels.sets is None else combine_sigmoids
        alone = stacked(scores, folds, self._expected(np.ones(1), recipe), seen, recipe)
        if not views.linked.any():
            return alone, alone
        has_links = seen & views.linked[folds.labels.rows[folds.held]]
        # Where few of the labels have links, all of them are the better guide.
        used = has_links if 2 * has_links.sum() > seen.sum() else seen
        scores = np.concatenate([fit.linked for fit in self.fits])
        expected = self._expected(self.on_views.view_shares.sum(axis=0), recipe)
        return alone, stacked(scores, folds, expected, used, recipe)

    def _expected(self, by_depth: np.ndarray, recipe: Recipe) -> np.ndarray:
        kinds, others, trust = self.kinds, self.others, self.on_views.trust
        # The logistic scorers see the first depth alone, so they count as far as that depth does.
        of_logistic = recipe.logistic_share * by_depth[0] if others["logistic"] else 0.0
        of_embedded = recipe.embeddings_share * by_depth[0] if others["embeddings"] else 0.0
        expected = np.zeros(len(kinds))
        expected[0] = 1 - of_logistic
        expected[kinds == "logistic"] = of_logistic / (len(others["logistic"]) or 1)
        expected *= (1 - of_embedded) * (1 - trust)
        expected[kinds == "embeddings"] = of_embedded * (1 - trust)
        expected[kinds == "clusters"] = trust
        if others["votes"]:
            expected[kinds == "votes"] = recipe.vote_share * by_depth
        return expected


def _on_views(
    views: Views,
    folds: Folds,
    view_shares: ViewShares,
    sample: self_training.Sample | None,
    recipe: Recipe,
) -> OnViews:
    labels = folds.labels
    shares = view_shares(labels.only(folds.masks[-1] & labels.given))
    scales = np.sqrt(shares.ravel())
    ridges = ridge.fit_ridges(views, scales, folds, recipe.ridge_penalty)
    linear = ridge.cross_fitted(views, scales, folds, ridges)
    if sample is None:
        return OnViews(shares, linear, [], 0.0)
    clusters = self_training.Clusters(sample, views.by_column(scales))
    fits = clusters.refine([weights for weights, _ in ridges])
    entries, costs = folds.training(self_training.MAX_SAMPLE)
    entries, costs = entries[costs[-1] > 0], costs[-1][costs[-1] > 0]
    rows, indicators = views.gather(labels.rows[entries], scales), labels.indicators(entries)
    agreement = clusters.agreement(fits[-1][0], rows, indicators, costs)
    unlabelled_share = len(folds.unlabelled) / (len(folds.unlabelled) + folds.masks[-1].sum())
    trust = recipe.self_training_share * (agreement * unlabelled_share) ** 2
    return OnViews(shares, linear, [ridge.cross_fitted(views, scales, folds, fits)], trust)
