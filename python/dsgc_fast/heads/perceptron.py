"""The paper's trained head, in a form that needs neither F nor torch to apply."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .basis import multiply
from .views import Scene


@dataclass(frozen=True)
class Perceptron:
    """Logits ``relu(G X W + b₁) W₂ + b₂``, with F already multiplied into W.

    It has the methods of :class:`~.blend.Blend`, and a scene of one depth.
    """

    weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    bias: np.ndarray

    def logits(self, scene: Scene, codes: np.ndarray) -> np.ndarray:
        return self.embed(scene) @ self.output_weights + self.bias

    def embed(self, scene: Scene, rows: Any = slice(None)) -> np.ndarray:
        (signal,) = scene.smooth(multiply(scene.X, self.weights, scene.n_threads))
        return np.maximum(signal[rows] + self.hidden_bias, 0)

    def column_weights(self) -> np.ndarray:
        total = self.weights @ self.output_weights
        return total - total.mean(axis=1, keepdims=True)

    def contributions(
        self, scene: Scene, codes: np.ndarray, row: int, contrast: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        # The network is linear as long as the same hidden units are active.
        (reach,) = scene.reach(row)
        averaged = scene.X.T @ reach
        active = averaged @ self.weights + self.hidden_bias > 0
        slopes = self.weights @ (active * (self.output_weights @ contrast))
        return averaged * slopes, reach * (scene.X @ slopes)
