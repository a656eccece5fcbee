"""Choosing where a job runs, and moving arrays there. Nothing here loads torch needlessly."""

import ctypes
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from scipy import sparse

from ._native import pool
from .errors import InputError, InputTypeError
from .progress import warn
from .validation.extras import require

# "auto" takes a card once that saves more time than it needs to start. These are from an H100
# beside a Xeon. A card saves a second for so many sparse multiply-adds, times √threads.
WORK_PER_SECOND = 4e9
# A dense multiply-add is about this many times cheaper than a sparse one.
DENSE_ADVANTAGE = 4
# The start before torch is imported, before it has used CUDA, and after.
COLD_START_SECONDS, CUDA_START_SECONDS, WARM_START_SECONDS = 5.0, 1.0, 0.25
# With less free memory than this, CUDA's libraries may fail to start, each in words of its own.
MIN_FREE_BYTES = 2**30

Array: TypeAlias = Any
"""A NumPy array, or a tensor on a device."""


class FullCardError(MemoryError):
    """The card ran out of memory."""


def resolve_device(
    device: Any,
    *,
    work: float,
    n_threads: int | None = None,
    needs_float64: bool = False,
    loading: float = 0.0,
) -> str | None:
    """Return the torch device for a job of ``work`` sparse multiply-adds, or ``None`` for the CPU.

    ``"cpu"`` is the Rust kernels and NumPy. ``"auto"`` is a card if one works and has room, and
    the job repays its start. Anything else names a torch device, so ``"cpu:0"`` runs the card's
    code on CPU tensors. Apple's GPU has no float64, so such a job stays on the kernels.
    ``loading`` is any seconds that this job adds to the start.
    """
    if str(device) == "cpu":
        return None
    if str(device) != "auto":
        name = check_device(device)
        if fault := _fault(name):
            raise InputError(f"{fault}; install a build of torch for it, or use device 'cpu'")
        return None if needs_float64 and name.startswith("mps") else name
    saved = work / (WORK_PER_SECOND * pool.resolve_threads(n_threads) ** 0.5)
    if saved < _start_seconds() + loading:
        return None
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not find_spec("torch"):
        return None
    on_apple_silicon = (sys.platform, platform.machine()) == ("darwin", "arm64")
    if on_apple_silicon and not needs_float64:
        return _working_card("mps")
    return _working_card("cuda") if _driver_has_card() else None


def _start_seconds() -> float:
    if (torch := sys.modules.get("torch")) is None:
        return COLD_START_SECONDS
    return WARM_START_SECONDS if torch.cuda.is_initialized() else CUDA_START_SECONDS


def _driver_has_card() -> bool:
    """Asks AMD's or NVIDIA's driver, since importing torch costs seconds and 0.7 GB."""
    if os.path.exists("/dev/kfd"):  # ROCm, which torch also calls "cuda".
        return True
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) == 0  # It fails if no card is visible.


def _working_card(card: str) -> str | None:
    try:
        import torch
    except (ImportError, OSError) as error:  # Such as a CUDA library that does not load.
        warn(f"torch cannot be imported ({error}), so the CPU does the work")
        return None
    if not (torch.cuda if card == "cuda" else torch.backends.mps).is_available():
        return None
    try:
        fault = _fault(card)
        if not fault and card == "cuda" and _free_bytes() < MIN_FREE_BYTES:
            fault = "the GPU is full"
    except FullCardError:
        fault = "the GPU is full"
    if fault:
        warn(f"{fault}, so the CPU does the work")
    return None if fault else card


def _free_bytes() -> int:
    """On the current CUDA card, with what torch holds and does not use."""
    import torch

    unused = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return torch.cuda.mem_get_info()[0] + unused


def _fault(device: str) -> str | None:
    """Why a small product fails on ``device``. torch lists cards that it has no kernels for."""
    import torch

    try:
        with memory_errors():
            ones = torch.ones(2, 2, device=device)
            (ones @ ones).sum().item()
    except FullCardError:
        raise
    except Exception as error:  # A failure of CUDA's lazy start is no RuntimeError.
        cause = str(error).strip().partition("\n")[0]
        return f"torch {torch.__version__} cannot run on '{device}' ({cause})"
    return None


