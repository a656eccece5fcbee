"""Evaluating steps on torch tensors, with gradients. Importing this module loads torch."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse

from ..devices import memory_errors, to_device, to_numpy
from .steps import Engine, Inverse, Product, Scaled, Step


class TorchEngine(Engine):
    """Multiplies with torch. Each array of a step is copied to a device once, and stays there."""

    def multiply(self, step: Product, signal: Any) -> Any:
        dense = isinstance(step.source, np.ndarray)
        key = (signal.device, signal.dtype, step.transposed and not dense)
        if key not in step.tensors:
            matrix = step.matrix if dense else step.oriented().matrix
            step.tensors[key] = as_tensor(matrix, signal.device).to(signal.dtype)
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


def as_tensor(matrix: Any, device: Any) -> torch.Tensor:
    """A dense or CSR matrix as a tensor of the same layout."""
    if not sparse.issparse(matrix):
        return to_device(matrix, device)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    parts = (to_device(part, device) for part in (matrix.indptr, matrix.indices, matrix.data))
    indptr, indices, values = parts
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        # Some versions ask for a choice even where the call makes one.
        warnings.filterwarnings("ignore", "Sparse invariant checks are implicitly disabled")
        return torch.sparse_csr_tensor(
            indptr.to(indices.dtype), indices, values, matrix.shape, check_invariants=False
        )


def evaluate(step: Step, signal: Any, device: str | None, n_threads: int | None) -> torch.Tensor:
    """``step`` times a tensor, or a SciPy matrix, on ``device`` or else where the tensor is."""
    with memory_errors():
        if sparse.issparse(signal):
            signal = as_tensor(signal.tocsr(), device)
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
