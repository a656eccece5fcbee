"""The paper's trained head, in a form that needs neither F nor torch to apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..classify.scorer import Credit
from ..features.basis import Basis
from ..features.collection import X_SOURCE, Rows
from ..features.run import Run
from ..features.views import Views
from ..linalg.rows import squared_lengths


@dataclass(frozen=True)
class Perceptron:
    """Logits ``relu(G X W + b₁) W₂ + b₂``, with F already multiplied into W.

    It has the methods of :class:`~.stack.Stack`, and a walk of one depth.
    """

    weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    bias: np.ndarray

    def logits(self, views: Views, codes: np.ndarray) -> np.ndarray:
        return self.embed(views) @ self.output_weights + self.bias

    def embed(self, views: Views, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        (signal,) = views.smooth(views.run.multiply(views.collection.X, self.weights))
        return np.maximum(signal[rows] + self.hidden_bias, 0)

    def column_weights(
        self, bases: Sequence[Basis], single_words: Mapping[str, Rows], run: Run
    ) -> np.ndarray:
        return self.weights @ self.output_weights

    def explain(self, views: Views, codes: np.ndarray, row: int, contrast: np.ndarray) -> Credit:
        # The network is linear as long as the same hidden units are active.
        (reach,), X = views.reach(row), views.collection.X
        averaged = X.T @ reach
        active = averaged @ self.weights + self.hidden_bias > 0
        slopes = self.weights @ (active * (self.output_weights @ contrast))
        return Credit({X_SOURCE: averaged * slopes}, reach * (X @ slopes))

    def knows(self, views: Views) -> np.ndarray:
        return squared_lengths(views.collection.X) > 0
