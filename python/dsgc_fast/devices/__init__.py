"""Choosing where a job runs, and moving arrays there. Nothing here loads torch needlessly."""

from .arrays import namespace, to_device, to_host, to_numpy
from .choice import check_device, resolve_device
from .limits import memory_errors, torch_threads

__all__ = [
    "check_device",
    "memory_errors",
    "namespace",
    "resolve_device",
    "to_device",
    "to_host",
    "to_numpy",
    "torch_threads",
]
