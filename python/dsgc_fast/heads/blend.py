"""The default head's model: a linear score on each view, combined and calibrated."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .basis import Basis, multiply
from .ridge import balanced_weights
from .views import Scene

# A document among the usual number of labels gathers this weight of votes, against 1 abstention.
_VOTES = 2.0


@dataclass(frozen=True)
class Blend:
    """Logits ``Σ a[e] expert[e] + b``, with one ``a`` and ``b`` for linked documents and one for
    the rest, which are harder to place.

    The first expert is ``Σ view[basis, depth] @ weights[basis, depth] + bias``. With
    ``word_weights`` there are two more at each depth: the averages of ``X @ word_weights +
    word_bias``, and of the given labels.
    """

    bases: list[Basis]
    weights: np.ndarray
    bias: np.ndarray
    word_weights: np.ndarray | None
    word_bias: np.ndarray | None
    coefficients: np.ndarray
    """``a``: a row for documents without links, and a row for those with them."""
    offsets: np.ndarray
    """``b``, in the same two rows."""

    @property
    def n_depths(self) -> int:
        return self.weights.shape[1]

    def logits(
        self, scene: Scene, codes: np.ndarray, views: list[np.ndarray] | None = None
    ) -> np.ndarray:
        """The documents' logits. ``codes`` has the labels of the fitted ones, which come first."""
        lazily = (view for basis in self.bases for view in scene.views(basis)[1])
        blocks = self.weights.reshape(-1, *self.weights.shape[2:])
        logits = np.tile(self.bias, (scene.X.shape[0], 1))
        for view, block in zip(lazily if views is None else views, blocks, strict=True):
            logits += view @ block
        kind = scene.linked.astype(np.intp)
        logits *= self.coefficients[kind, :1]
        if self.word_weights is not None:
            own = multiply(scene.X, self.word_weights, scene.n_threads) + self.word_bias
            for column, expert in enumerate(fine_experts(scene, own, codes), 1):
                logits += self.coefficients[kind, column, None] * expert
        logits += self.offsets[kind]
        return logits

    def embed(self, scene: Scene, rows: np.ndarray) -> np.ndarray:
        """The views of ``rows`` side by side, scaled as they were for the ridge regression."""
        # A view's weights grow with the square of its scale.
        scales = np.sqrt(np.linalg.norm(self.weights, axis=(2, 3))).ravel()
        views = (view for basis in self.bases for view in scene.views(basis)[1])
        return np.hstack([view[rows] * scale for view, scale in zip(views, scales, strict=True)])

    def column_weights(self) -> np.ndarray:
        """How much each column of X speaks for each class, in a document without links."""
        blocks = self.weights.sum(axis=1) * self.coefficients[0, 0]
        total = np.sum([b.directions @ w for b, w in zip(self.bases, blocks, strict=True)], axis=0)
        if self.word_weights is not None:
            total += self.word_weights * self.coefficients[0, 1 : 1 + self.n_depths].sum()
        return total - total.mean(axis=1, keepdims=True)

    def contributions(
        self, scene: Scene, codes: np.ndarray, row: int, contrast: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each column of X, and each document, adds to ``logits[row] @ contrast``."""
        reach = np.array(list(scene.reach(row)))
        near = np.flatnonzero(reach.any(axis=0))
        reach, X = reach[:, near], scene.X[near]
        coefficients = self.coefficients[int(scene.linked[row])]
        columns, documents = np.zeros(X.shape[1]), np.zeros(scene.X.shape[0])
        for basis, blocks in zip(self.bases, self.weights @ contrast, strict=True):
            vectors, factors = basis.embed(X)
            scaled = reach * basis.rescale(reach @ vectors)[:, None] * coefficients[0]
            documents[near] += (scaled.T * (vectors @ blocks.T)).sum(axis=1)
            columns += ((X.T @ (scaled * factors).T) * (basis.directions @ blocks.T)).sum(axis=1)
        if self.word_weights is not None and self.word_bias is not None:
            of_words, of_labels = coefficients[1:].reshape(2, -1)
            shares, weights = of_words @ reach, self.word_weights @ contrast
            columns += (X.T @ shares) * weights
            documents[near] += shares * (X @ weights + self.word_bias @ contrast)
            votes = _votes(codes, (len(documents), len(contrast)))[near]
            divisors = np.abs(reach @ votes).sum(axis=1) + 1
            documents[near] += (of_labels / divisors) @ reach * (votes @ contrast)
        return columns, documents


def fine_experts(
    scene: Scene, own: np.ndarray, codes: np.ndarray, rows: Any = slice(None)
) -> Iterator[np.ndarray]:
    """The documents' ``own`` scores averaged to each depth, then the labels' votes likewise."""
    together = scene.smooth(np.hstack([own, _votes(codes, own.shape)]))
    scores, votes = zip(*(np.hsplit(both[rows], 2) for both in together), strict=True)
    yield from scores
    for each in votes:
        yield each / (np.abs(each).sum(axis=1, keepdims=True) + 1)


def _votes(codes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    votes = np.zeros(shape, np.float32)
    rows = np.flatnonzero(codes >= 0)
    if len(rows):
        votes[rows, codes[rows]] = balanced_weights(codes[rows]) * (_VOTES * len(codes) / len(rows))
    return votes
