"""Evaluating steps on torch tensors, with gradients. Importing this module loads torch."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.nn.functional import embedding_bag

from ..devices import memory_errors, to_device, to_numpy
from .steps import Engine, Inverse, Product, Scaled, Step

# The most entries in a piece of a row, so that a long row does not hold up a card.
PIECE_ENTRIES = 1_024


class SparseRows:
    """A CSR matrix on a device, whose product gives the same bytes every time.

    CUDA's own sparse product adds in any order. An embedding bag is the same sum in a fixed order:
    one adds up each piece of a row, and a second the pieces.
    """

    def __init__(self, matrix: sparse.csr_array, like: torch.Tensor) -> None:
        cuts = np.arange(PIECE_ENTRIES, matrix.nnz, PIECE_ENTRIES)
        starts = np.sort(np.r_[matrix.indptr[:-1], cuts], kind="stable")
        first_pieces = np.arange(matrix.shape[0]) + np.searchsorted(cuts, matrix.indptr[:-1])
        self.columns = to_device(matrix.indices, like.device)
        self.values = to_device(matrix.data, like.device).to(like.dtype)
        self.starts = to_device(starts.astype(matrix.indices.dtype), like.device)
        self.first_pieces = to_device(first_pieces, like.device)
        self.pieces = torch.arange(len(starts), device=like.device)

    def __matmul__(self, signal: torch.Tensor) -> torch.Tensor:
        if not (len(self.values) and signal.shape[1]):
            return signal.new_zeros((len(self.first_pieces), signal.shape[1]))
        sums = embedding_bag(
            self.columns,
            signal.contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.values,
        )
        return embedding_bag(self.pieces, sums, self.first_pieces, mode="sum")


class TorchEngine(Engine):
    """Multiplies with torch. Each array of a step is copied to a device once, and stays there."""

    def multiply(self, step: Product, signal: Any) -> Any:
        dense = isinstance(step.source, np.ndarray)
        key = (signal.device, signal.dtype, step.transposed and not dense)
        if key not in step.tensors and dense:
            step.tensors[key] = to_device(step.matrix, signal.device).to(signal.dtype)
        elif key not in step.tensors:
            step.tensors[key] = SparseRows(step.oriented().matrix, signal)
        matrix = step.tensors[key]
        return (matrix.T if dense and step.transposed else matrix) @ signal

    def column_dots(self, left: Any, right: Any) -> Any:
        return (left * right).sum(0)

    def add_scaled(self, total: Any, factor: float, signal: Any) -> None:
        total.add_(signal, alpha=factor)

    def constants(self, step: Scaled | Inverse, like: Any) -> list[Any]:
        if (key := (like.device, like.dtype)) not in step.tensors:
            moved = (to_device(array, like.device) for array in step.constants)
            step.tensors[key] = [t.to(like.dtype) if t.is_floating_point() else t for t in moved]
        return step.tensors[key]


def _dense(matrix: Any, device: str | None) -> torch.Tensor:
    """A SciPy matrix with no repeated entry, made dense on ``device``."""
    entries = matrix.tocoo()
    values = to_device(entries.data, device)
    dense = values.new_zeros(entries.shape)
    dense[tuple(to_device(axis, device) for axis in entries.coords)] = values
    return dense


def evaluate(step: Step, signal: Any, device: str | None, n_threads: int | None) -> torch.Tensor:
    """``step`` times a tensor, or a SciPy matrix, on ``device`` or else where the tensor is."""
    with memory_errors():
        if sparse.issparse(signal):
            signal = _dense(signal, device)
        if signal.layout != torch.strided:
            signal = signal.to_dense()
        if not signal.is_floating_point():
            signal = signal.to(getattr(torch, step.dtype.name))
        return _Linear.apply(signal, step, device, n_threads)


class _Linear(torch.autograd.Function):
    """A linear map's gradient is its transpose, so no intermediate result is kept."""

    @staticmethod
    def forward(
        ctx: Any, signal: torch.Tensor, step: Step, device: str | None, n_threads: int | None
    ) -> torch.Tensor:
        ctx.step, ctx.device, ctx.n_threads = step, device, n_threads
        exact = signal if signal.dtype == torch.float64 else signal.float()
        if device is None and not signal.is_cuda:
            result = to_device(step.apply(to_numpy(exact), Engine(n_threads)), "cpu")
        else:
            moved = exact.to(device or signal.device)
            with torch.autocast(moved.device.type, enabled=False):
                result = step.apply(moved, TorchEngine())
        shared = result.data_ptr() == signal.data_ptr()
        return result.to(signal.dtype, copy=shared).to(signal.device)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        return evaluate(ctx.step.T, gradients[0], ctx.device, ctx.n_threads), None, None, None
