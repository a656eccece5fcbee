"""Fitting the default head: stack the experts, allow for prior shift, and calibrate the result."""

from dataclasses import dataclass, replace

import numpy as np

from ..features.views import Views
from ..linalg.rows import sample_rows
from .calibration import fit_calibrator
from .estimate import Tested
from .experts import Experts
from .held_out import LEAST_ROWS, HeldOut
from .label_sets import fit_label_sets
from .names import Seeds
from .outputs import OneClass, SeveralClasses
from .prior_shift import class_shares, class_shift
from .recipe import Recipe
from .ridge import ViewScorer
from .stack import Stack

# Unlabelled documents that stand in for all of them in the classes' shares.
SHARE_SAMPLE = 6_000


@dataclass(frozen=True)
class Stacked:
    """The fitted stack, and what was learned on the way."""

    stack: Stack
    logits: np.ndarray
    prior: np.ndarray
    """The classes' shares, as the labels suggest them."""
    output: OneClass | SeveralClasses
    tested: Tested | None
    decision: dict[str, float]
    """The part of the decision that each kind of scorer makes."""


def fit_stack(
    views: Views,
    experts: Experts,
    seeds: Seeds | None,
    class_weights: np.ndarray | None,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Stacked:
    """``class_weights`` multiply the classes' odds, and ``None`` makes them equally common."""
    folds, labels = experts.folds, experts.folds.labels
    alone, linked = experts.combined(views, recipe)
    first, *others = (fit.scorer for fit in experts.fits)
    assert isinstance(first, ViewScorer)
    stack = Stack(
        first,
        others,
        # An expert that counts for less than the views' rounding is not worth a pass over them.
        np.array(
            [c.coefficients * (c.shares >= views.precision) for c in (alone, linked)], np.float32
        ),
        np.array([alone.offsets, linked.offsets], np.float32),
    )
    logits = stack.logits(views, labels.codes)
    sample = sample_rows(folds.unlabelled, SHARE_SAMPLE, rng)
    output: OneClass | SeveralClasses
    if labels.sets is None:
        prior, shift, output, tested = _one_class(
            views, experts, seeds, logits, sample, class_weights, recipe
        )
    else:
        prior, shift, output, tested = fit_label_sets(
            views, experts, logits, sample, class_weights, recipe
        )
    logits += shift
    typical = linked if 2 * views.linked.sum() > len(logits) else alone
    decision = {
        kind: float(typical.shares[experts.kinds == kind].sum()) for kind in experts.by_kind
    }
    stack = replace(stack, offsets=stack.offsets + shift)
    return Stacked(stack, logits, prior, output, tested, decision)


def _one_class(
    views: Views,
    experts: Experts,
    seeds: Seeds | None,
    logits: np.ndarray,
    sample: np.ndarray,
    class_weights: np.ndarray | None,
    recipe: Recipe,
) -> tuple[np.ndarray, np.ndarray, OneClass, Tested | None]:
    """The prior, the shift of the logits, the output function, and the held-out labels' results."""
    folds, labels = experts.folds, experts.folds.labels
    # With no label to check them, the scores are too rough to say how common the classes are.
    rounds = recipe.share_rounds if labels.given.any() else 0
    prior, shares = class_shares(logits[sample], len(folds.unlabelled), folds.counts, rounds)
    shift, claimed = class_shift(shares, class_weights), np.zeros(len(shares), np.float32)
    if seeds is not None:
        claimed = seeds.claims.offsets(views, labels, logits, np.log(shares))
    if not recipe.calibrate:
        return prior, shift + claimed, OneClass(), None

    held = HeldOut.from_replays(experts, views, class_weights, recipe)
    rows = sample[views.has_content(sample)]
    if len(rows) < LEAST_ROWS:
        rows = np.r_[sample, folds.scored]
    mentions = None if seeds is None else (logits[seeds.mentions] + claimed, seeds.mentioned)
    # ``prior`` discounts the labels' counts, so that a class with few labels is still predicted.
    # The confidence takes them in full: a class with few labels among many is most often rare.
    expected = shares * folds.counts / prior
    output = fit_calibrator(logits[rows] + claimed, held, mentions, expected, shift)
    return prior, shift + claimed, output, Tested(held.right, held.weights)
