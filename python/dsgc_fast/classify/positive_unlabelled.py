"""Ranking rows from examples of one class, where the unlabelled rows hold more of that class.

Unlabelled rows stand in for negatives. Each fold hides some examples among them as spies (Liu,
Lee, Yu and Li, 2002), which then fare as the wanted rows do. The spies' ranks give the share of
wanted rows, a second fit leaves that share out of its negatives, and the spies' new ranks show the
recall of any threshold. All the folds are fitted at once, as columns, and the last has no spy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from ..features.basis import Basis
from ..features.collection import NGRAMS, X_SOURCE, Collection, Rows
from ..features.run import Run
from ..linalg.rows import sample_rows, squared_lengths
from .logistic import FeatureScorer, SparseWeights
from .ridge import ViewScorer
from .stack import Stack

# With the fit that hides nothing, the folds fill a vector of eight floats.
N_FOLDS = 7
# The squared length of each source's row, and of each basis's vector, in logistic regression.
SOURCE_SHARES, VECTORS_SHARE = {X_SOURCE: 0.3, NGRAMS: 0.55}, 0.15
# The cost of an example, and how many times the examples' total the unlabelled rows may cost.
COST, UNLABELLED_COST = 10.0, 10.0
# A row's odds of being a negative are its rank, over the number of wanted rows, to this power.
RANK_EXPONENT = 6
ITERATIONS = 20
# A Newton step overshoots where the sigmoid is flat, so none moves a score by more than this.
MAX_STEP = 3.0
# The linear discriminant's spread against the logistic scores', and its covariance's shrinkage.
DISCRIMINANT_SHARE, SHRINKAGE = 0.5, 0.002
# The score of a text with no known word, which is below any other.
UNINFORMED = -100.0


class Roles(NamedTuple):
    """Rows of a collection. No row has two roles."""

    examples: np.ndarray
    """Wanted rows, taken to be a random draw from all those."""
    hints: np.ndarray
    """Other wanted rows, such as descriptions. They are never spies."""
    negatives: np.ndarray
    unlabelled: np.ndarray


@dataclass(frozen=True)
class Ranking:
    stack: Stack
    """Its second logit is the score, and its first is 0."""
    scores: np.ndarray
    """Each row's. About as many unlabelled rows score above 0 as seem to be wanted."""
    held_out: np.ndarray
    """For each example, the score of the unlabelled rows that it ranked with as a spy.
    It is empty if there is just one example."""


class _Linear(NamedTuple):
    """A column for each fit."""

    sources: dict[str, np.ndarray]
    vectors: np.ndarray
    bias: np.ndarray
    scores: np.ndarray


class Ranker:
    """Logistic regression on words, n-grams and vectors, plus a linear discriminant on the vectors.

    The discriminant needs no negatives: its direction is the same at any share of wanted rows.
    """

    def __init__(self, collection: Collection, bases: Sequence[Basis], run: Run) -> None:
        self.bases, self.run = bases, run
        self.vectors = np.hstack([basis.vectors(collection, run)[0] for basis in bases])
        self.centre = self.vectors[collection.distinct].mean(axis=0)
        self.vectors -= self.centre
        covariance = np.cov(self.vectors[collection.distinct].T, bias=True).reshape(
            len(self.centre), -1
        )
        spread = max(float(np.trace(covariance)), 1e-9)
        self.precision = np.linalg.inv(covariance + SHRINKAGE * spread * np.eye(len(covariance)))
        self.sources = {
            name: _Source(collection.sources[name], share, run)
            for name, share in SOURCE_SHARES.items()
        }
        self.informed = np.any([source.informed for source in self.sources.values()], axis=0)

    def fit(self, roles: Roles) -> Ranking:
        """``roles`` has an example or a hint, and an unlabelled row."""
        spies = roles.examples if len(roles.examples) > 1 else roles.examples[:0]
        n_folds = min(N_FOLDS, len(spies))
        folds = self.run.rng.permutation(len(spies)) % max(n_folds, 1)
        wanted, unknown = np.zeros((2, len(self.vectors), n_folds + 1), np.float32)
        wanted[roles.examples] = wanted[roles.hints] = unknown[roles.unlabelled] = 1
        wanted[spies, folds], unknown[spies, folds] = 0, 1

        fit = self._fit(wanted, unknown, roles.negatives)
        above = _rows_above(fit.scores, roles.unlabelled)
        share = _wanted_share(above[spies, folds], len(roles.unlabelled))
        odds = ((above + 1) / (share * len(roles.unlabelled))) ** RANK_EXPONENT
        fit = self._fit(wanted, unknown * np.float32(odds / (1 + odds)), roles.negatives)

        ranks = _rows_above(fit.scores, roles.unlabelled)[spies, folds]
        share = _wanted_share(ranks, len(roles.unlabelled))
        scores = fit.scores[:, -1].astype(np.float64)
        known = scores[roles.unlabelled][self.informed[roles.unlabelled]]
        zero = float(np.quantile(known, 1 - share)) if len(known) else 0.0
        scores = np.where(self.informed, scores - zero, UNINFORMED)
        falling = np.append(-np.sort(-scores[roles.unlabelled]), UNINFORMED)
        held_out = np.where(self.informed[spies], falling[ranks], UNINFORMED)
        return Ranking(self._stack(fit, zero), scores, held_out)

    def _fit(self, wanted: np.ndarray, unknown: np.ndarray, negatives: np.ndarray) -> _Linear:
        unwanted = unknown * np.minimum(1, UNLABELLED_COST * wanted.sum(0) / unknown.sum(0))
        unwanted[negatives] = 1
        duals, bias, scores = _logistic(self._kernel, COST * wanted, COST * unwanted)
        means = self.vectors.T @ wanted / wanted.sum(axis=0)
        direction = (self.precision @ means).astype(np.float32)
        spread = (self.vectors @ direction).std(axis=0) + 1e-9
        direction *= DISCRIMINANT_SHARE * scores.std(axis=0) / spread
        scores += self.vectors @ direction
        scores[~self.informed] = UNINFORMED
        vectors = direction + VECTORS_SHARE * (self.vectors.T @ duals)
        sources = {name: source.weights(duals) for name, source in self.sources.items()}
        return _Linear(sources, vectors, bias - self.centre @ vectors, scores)

    def _kernel(self, duals: np.ndarray) -> np.ndarray:
        """The rows' inner products, times ``duals``."""
        total = self.vectors @ (VECTORS_SHARE * (self.vectors.T @ duals))
        for source in self.sources.values():
            total += source.scores(source.weights(duals))
        return total

    def _stack(self, fit: _Linear, zero: float) -> Stack:
        def logits(weights: np.ndarray) -> np.ndarray:
            return np.stack([np.zeros_like(weights[..., -1]), weights[..., -1]], -1, dtype="f4")

        ends, nothing = np.cumsum([basis.rank for basis in self.bases]), np.zeros(2, np.float32)
        blocks = [block[None] for block in np.split(logits(fit.vectors), ends[:-1])]
        weights = {n: SparseWeights(np.arange(len(w)), logits(w)) for n, w in fit.sources.items()}
        ridge, logistic = ViewScorer(blocks, nothing), FeatureScorer(weights, None, nothing)
        offsets = np.tile(logits(fit.bias - zero), (2, 1))
        return Stack(ridge, [logistic], np.ones((2, 2), np.float32), offsets)


