"""A hash of all that defines a step, which is the same in every process."""

import dataclasses
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .steps import Product, Step


def digest(step: Step) -> str:
    """Sixteen hexadecimal digits."""
    whole = hashlib.sha256()
    for part in _bytes(step):
        whole.update(part)
    return whole.hexdigest()[:16]


def _bytes(value: Any) -> Iterator[Any]:
    if isinstance(value, Product):
        value = value.matrix, value.transposed
    elif dataclasses.is_dataclass(value):
        value = type(value).__name__, *(getattr(value, f.name) for f in dataclasses.fields(value))
    elif sparse.issparse(value):
        value = value.shape, value.indptr, value.indices, value.data
    if isinstance(value, tuple):
        yield f"{len(value)}:".encode()
        for item in value:
            yield from _bytes(item)
    elif isinstance(value, np.ndarray):
        yield from (f"{value.dtype}{value.shape}".encode(), np.ascontiguousarray(value))
    else:
        yield f"{value},".encode()
