"""The labels as the whole fit would score them if it had not seen them.

For each fold, every stage that sees labels is run again without it: the views' shares, the scorers,
self-training, the stacking and the prior shift. The stacking reuses the other folds' scores.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..model.views import Views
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
class Scored:
    """Documents whose probabilities are ``softmax(τ · scores + log_shares)``, for some τ."""

    scores: np.ndarray
    """Scaled by the spread of the fit that gave them, so that one τ serves every fit."""
    log_shares: np.ndarray
    predicted: np.ndarray


@dataclass(frozen=True)
class HeldOut:
    rows: Scored
    targets: np.ndarray
    weights: np.ndarray
    disagreement: float
    """The share of documents whose class changes when a fold of the labels is left out."""

    @classmethod
    def of(
        cls,
        experts: Experts,
        views: Views,
        predicted: np.ndarray,
        class_weights: np.ndarray | None,
        recipe: Recipe,
    ) -> Self:
        """``predicted`` has the class that the whole fit gives each of ``Folds.scored``."""
        folds, n_reference = experts.folds, len(experts.folds.reference)
        scores, log_shares = np.zeros((2, len(folds.held), folds.labels.n_classes), np.float32)
        guesses, changes = np.zeros(len(folds.held), np.intp), []
        for fold, (others, logits) in enumerate(replay(experts, views, recipe)):
            reference, own = logits[:n_reference], folds.fit_of == fold
            _, shares = class_shares(
                reference, len(folds.unlabelled), others.counts, recipe.share_rounds
            )
            best = (logits + class_shift(shares, class_weights)).argmax(axis=1)
            scores[own] = logits[n_reference:][own] / spread(logits[: max(n_reference, LEAST_ROWS)])
            log_shares[own], guesses[own] = np.log(shares), best[n_reference:][own]
            changes.append((best != predicted)[: n_reference or None].mean())
        targets, weights = folds.labels.targets[folds.held], folds.labels.weights[folds.held]
        return cls(
            Scored(scores, log_shares, guesses), targets, weights, float(np.mean(changes or 0))
        )


def spread(logits: np.ndarray) -> float:
    """How widely logits vary, apart from each class's mean and each row's."""
    centred = logits - logits.mean(axis=0)
    return float((centred - centred.mean(axis=1, keepdims=True)).std()) + 1e-9