class _Source:
    """A source's rows, at a mean squared length of ``share``. N-grams are never spelt out, since
    going through each word's takes a tenth of the work and the memory."""

    def __init__(self, rows: Rows, share: float, run: Run) -> None:
        self.run = run
        self.factors = [sparse.csr_array(x) for x in (rows.terms, rows.parts) if x is not None]
        self.transposed = [factor.T.tocsr() for factor in self.factors]
        self.informed = self.scores(np.ones((self.factors[-1].shape[1], 1), np.float32))[:, 0] > 0
        some = sample_rows(np.flatnonzero(self.informed), 500, np.random.default_rng(0))
        length = squared_lengths(rows.take(some)).mean() if len(some) else 1
        self.scale = np.float32(share / length)

    def weights(self, duals: np.ndarray) -> np.ndarray:
        for factor in self.transposed:
            duals = self.run.multiply(factor, duals)
        return duals * self.scale

    def scores(self, weights: np.ndarray) -> np.ndarray:
        for factor in reversed(self.factors):
            weights = self.run.multiply(factor, weights)
        return weights


def _logistic(
    kernel: Callable[[np.ndarray], np.ndarray], wanted: np.ndarray, unwanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The duals a, the bias b and the scores f = K a + b that minimise, for each column,

        ½ aᵀ K a + Σ wanted ⊙ ln(1 + exp(−f)) + Σ unwanted ⊙ ln(1 + exp(f))

    It is Polak and Ribière's conjugate gradients, with one Newton step along each direction.
    """

    def dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", one, other)

    costs, tiny = wanted + unwanted, np.float32(1e-20)
    duals, products, direction, image, last = np.zeros((5, *costs.shape), np.float32)
    bias = np.log(wanted.sum(axis=0) / unwanted.sum(axis=0))
    last_norm = np.full_like(bias, np.inf)
    for _ in range(ITERATIONS):
        chances = expit(products + bias)
        errors, curvature = wanted - costs * chances, costs * chances * (1 - chances)
        total = curvature.sum(axis=0) + tiny
        shift = (errors.sum(axis=0) / total).clip(-1, 1)
        descent = errors - curvature * shift - duals
        descent -= curvature * (descent.sum(axis=0) / total)  # The bias takes up the mean.
        change = kernel(descent)
        norm = dot(descent, change)
        momentum = ((norm - dot(last, change)) / (last_norm + tiny)).clip(0)
        direction, image = descent + momentum * direction, change + momentum * image
        last, last_norm = descent, norm
        mean = dot(curvature, image) / total
        centred = image - mean
        step = dot(descent, image) / (
            dot(direction, image).clip(0) + dot(curvature * centred, centred) + tiny
        )
        limit = MAX_STEP / (np.abs(centred).max(axis=0) + 1e-9)
        step = step.clip(-limit, limit)
        duals += step * direction
        products += step * image
        bias = bias + shift - step * mean
    return duals, bias, products + bias


def _rows_above(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each row and column, how many of the rows ``among`` have a higher score."""
    falling = -scores.T
    return np.stack([np.searchsorted(np.sort(each[among]), each) for each in falling], axis=1)


def _wanted_share(ranks: np.ndarray, n_unlabelled: int) -> float:
    """Half of the wanted rows rank above the median spy. So do some others, so this errs high."""
    return min(1.0, (2 * float(np.median(ranks) if len(ranks) else 0) + 1) / n_unlabelled)
