"""The default head: blend the views by their evidence, then calibrate on held-out labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ..convolution import convolve
from . import calibration, evidence, self_training
from .basis import Basis, multiply, sample_rows
from .blend import Blend, fine_experts
from .ridge import dense_ridge, lazy_ridge
from .views import Scene

FOLDS = 5
# Folds are run until this many labels have been held out, and no more are scored.
HELD_OUT = 3_000
# The views have a few hundred columns, which this many labels pin down.
MAX_RIDGE_ROWS = 30_000
# Unlabelled documents that stand in for all of them.
SAMPLE = 6_000
# Labels a class. Below the first, clusters can place a class better than its labels do. From the
# second on, single words and the neighbours' labels add to what the views hold.
FEW_LABELS, MANY_LABELS = 16, 12
# Each fold then passes over the whole graph, so a large collection waits for a larger gain.
LARGE_COLLECTION, MANY_LABELS_IF_LARGE = 50_000, 50


@dataclass(frozen=True)
class Lesson:
    """What one set of labels taught."""

    model: Blend
    logits: np.ndarray
    view_weights: np.ndarray
    """The share of each basis (row) and depth (column)."""
    cluster_weight: float
    shares: np.ndarray
    """Each class's estimated share of the collection."""
    accuracy: float | None
    held_out: int


