"""Imports of optional dependencies."""

from importlib import import_module
from types import ModuleType


def require(module: str, *, extra: str) -> ModuleType:
    """Import ``module``, or say which extra of dsgc-fast installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, which comes with the '{extra}' extra: "
            f"install dsgc-fast[{extra}]",
            name=error.name,
        ) from error
