"""The labels as the whole fit would score them if it had not seen them.

For each fold, every stage that sees labels is run again without it: the views' shares, the scorers,
self-training, the stacking and the prior shift. The stacking reuses the other folds' scores.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..features.views import Views
from .experts import Experts
from .folds import Folds
from .prior_shift import class_shares, class_shift
from .recipe import Recipe

# So many rows show the spread of a fit's logits.
LEAST_ROWS = 100


def replay(experts: Experts, views: Views, recipe: Recipe) -> Iterator[tuple[Folds, np.ndarray]]:
    """For each fold, the folds of a fit without it, and that fit's logits of ``Folds.scored``."""
    has_links = views.linked[experts.folds.scored, None]
    for fold in range(experts.folds.n_folds):
        others = experts.without(fold)
        alone, linked = others.combined(views, recipe)
        yield others.folds, np.where(has_links, linked.logits, alone.logits)


@dataclass(frozen=True)
class HeldOut:
    """The held-out labels of a fit with one class a document."""

    scores: np.ndarray
    """Their logits, each over the spread of the fit that gave them, so that the fits compare."""
    means: np.ndarray
    """For each, the mean scores of typical documents in that fit."""
    right: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    log_shares: np.ndarray
    """Of the classes among the labels. The ``weights`` keep those shares."""

    @classmethod
    def from_replays(
        cls, experts: Experts, views: Views, class_weights: np.ndarray | None, recipe: Recipe
    ) -> Self:
        folds, n_reference = experts.folds, len(experts.folds.reference)
        scores, means = np.zeros((2, len(folds.held), folds.labels.n_classes), np.float32)
        guesses = np.zeros(len(folds.held), np.intp)
        for fold, (others, logits) in enumerate(replay(experts, views, recipe)):
            own, typical = folds.fit_of == fold, logits[: max(n_reference, LEAST_ROWS)]
            _, shares = class_shares(
                logits[:n_reference], len(folds.unlabelled), others.counts, recipe.share_rounds
            )
            held, scale = logits[n_reference:][own], spread(typical)
            scores[own], means[own] = held / scale, typical.mean(axis=0) / scale
            guesses[own] = (held + class_shift(shares, class_weights)).argmax(axis=1)
        targets, log_shares = folds.labels.targets[folds.held], np.log(folds.counts, dtype="f4")
        return cls(scores, means, guesses == targets, targets, folds.held_weights, log_shares)


def spread(logits: np.ndarray) -> float:
    """How widely logits vary, apart from each class's mean and each row's."""
    centred = logits - logits.mean(axis=0)
    return float((centred - centred.mean(axis=1, keepdims=True)).std()) + 1e-9
