"""Training the networks of ``network.py`` side by side. Importing this module loads torch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import logit

from ..devices import DENSE_ADVANTAGE, to_device, to_numpy, torch_threads
from ..errors import InputError
from ..features.run import Run
from ..validation.extras import require

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch")

HIDDEN_UNITS = 128
DROPOUT = 0.3
LEARNING_RATE, WEIGHT_DECAY = 0.01, 1.0
# An epoch has this many batches, as far as their sizes stay within these bounds.
BATCHES, BATCH_SIZES = 64, (256, 4096)
# The weights that count are a moving average over about this many steps, or this share of them.
AVERAGED_STEPS, AVERAGED_SHARE = 100, 0.2
# Training ends once so many epochs, and steps, have not lowered the held-out loss by this share.
PATIENT_EPOCHS, PATIENT_STEPS, TOLERANCE = 5, 100, 1e-3
MAX_EPOCHS = 200
# About how many epochs a fit takes, which decides whether a card repays its start.
USUAL_EPOCHS = 20


class Examples(NamedTuple):
    inputs: np.ndarray
    indicators: np.ndarray
    """Examples × classes."""
    costs: np.ndarray
    """Examples × networks: the weight of each in the loss of each."""
    held: np.ndarray
    """The examples that decide when to stop."""
    held_from: np.ndarray
    """For each of those, the network in which it has no cost."""
    exclusive: bool
    """Whether an example has just one class."""


# The caller may be inside no_grad or inference_mode.
@torch.inference_mode(False)
@torch.enable_grad()
def train_networks(examples: Examples, run: Run, rng: np.random.Generator) -> list[np.ndarray]:
    """The weights and biases of networks with one hidden layer, by AdamW with early stopping.

    The first two have the networks' hidden units side by side, and the others are by network.
    Logits of classes that compete take them to be equally common (Menon et al., 2021).

    The examples go to the device once, and one number comes back after each epoch.
    """
    (n, width), n_networks = examples.inputs.shape, examples.costs.shape[1]
    n_classes = examples.indicators.shape[1]
    work = 2 * USUAL_EPOCHS * n * (width + n_classes) * n_networks * HIDDEN_UNITS
    device = run.placed(work / DENSE_ADVANTAGE, needs_float64=False).device or "cpu"
    with torch_threads(run.n_threads):
        loss = _Loss(examples, device)
        start = _start(examples, rng)
        generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
        best = _descend(loss, [to_device(part, device) for part in start], generator, run)
    return list(map(to_numpy, best))


def _start(examples: Examples, rng: np.random.Generator) -> list[np.ndarray]:
    """Random hidden units, and outputs that give every example the classes' shares."""
    width, n_networks = examples.inputs.shape[1], examples.costs.shape[1]
    shares = _class_shares(examples)
    parts = [
        rng.uniform(-1, 1, (width, n_networks * HIDDEN_UNITS)) / np.sqrt(width),
        np.zeros(n_networks * HIDDEN_UNITS),
        np.zeros((n_networks, HIDDEN_UNITS, shares.shape[1])),
        np.zeros_like(shares) if examples.exclusive else logit(shares),
    ]
    return [part.astype(np.float32) for part in parts]


def _class_shares(examples: Examples) -> np.ndarray:
    """Networks × classes, kept clear of 0 and 1."""
    costs = examples.costs.T
    return (costs @ examples.indicators + 0.5) / (costs.sum(axis=1, keepdims=True) + 1)


class _Loss:
    """The cross-entropy of examples that are on a device."""

    def __init__(self, examples: Examples, device: str) -> None:
        self.exclusive = examples.exclusive
        offsets = np.log(_class_shares(examples))[:, None] * examples.exclusive
        held_costs = np.eye(examples.costs.shape[1])[examples.held_from]
        arrays = examples.inputs, examples.indicators, examples.costs, held_costs, offsets
        self.inputs, self.indicators, self.costs, self.held_costs, self.offsets = (
            to_device(array.astype(np.float32, copy=False), device) for array in arrays
        )
        self.held = to_device(examples.held, device)

    def of_batch(
        self, parameters: Sequence[torch.Tensor], rows: torch.Tensor, generator: torch.Generator
    ) -> torch.Tensor:
        chance = torch.rand(len(rows), HIDDEN_UNITS, generator=generator, device=rows.device)
        return self._mean(parameters, rows, self.costs[rows], (chance >= DROPOUT) / (1 - DROPOUT))

    def held_out(self, parameters: Sequence[torch.Tensor]) -> float:
        return self._mean(parameters, self.held, self.held_costs, 1.0).item()

    def _mean(
        self,
        parameters: Sequence[torch.Tensor],
        rows: torch.Tensor,
        costs: torch.Tensor,
        kept: torch.Tensor | float,
    ) -> torch.Tensor:
        weights, hidden_bias, output_weights, bias = parameters
        hidden = torch.addmm(hidden_bias, self.inputs[rows], weights).relu_()
        by_network = hidden.view(len(rows), -1, HIDDEN_UNITS).transpose(0, 1) * kept
        logits = torch.baddbmm(bias[:, None] + self.offsets, by_network, output_weights)
        wanted = self.indicators[rows]
        if self.exclusive:
            losses = -logits.log_softmax(dim=2) * wanted
        else:
            losses = torch.nn.functional.softplus(logits) - logits * wanted
        return (losses.sum(dim=2) * costs.T).sum() / len(rows)


def _descend(
    loss: _Loss, parameters: list[torch.Tensor], generator: torch.Generator, run: Run
) -> list[torch.Tensor]:
    """The average of the ``parameters`` at the end of the epoch with the lowest held-out loss."""
    n, device = len(loss.inputs), loss.inputs.device
    average = [part.clone() for part in parameters]
    weights, hidden_bias, output_weights, bias = (part.requires_grad_() for part in parameters)
    groups = [
        {"params": [weights, output_weights], "weight_decay": WEIGHT_DECAY},
        {"params": [hidden_bias, bias], "weight_decay": 0.0},
    ]
    fused = device.type != "mps"  # torch 2.4 has no fused Adam there.
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, fused=fused)
    n_batches = -(-n // int(np.clip(n // BATCHES, *BATCH_SIZES)))
    best, lowest, stale, step = None, np.inf, 0, 0
    for epoch in range(MAX_EPOCHS):
        run.progress("Training the network", epoch, 0)
        for rows in torch.randperm(n, generator=generator, device=device).tensor_split(n_batches):
            optimiser.zero_grad()
            loss.of_batch(parameters, rows, generator).backward()
            optimiser.step()
            step += 1
            for mean, part in zip(average, parameters, strict=True):
                mean.lerp_(part.detach(), 1 / min(1 + AVERAGED_SHARE * step, AVERAGED_STEPS))
        held_out = loss.held_out(average)
        stale = 0 if held_out < lowest * (1 - TOLERANCE) else stale + 1
        if held_out < lowest:
            best, lowest = [part.clone() for part in average], held_out
        if stale >= max(PATIENT_EPOCHS, PATIENT_STEPS / n_batches):
            break
    if best is None:
        raise InputError("the training loss is not finite; scale the values of X down")
    return best
