"""``FittedNetwork``: the module that ``DSGCClassifier.to_torch`` gives."""

import numpy as np
import torch

from .linear import linear_layer


class FittedNetwork(torch.nn.Module):
    """Maps the rows of ``DSGCClassifier.torch_features`` to logits.

    A row has the network's inputs, then the linear learners' logit for each class, and last a 1 if
    the document has links or else a 0. The network's scores are added to those logits.

    Attributes
    ----------
    layers
        The network: ``Linear``, ``ReLU`` and ``Linear``.
    shares
        The factor on its scores, for a document without links and for one with them.
    inverse_temperature
        The factor on the sum, which calibrates it.
    """

    shares: torch.Tensor
    inverse_temperature: torch.Tensor

    def __init__(
        self,
        first: tuple[np.ndarray, np.ndarray],
        second: tuple[np.ndarray, np.ndarray],
        shares: np.ndarray,
        inverse_temperature: float,
    ) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(_linear(*first), torch.nn.ReLU(), _linear(*second))
        self.register_buffer("shares", torch.tensor(shares))
        self.register_buffer("inverse_temperature", torch.tensor(np.float32(inverse_temperature)))
        self.widths = [len(first[0]), len(second[1]), 1]

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        inputs, logits, linked = features.split(self.widths, dim=-1)
        share = torch.where(linked > 0, self.shares[1], self.shares[0])
        return self.inverse_temperature * (logits + share * self.layers(inputs))


def _linear(weights: np.ndarray, bias: np.ndarray) -> torch.nn.Linear:
    return linear_layer(torch.tensor(weights).T, torch.tensor(bias))
