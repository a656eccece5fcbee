"""Imports of optional dependencies, and what to install when one is missing."""

from importlib import import_module
from types import ModuleType

# The same package under a second name, which does not depend on torch.
SKINNY = "dsgc-fast-skinny"

# What some installs lack, though no extra of theirs would bring it.
_ALONE = {
    "pyarrow": "Parquet files need pyarrow, which is not installed",
    "sentence_transformers": (
        "every encoder but the English default needs sentence-transformers, which brings torch"
    ),
    "torch": "the perceptron, dsgc_fast.nn and the GPU need torch, which is not installed",
}


def require(module: str, *, extra: str | None = None) -> ModuleType:
    """Import ``module``, or say what to install: the ``extra`` that has it, or else itself."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(advice(error.name or module, extra), name=error.name) from error


def advice(module: str, extra: str | None = None) -> str:
    """What needs the missing ``module``, and how to add it."""
    from importlib.metadata import distributions

    name = SKINNY if any(distributions(name=SKINNY)) else "dsgc-fast"
    package = module.partition(".")[0]
    if extra is None or (name == SKINNY and package in _ALONE):
        cause = _ALONE.get(package, f"this needs {package}, which is not installed")
        return f"{cause}; run `pip install {package.replace('_', '-')}`"
    return f"this needs {module}, which comes with the '{extra}' extra: install {name}[{extra}]"