class Learner:
    """Holds everything that needs no labels, so that many sets of labels are quick to try."""

    def __init__(
        self,
        scene: Scene,
        graph: sparse.csr_array,
        bases: list[Basis],
        *,
        rng: np.random.Generator,
        device: str | None,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self.scene, self.bases, self.device = scene, bases, device
        self.own, self.views = [], []
        for done, basis in enumerate(self.bases):
            progress("Averaging over links", done, len(self.bases))
            own, views = scene.views(basis)
            self.own.append(own)
            self.views += views
        self.agreement = evidence.link_agreement(self.own[-1], graph, rng)
        self.prior = evidence.prior_weights(len(self.bases), len(scene.steps), self.agreement)
        self.seed = rng.integers(2**63)

    def weigh(self, codes: np.ndarray) -> np.ndarray:
        """The share of each basis (row) and depth (column), given these labels."""
        rows = np.flatnonzero(codes >= 0)
        ranks = evidence.rank_in_class(codes[rows], np.random.default_rng(self.seed))
        weights = evidence.view_weights(self.views, rows, codes[rows], ranks, self.prior)
        return weights.reshape(len(self.bases), -1)

    def embed(self, rows: np.ndarray) -> np.ndarray:
        """The views of ``rows`` side by side, weighed as they are before any label."""
        return self._gather(rows, np.sqrt(self.prior.ravel()).astype(np.float32))

    def fit(self, codes: np.ndarray, class_weights: np.ndarray | None) -> Lesson:
        """Learn from the class numbers in ``codes`` that are not -1. Each class has at least one.

        ``class_weights`` multiply the classes' estimated shares; ``None`` makes the shares equal.
        """
        rng = np.random.default_rng(self.seed)
        rows = np.flatnonzero(codes >= 0)
        targets = codes[rows]
        counts = np.bincount(targets)
        ranks = evidence.rank_in_class(targets, rng)
        view_weights = self.weigh(codes)
        scales = np.sqrt(view_weights.ravel()).astype(np.float32)
        unlabelled = np.flatnonzero(codes < 0)
        sample = unlabelled[sample_rows(len(unlabelled), SAMPLE, rng)]
        many = MANY_LABELS if len(codes) <= LARGE_COLLECTION else MANY_LABELS_IF_LARGE
        fine = len(rows) >= many * len(counts)

        kept = ranks < max(FOLDS, MAX_RIDGE_ROWS // len(counts))
        block = self._gather(rows[kept], scales)
        weights, bias = dense_ridge(block, targets[kept], len(counts))
        folds = np.where(counts[targets] > 1, ranks % FOLDS, -1)
        held, alone, linked = self._hold_out(codes, folds, kept, block, scales, fine, rng)
        typical = block if len(sample) < 2 else self._gather(sample, scales)
        scores = typical @ weights + bias
        spread = float(np.sqrt(scores.var(axis=1).mean()))
        has_links = self.scene.linked[held]
        coefficients, offsets = self._calibrate(
            alone, linked, has_links, codes[held], counts, spread
        )

        trust = 0.0
        if len(rows) < FEW_LABELS * len(counts) and len(sample) > 2 * len(rows):
            start = softmax(scores * coefficients[1, 0], axis=1)
            found, found_bias, trust = self_training.cluster_model(
                typical, start, block, targets[kept]
            )
            weights = (1 - trust) * weights + trust * spread * found
            bias = (1 - trust) * bias + trust * spread * found_bias

        weights = weights.reshape(len(scales), -1, len(counts)) * scales[:, None, None]
        word_weights, word_bias = self._fit_words(codes) if fine else (None, None)
        model = Blend(
            self.bases,
            weights.reshape(*view_weights.shape, *weights.shape[1:]).astype(np.float32),
            bias.astype(np.float32),
            word_weights,
            word_bias,
            coefficients,
            offsets,
        )
        logits = model.logits(self.scene, codes, self.views)
        shares = calibration.class_shares(logits[sample], counts)
        tilt = np.zeros(len(counts), np.float32)
        if class_weights is not None:
            tilt += np.log(np.maximum(shares * class_weights, 1e-30))
        logits += tilt
        model = replace(model, offsets=offsets + tilt)

        accuracy = None
        if len(held):
            kind = has_links.astype(np.intp)
            guesses = np.einsum("ie,eic->ic", coefficients[kind], linked) + model.offsets[kind]
            right = guesses.argmax(axis=1) == codes[held]
            stands_for = shares / np.maximum(1, np.bincount(codes[held], minlength=len(counts)))
            accuracy = float(np.average(right, weights=stands_for[codes[held]]))
        return Lesson(model, logits, view_weights, trust, shares, accuracy, len(held))

    def _calibrate(
        self,
        alone: np.ndarray,
        linked: np.ndarray,
        has_links: np.ndarray,
        targets: np.ndarray,
        counts: np.ndarray,
        spread: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A ``Blend``'s coefficients and offsets, from the experts' scores for held-out rows."""
        plain = joined = calibration.combine(alone, targets, np.log(counts), spread)
        if self.scene.linked.any():
            # Where few of the labels have links, all of them are the better guide.
            used = has_links if 2 * has_links.sum() > len(targets) else slice(None)
            joined = calibration.combine(linked[:, used], targets[used], np.log(counts), spread)
        return np.array([plain[0], joined[0]]), np.array([plain[1], joined[1]])

    def _gather(self, rows: np.ndarray, scales: np.ndarray, *, alone: bool = False) -> np.ndarray:
        """The scaled views of ``rows`` side by side; as if they had no links if ``alone``."""
        views = [own for own in self.own for _ in self.scene.steps] if alone else self.views
        block = np.empty((len(rows), len(views), views[0].shape[1]), np.float32)
        for place, (view, scale) in enumerate(zip(views, scales, strict=True)):
            np.multiply(view[rows], scale, out=block[:, place])
        return block.reshape(len(rows), block.shape[1] * block.shape[2])

    def _fit_words(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(codes >= 0)
        X, n_classes = self.scene.X[rows], codes.max() + 1
        weights = np.zeros((X.shape[1], n_classes), np.float32)
        used: np.ndarray | slice = slice(None)
        if len(rows) < X.shape[1]:  # Few documents leave most words out.
            used = np.flatnonzero(abs(X).sum(axis=0))
            X = X[:, used]
        weights[used], bias = lazy_ridge(convolve(X).to(self.device), codes[rows], n_classes)
        return weights, bias

    def _hold_out(
        self,
        codes: np.ndarray,
        folds: np.ndarray,
        kept: np.ndarray,
        block: np.ndarray,
        scales: np.ndarray,
        fine: bool,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Labelled rows, and each expert's scores for them from the other folds' labels alone:
        first as if they had no links, then as they are."""
        rows, n_classes, n_depths = (
            np.flatnonzero(codes >= 0),
            codes.max() + 1,
            len(self.scene.steps),
        )
        held = [rows[:0]]
        scores = [np.zeros((2, 1 + 2 * n_depths * fine, 0, n_classes), np.float32)]
        for fold in range(folds.max() + 1):
            if sum(map(len, held)) >= HELD_OUT:
                break
            hidden, shown = rows[folds == fold], (folds != fold)[kept]
            tested = hidden[sample_rows(len(hidden), HELD_OUT, rng)]
            weights, bias = dense_ridge(block[shown], codes[rows[kept][shown]], n_classes)
            experts = np.zeros((*scores[0].shape[:2], len(tested), n_classes), np.float32)
            experts[0, 0] = self._gather(tested, scales, alone=True) @ weights + bias
            experts[1, 0] = self._gather(tested, scales) @ weights + bias
            if fine:
                rest = codes.copy()
                rest[hidden] = -1
                word_weights, word_bias = self._fit_words(rest)
                own = multiply(self.scene.X, word_weights) + word_bias
                experts[0, 1] = own[tested]
                experts[1, 1:] = list(fine_experts(self.scene, own, rest, tested))
            held.append(tested)
            scores.append(experts)
        alone, linked = np.concatenate(scores, axis=2)
        return np.concatenate(held), alone, linked
