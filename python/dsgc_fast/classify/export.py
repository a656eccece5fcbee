"""A model with the network as two halves: its features, and a torch module from those to logits."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..features.views import Views
from .model import Model
from .network import NetworkScorer
from .outputs import OneClass
from .stack import Stack

if TYPE_CHECKING:
    import torch


def torch_module(model: Model) -> "torch.nn.Module":
    _, network, shares = split_network(model)
    from ..nn.network import FittedNetwork

    tempering = model.output.tempering if isinstance(model.output, OneClass) else None
    layers = (network.weights, network.hidden_bias), (network.output_weights, network.bias)
    return FittedNetwork(*layers, shares, 1.0 if tempering is None else tempering[0]).eval()


def torch_features(model: Model, views: Views, codes: np.ndarray, start: int) -> np.ndarray:
    """What that module takes, for the documents of ``views`` from the row ``start`` on."""
    linear, network, _ = split_network(model)
    inputs = network.inputs(views, codes).take(np.arange(start, len(views.collection)))
    logits, linked = linear.logits(views, codes)[start:], views.linked[start:, None]
    return np.hstack([inputs, logits, linked], dtype=np.float32)


def split_network(model: Model) -> tuple[Stack, NetworkScorer, np.ndarray]:
    """The stack without its network, the network, and its two coefficients."""
    stack = model.head
    if not isinstance(stack, Stack) or (network := stack.network) is None:
        raise InputError(
            'the model has no network; fit it with head="network", and several labels a class'
        )
    linear = replace(stack, others=stack.others[:-1], coefficients=stack.coefficients[:, :-1])
    return linear, network, stack.coefficients[:, -1]
