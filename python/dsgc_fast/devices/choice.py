"""From the ``device`` option to a torch device that works, or to the kernels."""

import ctypes
import os
import platform
import sys
import warnings
from importlib.util import find_spec
from typing import Any

from .._native import pool
from ..errors import InputError, InputTypeError
from ..validation.extras import require

# "auto" takes a card once the kernels would need longer than the card needs to start.
MULTIPLY_ADDS_PER_CORE_SECOND = 1e10
COLD_START_SECONDS = 5.0
WARM_START_SECONDS = 0.5


def resolve_device(
    device: Any, *, work: float, n_threads: int | None = None, needs_float64: bool = False
) -> str | None:
    """Return the torch device for a job of ``work`` multiply-adds, or ``None`` for the kernels.

    ``"cpu"`` is the Rust kernels and NumPy. ``"auto"`` is a card if one works and the job is
    long enough to repay its start. Anything else names a torch device, so ``"cpu:0"`` runs the
    card's code on CPU tensors. Apple's GPU has no float64, so such a job stays on the kernels.
    """
    if str(device) == "cpu":
        return None
    if str(device) != "auto":
        name = check_device(device)
        if fault := _fault(name):
            raise InputError(f"{fault}; install a build of torch for it, or use device 'cpu'")
        return None if needs_float64 and name.startswith("mps") else name
    seconds = work / (MULTIPLY_ADDS_PER_CORE_SECOND * pool.resolve_threads(n_threads))
    warm = (torch := sys.modules.get("torch")) and torch.cuda.is_initialized()
    if seconds < (WARM_START_SECONDS if warm else COLD_START_SECONDS):
        return None
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not find_spec("torch"):
        return None
    on_apple_silicon = (sys.platform, platform.machine()) == ("darwin", "arm64")
    if on_apple_silicon and not needs_float64:
        return _working_card("mps")
    return _working_card("cuda") if _driver_has_card() else None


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
        warnings.warn(f"torch cannot be imported ({error}), so the CPU does the work", stacklevel=2)
        return None
    if not (torch.cuda if card == "cuda" else torch.backends.mps).is_available():
        return None
    if fault := _fault(card):
        warnings.warn(f"{fault}, so the CPU does the work", stacklevel=2)
    return None if fault else card


def _fault(device: str) -> str | None:
    """Why a small product fails on ``device``. torch lists cards that it has no kernels for."""
    import torch

    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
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
