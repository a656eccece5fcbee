"""What a head learns, in a form that needs neither F nor torch to apply."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax


@dataclass(frozen=True)
class Perceptron:
    """``softmax(relu(G X W + b₁) W₂ + b₂)``, with F already multiplied into W."""

    weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    bias: np.ndarray

    def probabilities(self, signal: np.ndarray) -> np.ndarray:
        """Each class's probability, from rows of ``G X W``."""
        hidden = np.maximum(signal + self.hidden_bias, 0)
        return softmax((hidden @ self.output_weights + self.bias).astype(np.float64), axis=1)
