"""Imports of optional dependencies, and what to install when one is missing."""

from importlib import import_module
from types import ModuleType


class NotInstalledError(ModuleNotFoundError):
    """A missing dependency, whose message says what to install."""


def require(module: str, *, extra: str | None = None) -> ModuleType:
    """Import ``module``, or say what to install: the ``extra`` that has it, or else itself."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise NotInstalledError(advice(error.name or module, extra), name=error.name) from error


def advice(module: str, extra: str | None = None) -> str:
    """How to add the missing ``module``."""
    package = module.partition(".")[0]
    if extra is None and package == "torch":  # Also for a plain `import torch`.
        extra = "torch"
    if extra:
        cause = f"this needs {package}, which comes with the '{extra}' extra"
        return f"{cause}: install dsgc-fast[{extra}]"
    command = f"pip install {package.replace('_', '-')}"
    return f"this needs {package}, which is not installed; run `{command}`"
