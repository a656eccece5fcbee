"""Training the paper's two-layer perceptron on rows of Z. Importing this module loads torch."""

import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import entr

from ..convolution import Convolution
from ..devices import DENSE_ADVANTAGE, to_device, to_numpy
from ..errors import InputError
from ..validation.extras import require

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch")

HIDDEN_UNITS = 64
EPOCHS = 200
LEARNING_RATE = 0.015
WEIGHT_DECAY = 5e-6
DROPOUT = 0.2

# Past this many entries the labelled rows are not formed, and each epoch goes through Z @ W.
MAX_ROW_ENTRIES = 2**26


# The caller may be inside no_grad or inference_mode.
@torch.inference_mode(False)
@torch.enable_grad()
def train_mlp(
    Z: Convolution,
    rows: np.ndarray,
    targets: np.ndarray,
    row_weights: np.ndarray,
    *,
    rng: np.random.Generator,
    progress: Callable[[str, int, int], None],
) -> list[np.ndarray]:
    """Fit ``softmax(relu(Z[rows] W₁ + b₁) W₂ + b₂)`` to ``targets``, and return W₁, b₁, W₂, b₂.

    Full-batch Adam minimises the weighted cross-entropy, on ``Z.device``. The weights returned are
    those of the epoch with the lowest loss.

    Rows that smoothing has made nearly equal all cross zero in one step of Adam, and the hidden
    units die. So if the loss stays nearer to guessing than to zero, training is tried again on the
    centred rows, which is the same model with another b₁.
    """
    device = Z.device or "cpu"
    # A start favours some classes. Each set of labels draws its own, so that this averages out.
    seed = int(rng.integers(2**63))
    rng = np.random.default_rng([seed, zlib.crc32(rows.astype("<i8").tobytes())])
    columns, first_layer = _first_layer(Z, rows, device)
    n_classes = int(targets.max()) + 1
    start = [
        _glorot(rng, Z.shape[1], HIDDEN_UNITS)[columns],
        np.zeros(HIDDEN_UNITS, np.float32),
        _glorot(rng, HIDDEN_UNITS, n_classes),
        np.zeros(n_classes, np.float32),
    ]
    shares = (row_weights / row_weights.sum()).astype(np.float32)

    def centred(weights: torch.Tensor) -> torch.Tensor:
        product = first_layer(weights)
        return product - product.mean(0)

    lowest, best = _descend(first_layer, start, targets, shares, device, rng, progress)
    if not np.isfinite(lowest):
        raise InputError("the training loss is not finite; scale the values of X down")
    if lowest > entr(np.bincount(targets, shares)).sum() / 2:
        loss, other = _descend(centred, start, targets, shares, device, rng, progress)
        if loss < lowest:
            best = other
            best[1] -= first_layer(best[0]).mean(0)

    first = np.zeros((Z.shape[1], HIDDEN_UNITS), np.float32)
    first[columns] = to_numpy(best[0])
    return [first, *map(to_numpy, best[1:])]


def _descend(
    first_layer: Callable[[torch.Tensor], torch.Tensor],
    start: list[np.ndarray],
    targets: np.ndarray,
    row_shares: np.ndarray,
    device: str,
    rng: np.random.Generator,
    progress: Callable[[str, int, int], None],
) -> tuple[float, list[torch.Tensor]]:
    """The lowest loss of any epoch, and the parameters that had it."""
    classes, shares = to_device(targets.astype(np.int64), device), to_device(row_shares, device)
    parameters = [torch.tensor(part, device=device, requires_grad=True) for part in start]
    w1, b1, w2, b2 = parameters
    fused = not device.startswith("mps")  # torch 2.4 has no fused Adam there.
    optimiser = torch.optim.Adam(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=fused)
    best, lowest = [part.detach().clone() for part in parameters], np.inf
    for epoch in range(EPOCHS):
        progress("Training", epoch, EPOCHS)
        # NumPy draws the masks, so that a seed means the same on every device.
        kept = to_device(rng.random((len(targets), HIDDEN_UNITS), np.float32) >= DROPOUT, device)
        hidden = torch.relu(first_layer(w1) + b1) * kept
        logits = torch.addmm(b2, hidden, w2, alpha=1 / (1 - DROPOUT))
        loss = torch.nn.functional.cross_entropy(logits, classes, reduction="none") @ shares
        if loss.item() < lowest:
            lowest = loss.item()
            for saved, part in zip(best, parameters, strict=True):
                saved.copy_(part.detach())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return lowest, best


def _first_layer(
    Z: Convolution, rows: np.ndarray, device: str
) -> tuple[slice | np.ndarray, Callable[[torch.Tensor], torch.Tensor]]:
    """The columns that take part, and the map from their weights to ``Z[rows] @ W``."""
    if len(rows) * Z.shape[1] > min(MAX_ROW_ENTRIES, DENSE_ADVANTAGE * Z.work):
        index = to_device(rows, device)
        return slice(None), lambda weights: (Z @ weights).index_select(0, index)
    block = Z[rows].astype(np.float32, copy=False)
    # A column that is zero in every labelled row gets no gradient, and its weights decay to zero.
    used = np.asarray(block.any(axis=0))
    formed = to_device(block if used.all() else block[:, used], device)
    return used, lambda weights: formed @ weights


def _glorot(rng: np.random.Generator, n_inputs: int, n_outputs: int) -> np.ndarray:
    limit = np.sqrt(6 / (n_inputs + n_outputs))
    return rng.uniform(-limit, limit, (n_inputs, n_outputs)).astype(np.float32)
