"""The stack's base learners: each scorer, cross-fitted, and the share that it is expected to have.

The out-of-fold logits show how the whole fit would score a label that it had not seen. For each
fold, every stage that sees labels is run again without it: the views' shares, the scorers,
self-training and the meta-learner. The meta-learner reuses the other folds' scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..features.collection import EMBEDDINGS
from ..features.views import Views
from ..linalg.rows import sample_rows
from .folds import Folds
from .logistic import fit_logistic
from .meta_learner import Combination, MetaLearner, SigmoidLearner, SoftmaxLearner
from .recipe import Recipe
from .ridge import GatheredViews
from .scorer import CrossFitted
from .self_training import MAX_SAMPLE, CentredRows, SelfTrainer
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
    views: Views
    folds: Folds
    recipe: Recipe
    on_views: OnViews
    others: dict[str, CrossFitted]
    refits: list[OnViews]
    """For each fold, ``on_views`` again, with the views' shares too found without that fold."""
    meta_learners: list[MetaLearner]
    """One for documents without links; then, if any have links, one for those."""

    @classmethod
    def fit(
        cls,
        views: Views,
        folds: Folds,
        view_shares: ViewShares,
        recipe: Recipe,
        rng: np.random.Generator,
        network: CrossFitted | None = None,
    ) -> Self:
        gathered, unlabelled = GatheredViews(views, folds), None
        if recipe.self_training_share and len(folds.unlabelled):
            unlabelled = CentredRows(views.gather(sample_rows(folds.unlabelled, MAX_SAMPLE, rng)))

        def fit_on_views(fits: Folds) -> OnViews:
            return _fit_on_views(gathered, fits, view_shares, unlabelled, recipe)

        def refit() -> list[OnViews]:
            hidden = range(folds.n_folds if recipe.calibrate else 0)
            return [fit_on_views(folds.only_fit(fold)) for fold in hidden]

        # The matrices are small, and NumPy's and SciPy's BLAS threads would spin on the same cores.
        with views.run.limits(1), views.run.aside(refit) as refits:
            on_views, cost = fit_on_views(folds), recipe.logistic_cost
            tried = {
                "logistic": fit_logistic(views, folds, recipe.logistic, cost),
                "embeddings": fit_logistic(views, folds, ((EMBEDDINGS, 1.0),), cost),
            }
            others = {kind: fit for kind, fit in tried.items() if fit}
            if recipe.vote_share and views.linked.any():
                others["votes"] = fit_votes(views, folds)
            if network is not None:
                others["network"] = network
            fits = (on_views.fits | others).values()
            kind = SoftmaxLearner if folds.labels.sets is None else SigmoidLearner
            meta_learners: list[MetaLearner] = [
                kind([each[:-1] for fit in fits for each in fit.scores(linked)], folds, recipe)
                for linked in ([False, True] if views.linked.any() else [False])
            ]
            # The meta-learners have all that they need of the other fits, which ``refits`` replace.
            on_views = on_views._replace(fits={k: f.last_fit() for k, f in on_views.fits.items()})
            return cls(views, folds, recipe, on_views, others, refits(), meta_learners)

    @property
    def fits(self) -> dict[str, CrossFitted]:
        """Each kind of scorer that applies. Ridge regression is first."""
        return self.on_views.fits | self.others

    @property
    def kinds(self) -> np.ndarray:
        """The kind of each base learner. The votes have one for each depth."""
        return np.array([kind for kind, fit in self.fits.items() for _ in fit.linked])

    def combine(self, fold: int = -1) -> tuple[Combination, Combination]:
        """Their weights for documents without links, and for those with them.

        They come from the fit without ``fold``, or by default from the fit to all the labels.
        """
        folds, on_views = self.folds, self.on_views if fold < 0 else self.refits[fold]
        mask = folds.masks[fold]

        def combine(linked: bool, depth_shares: np.ndarray, used: np.ndarray) -> Combination:
            scores = [fit.scores(linked)[:, -1] for fit in on_views.fits.values()]
            scores += [fit.scores(linked)[:, fold] for fit in self.others.values()]
            expected = self._expected_shares(depth_shares, on_views.cluster_share)
            return self.meta_learners[linked].combine(np.concatenate(scores), mask, expected, used)

        seen = mask[folds.held]
        unlinked = combine(False, np.ones(1), seen)
        if not self.views.linked.any():
            return unlinked, unlinked
        has_links = seen & self.views.linked[folds.labels.rows[folds.held]]
        # Where few of the labels have links, all of them are the better guide.
        used = has_links if 2 * has_links.sum() > seen.sum() else seen
        return unlinked, combine(True, on_views.depth_shares, used)

    def out_of_fold(self) -> list[np.ndarray]:
        """For each refit, its logits of ``Folds.scored``."""
        has_links = self.views.linked[self.folds.scored, None]
        combined = map(self.combine, range(len(self.refits)))
        return [np.where(has_links, linked.logits, without.logits) for without, linked in combined]

    def _expected_shares(self, depth_shares: np.ndarray, cluster_share: float) -> np.ndarray:
        recipe, supervised = self.recipe, 1 - cluster_share
        # The logistic scorers see the first depth alone, so they count as far as that depth does.
        logistic = recipe.logistic_share * depth_shares[0] * ("logistic" in self.others)
        embeddings = recipe.embeddings_share * depth_shares[0] * ("embeddings" in self.others)
        shares = {
            "ridge": supervised * (1 - embeddings) * (1 - logistic),
            "logistic": supervised * (1 - embeddings) * logistic,
            "embeddings": supervised * embeddings,
            "clusters": cluster_share,
            "votes": recipe.vote_share * depth_shares,
            "network": recipe.network_share,
        }
        fits = self.fits.items()
        return np.concatenate([np.broadcast_to(shares[k], len(fit.linked)) for k, fit in fits])


def _fit_on_views(
    gathered: GatheredViews,
    folds: Folds,
    view_shares: ViewShares,
    unlabelled: CentredRows | None,
    recipe: Recipe,
) -> OnViews:
    labels, views = folds.labels, gathered.views
    shares = view_shares(labels.only(folds.masks[-1] & labels.given))
    scales, depth_shares = views.by_column(np.sqrt(shares.ravel())), shares.sum(axis=0)
    ridges = gathered.fit_ridges(scales, folds, recipe.ridge_penalty)
    fits = {"ridge": gathered.cross_fitted(ridges)}
    if unlabelled is None:
        return OnViews(fits, depth_shares, 0.0)

    trainer = SelfTrainer(unlabelled, scales)
    refined = trainer.refine([weights for weights, _ in ridges])
    fits["clusters"] = gathered.cross_fitted(refined)
    entries, costs = folds.training(MAX_SAMPLE)
    used = costs[-1] > 0
    among = np.searchsorted(gathered.entries, entries[used])
    rows, indicators = gathered.rows[among], gathered.wanted[among]
    agreement = trainer.agreement(refined[-1][0], rows, indicators, costs[-1, used])
    unlabelled_share = len(folds.unlabelled) / (len(folds.unlabelled) + folds.masks[-1].sum())
    cluster_share = recipe.self_training_share * (agreement * unlabelled_share) ** 2
    return OnViews(fits, depth_shares, cluster_share)
