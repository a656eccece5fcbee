"""Fitting the default head: cross-fit every scorer, stack them, and allow for prior shift."""

from dataclasses import dataclass, replace

import numpy as np

from ..linalg.rows import sample_rows
from ..model.collection import EMBEDDINGS
from ..model.views import Views
from . import ridge, self_training
from .combiner import Combination, combine
from .estimate import Estimate, estimate_accuracy
from .folds import Folds
from .logistic import fit_logistic
from .prior_shift import class_shares
from .recipe import Recipe
from .ridge import Linear, ViewScorer
from .scorer import CrossFitted
from .stack import Stack
from .supervision import Supervision
from .tempering import fit_factors
from .votes import fit_votes

# Unlabelled documents that stand in for all of them in the classes' shares.
SHARE_SAMPLE = 6_000


@dataclass(frozen=True)
class Stacked:
    """The fitted stack, and what was learned on the way."""

    stack: Stack
    logits: np.ndarray
    prior: np.ndarray
    """The classes' shares, as the labels suggest them."""
    factors: np.ndarray
    """For each class, what tempers the logits of its rows."""
    decision: dict[str, float]
    """The part of the decision that each kind of scorer makes."""
    estimate: Estimate | None
    n_held_out: int


def fit_stack(
    views: Views,
    labels: Supervision,
    view_shares: np.ndarray,
    class_weights: np.ndarray | None,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Stacked:
    """``view_shares`` is bases × depths. ``class_weights`` multiply the classes' estimated shares,
    and ``None`` makes the shares equal."""
    folds = Folds.of(labels, rng)
    scales = np.sqrt(view_shares.ravel())

    def on_views() -> tuple[CrossFitted, list[CrossFitted], float]:
        ridges = ridge.fit_ridges(views, scales, folds, recipe.ridge_penalty)
        trained = _self_train(views, scales, folds, ridges, recipe, rng)
        return ridge.cross_fitted(views, scales, folds, ridges), *trained

    _ = views.all  # Made here, so that the kernels and the progress bar stay on this thread.
    with views.run.aside(on_views) as wait:
        logistic = [fit_logistic(views, folds, b, recipe.logistic_cost) for b in recipe.logistic]
        embedded = fit_logistic(views, folds, ((EMBEDDINGS, 1.0),), recipe.logistic_cost)
        votes = [fit_votes(views, folds)] if recipe.vote_share and views.linked.any() else []
        linear, clusters, trust = wait()
    fitted = {
        "ridge": [linear],
        "clusters": clusters,
        "logistic": [fit for fit in logistic if fit is not None],
        "embeddings": [embedded] if embedded else [],
        "votes": votes,
    }
    fits = [fit for kind in fitted.values() for fit in kind]
    kinds = np.array([kind for kind in fitted for fit in fitted[kind] for _ in fit.linked])

    def stacked(experts: list[np.ndarray], by_depth: np.ndarray, used: np.ndarray) -> Combination:
        # The logistic scorers see the first depth alone, so they count as far as that depth does.
        of_logistic = recipe.logistic_share * by_depth[0] if fitted["logistic"] else 0.0
        of_embedded = recipe.embeddings_share * by_depth[0] if embedded else 0.0
        expected = np.zeros(len(kinds))
        expected[0] = 1 - of_logistic
        expected[kinds == "logistic"] = of_logistic / (len(fitted["logistic"]) or 1)
        expected *= (1 - of_embedded) * (1 - trust)
        expected[kinds == "embeddings"] = of_embedded * (1 - trust)
        expected[kinds == "clusters"] = trust
        if fitted["votes"]:
            expected[kinds == "votes"] = recipe.vote_share * by_depth
        return combine(np.concatenate(experts), folds, expected, used, recipe)

    has_links = views.linked[labels.rows[folds.held]]
    every = np.ones(len(has_links), bool)
    alone = linked = stacked([fit.alone for fit in fits], np.ones(1), every)
    if views.linked.any():
        # Where few of the labels have links, all of them are the better guide.
        used = has_links if 2 * has_links.sum() > len(has_links) else every
        linked = stacked([fit.linked for fit in fits], view_shares.sum(axis=0), used)
    first = fits[0].scorer
    assert isinstance(first, ViewScorer)
    stack = Stack(
        first,
        [fit.scorer for fit in fits[1:]],
        np.array([alone.coefficients, linked.coefficients], np.float32),
        np.array([alone.offsets, linked.offsets], np.float32),
    )

    logits = stack.logits(views, labels.codes)
    sample = logits[sample_rows(folds.unlabelled, SHARE_SAMPLE, rng)]
    # With no label to check them, the scores are too rough to say how common the classes are.
    rounds = recipe.share_rounds if labels.given.any() else 0
    prior, shares = class_shares(sample, len(folds.unlabelled), labels.counts, rounds)
    shift = np.zeros(labels.n_classes, np.float32)
    if class_weights is not None:
        shift += np.log(np.maximum(shares * class_weights, 1e-30))
    logits += shift

    estimate, targets = None, labels.targets[folds.held]
    # Labels say nothing of a class that has only its name.
    if len(targets) and np.isin(labels.targets, labels.targets[labels.given]).all():
        held_logits = np.where(has_links[:, None], linked.held_logits, alone.held_logits) + shift
        estimate = estimate_accuracy(held_logits.argmax(axis=1) == targets, targets, shares)
    typical = linked if 2 * views.linked.sum() > len(logits) else alone
    factors = typical.caution * fit_factors(typical.caution * (sample + shift), len(folds.held))
    decision = {kind: float(typical.shares[kinds == kind].sum()) for kind in fitted}
    stack = replace(stack, offsets=stack.offsets + shift)
    return Stacked(stack, logits, prior, factors, decision, estimate, len(targets))


def _self_train(
    views: Views,
    scales: np.ndarray,
    folds: Folds,
    starts: list[Linear],
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[list[CrossFitted], float]:
    """The clusters' scorer, if there is one, and the share of the decision that it can expect."""
    labels, n_unlabelled = folds.labels, len(folds.unlabelled)
    if not (recipe.self_training_share and n_unlabelled):
        return [], 0.0
    sample = sample_rows(folds.unlabelled, self_training.MAX_SAMPLE, rng)
    clusters = self_training.Clusters(views.gather(sample, scales))
    fits = clusters.refine([weights for weights, _ in starts])
    entries, costs = folds.training(self_training.MAX_SAMPLE)
    rows, indicators = views.gather(labels.rows[entries], scales), labels.indicators(entries)
    agreement = clusters.agreement(fits[-1][0], rows, indicators, costs[-1])
    unlabelled_share = n_unlabelled / (n_unlabelled + len(labels.rows))
    trust = recipe.self_training_share * (agreement * unlabelled_share) ** 2
    return [ridge.cross_fitted(views, scales, folds, fits)], trust
