"""Choosing where a job runs, and moving arrays there. Nothing here loads torch needlessly."""

from .arrays import to_device, to_host, to_numpy
from .choice import check_device, resolve_device
from .limits import memory_errors, torch_threads

__all__ = [
    "check_device",
    "memory_errors",
    "resolve_device",
    "to_device",
    "to_host",
    "to_numpy",
    "torch_threads",
]
