"""Turning what callers pass as a matrix or a filter into a step."""

from typing import Any

from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from ..devices import to_host
from ..errors import InputError, InputTypeError
from ..sparse import Prepared
from ..validation.matrices import as_csr, as_dense, check_finite
from .operator import Operator
from .steps import Product, Step


def as_step(matrix: Any, name: str, *, symmetric: bool = False) -> Step:
    """The step that multiplies by a sparse matrix, a dense one, a filter or a Z."""
    if isinstance(matrix, Step):
        return matrix
    if isinstance(matrix, Operator):
        return matrix._step
    if isinstance(matrix, LinearOperator) or callable(matrix):
        raise InputTypeError(
            f"{name} must be a matrix or a filter from dsgc_fast.filters; got a "
            f"{type(matrix).__name__}. Filters combine with @, ** and .T; for sums and multiples, "
            "use filters.polynomial(F, coefficients)"
        )
    if getattr(matrix, "requires_grad", False):
        raise InputError(
            f"{name} requires a gradient, which a fixed matrix does not get; "
            "detach it, or pass it as the signal, as in G @ X"
        )
    matrix = to_host(matrix)
    matrix = (as_csr if sparse.issparse(matrix) else as_dense)(matrix, name)
    if matrix.ndim != 2:
        raise InputError(f"{name} must have two dimensions; got shape {matrix.shape}")
    check_finite(matrix, name)
    return Product(Prepared(matrix, symmetric=symmetric) if sparse.issparse(matrix) else matrix)