def check_device(device: Any) -> str:
    """Return the name of a torch device that this machine has."""
    accepted = f"device must be 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'; got {device!r}"
    if isinstance(device, str) and device.partition(":")[0] not in ("cpu", "cuda", "mps"):
        raise InputError(accepted)
    torch = require("torch")
    if not isinstance(device, str | torch.device):
        raise InputTypeError(accepted)
    try:
        parsed = torch.device(device)
    except RuntimeError as error:
        raise InputError(accepted) from error
    counts = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available()}
    if parsed.type not in counts:
        raise InputError(accepted)
    if (parsed.index or 0) >= counts[parsed.type]:
        raise InputError(
            f"device is '{parsed}', but torch {torch.__version__} finds "
            f"{int(counts[parsed.type])} of that kind; check the driver and torch's build, "
            "or use device 'cpu'"
        )
    return str(parsed)


@contextmanager
def memory_errors() -> Iterator[None]:
    """Make a card's out-of-memory failure a ``FullCardError`` too, which says what to do."""
    try:
        yield
    except MemoryError:
        raise
    except RuntimeError as error:
        torch = sys.modules.get("torch")
        in_allocator = torch and isinstance(error, torch.cuda.OutOfMemoryError)
        # The error is a plain one on Apple's GPU, and where CUDA or its libraries take the memory.
        plain = "CUDA error: out of memory|_ALLOC_FAILED|MPS backend out of memory"
        if not (in_allocator or re.search(plain, str(error))):
            raise
        cause = str(error).partition("\n")[0]
        # Tools that shrink a batch until it fits look for torch's own words.
        raise _full_card(
            "the GPU ran out of memory; use device 'cpu', free the card, or lower max_features "
            f"({cause})"
        ) from error


def _full_card(message: str) -> MemoryError:
    """An error of both Python's type and torch's, whose class can exist only once torch does."""
    import torch

    class OutOfMemoryError(FullCardError, torch.cuda.OutOfMemoryError):
        __qualname__ = "OutOfMemoryError"

        def __reduce__(self) -> tuple[Any, ...]:
            return _full_card, self.args

    return OutOfMemoryError(message)


@contextmanager
def torch_threads(n_threads: int | None) -> Iterator[None]:
    """Hold torch to ``n_threads``, or leave it alone for ``None``."""
    torch = require("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(n_threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def namespace(array: Any) -> Any:
    """The array API functions for ``array``. NumPy 2 has them, which spares loading wrappers."""
    return array_namespace(array, use_compat=not hasattr(array, "__array_namespace__"))


def to_device(array: Any, device: Any) -> Any:
    """``array`` as a tensor on ``device``, or as a NumPy array if that is ``None``."""
    if device is None:
        return to_numpy(array)
    import torch

    if is_torch_array(array):
        return array.to(device)
    # torch takes neither read-only memory nor negative strides.
    order: Any = "F" if array.flags.f_contiguous else "C"
    return torch.from_numpy(np.require(array, requirements=[order, "W"])).to(device)


def to_numpy(array: Any) -> np.ndarray:
    """A dense ``array`` in main memory, without a copy if it is there already."""
    return np.asarray(to_host(array))


def fetch_rows(array: Array, rows: np.ndarray | slice) -> np.ndarray:
    """``array[rows]`` in main memory. Only those rows leave a device."""
    if not is_torch_array(array):
        return array[rows]
    if isinstance(rows, slice):
        return to_numpy(array[rows])
    index = np.asarray(rows)
    index = index if index.dtype == bool else index.astype(np.int64, copy=False)
    return to_numpy(array[to_device(index, array.device)])


def to_host(value: Any) -> Any:
    """A tensor, from any device, as a NumPy array or a SciPy one; and so each of a list of them.

    Anything else is unchanged.
    """
    if isinstance(value, list | tuple) and len(value) and is_torch_array(value[0]):
        parts = [part.item() if np.ndim(part) == 0 else part for part in map(to_host, value)]
        return tuple(parts) if isinstance(value, tuple) else parts
    if not is_torch_array(value):
        return value
    import torch

    tensor = value.detach().cpu()
    if tensor.is_floating_point() and tensor.dtype != torch.float64:
        tensor = tensor.float()  # NumPy has no bfloat16, and SciPy no float16.
    if tensor.layout == torch.strided:
        return tensor.numpy()
    if tensor.layout == torch.sparse_csr:
        arrays = tensor.values(), tensor.col_indices(), tensor.crow_indices()
        return sparse.csr_array(tuple(part.numpy() for part in arrays), shape=tuple(tensor.shape))
    entries = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array(
        (entries.values().numpy(), entries.indices().numpy()), tuple(tensor.shape)
    )
