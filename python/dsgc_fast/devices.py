"""Choosing where a job runs, and moving arrays there. Nothing here loads torch needlessly."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ._native import pool

# "auto" takes a card once the kernels would need longer than the card needs to start.
MULTIPLY_ADDS_PER_CORE_SECOND = 1e10
COLD_START_SECONDS = 5.0
WARM_START_SECONDS = 0.5

# One of these exists where a driver is loaded: NVIDIA on Linux, on WSL and on Windows, and ROCm.
DRIVER_FILES = (
    "/dev/nvidiactl",
    "/dev/dxg",
    os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "nvcuda.dll"),
    "/dev/kfd",
)


def resolve_device(device: Any, *, work: float, n_threads: int | None = None) -> str | None:
    """Return the torch device for a job of ``work`` multiply-adds, or ``None`` for the kernels.

    ``"cpu"`` is the Rust kernels and NumPy. ``"auto"`` is a card if there is one and the job is
    long enough to repay its start. Anything else names a torch device, so ``"cpu:0"`` runs the
    card's code on CPU tensors.
    """
    if str(device) == "cpu":
        return None
    if str(device) != "auto":
        return check_device(device)
    seconds = work / (MULTIPLY_ADDS_PER_CORE_SECOND * pool.resolve_threads(n_threads))
    warm = "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()
    if seconds < (WARM_START_SECONDS if warm else COLD_START_SECONDS) or not _may_have_card():
        return None
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


def _may_have_card() -> bool:
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return True
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and any(map(os.path.exists, DRIVER_FILES))


def check_device(device: Any) -> str:
    """Return the name of a torch device that this machine has."""
    import torch

    accepted = f"device must be 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'; got {device!r}"
    if not isinstance(device, str | torch.device):
        raise TypeError(accepted)
    try:
        parsed = torch.device(device)
    except RuntimeError as error:
        raise ValueError(accepted) from error
    counts = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available()}
    if parsed.type not in counts:
        raise ValueError(accepted)
    if (parsed.index or 0) >= counts[parsed.type]:
        raise ValueError(
            f"device is '{parsed}', but torch {torch.__version__} finds "
            f"{int(counts[parsed.type])} of that kind; check the driver and torch's build, "
            "or use device 'cpu'"
        )
    return str(parsed)


def is_tensor(array: Any) -> bool:
    """Whether ``array`` is a torch tensor."""
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def namespace(array: Any) -> Any:
    """The module, ``numpy`` or ``torch``, whose functions take ``array``."""
    return sys.modules["torch"] if is_tensor(array) else np


def to_device(array: Any, device: Any) -> Any:
    """``array`` as a tensor on ``device``, or as a NumPy array if that is ``None``."""
    if device is None:
        return to_numpy(array)
    import torch

    if is_tensor(array):
        return array.to(device)
    # torch takes neither read-only memory nor negative strides.
    order: Any = "F" if array.flags.f_contiguous else "C"
    return torch.from_numpy(np.require(array, requirements=[order, "W"])).to(device)


def to_numpy(array: Any) -> np.ndarray:
    """``array`` in main memory, without a copy if it is there already."""
    return np.asarray(array.detach().cpu() if is_tensor(array) else array)


@contextmanager
def memory_errors() -> Iterator[None]:
    """Turn a card's out-of-memory failure into a ``MemoryError`` that says what to do."""
    try:
        yield
    except RuntimeError as error:
        # Only torch's CUDA allocator has a class for it; its libraries and MPS have a message.
        if not any(sign in str(error) for sign in ("out of memory", "_STATUS_ALLOC_FAILED")):
            raise
        raise MemoryError(
            "the GPU ran out of memory; use device 'cpu', free the card, or lower max_features"
        ) from error


@contextmanager
def torch_threads(n_threads: int | None) -> Iterator[None]:
    """Hold torch to ``n_threads``, or leave it alone for ``None``."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(n_threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
