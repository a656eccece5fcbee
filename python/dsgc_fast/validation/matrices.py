"""Sparse and dense matrices in the forms that the kernels read. Inputs are never changed."""

from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from .._native import sparse as native
from ..devices import to_host
from ..errors import InputError, InputTypeError
from .frames import stack_vectors

Matrix: TypeAlias = np.ndarray | sparse.csr_array
# The counting kernels' sparse rows, whose columns are uint32.
Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
Borrowed = tuple[np.ndarray, np.ndarray, np.ndarray, int]

# Past this many entries or columns, SciPy needs 64-bit indices.
MAX_INT32 = 2**31 - 1


class CsrParts(NamedTuple):
    """The arrays of a CSR matrix, with the name that errors call it by. Kernels check them."""

    name: str
    shape: tuple[int, int]
    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray

    def to_array(self) -> sparse.csr_array:
        """A ``csr_array`` on the same memory. SciPy's constructor may copy, so it is bypassed."""
        nnz = self.indptr[-1]
        matrix = sparse.csr_array(self.shape, dtype=self.data.dtype)
        matrix.indptr, matrix.indices, matrix.data = (
            self.indptr,
            self.indices[:nnz],
            self.data[:nnz],
        )
        return matrix

    def transpose(self, n_threads: int | None = None) -> "CsrParts":
        """The transpose, with sorted rows."""
        shape = self.shape[1], self.shape[0]
        nnz = int(np.clip(self.indptr[-1:].sum(), 0, len(self.data)))
        index = self.indices.dtype
        out = np.empty(shape[0] + 1, index), np.empty(nnz, index), np.empty(nnz, self.data.dtype)
        native.transpose(self, out, n_threads)
        return CsrParts(self.name, shape, *out)


@cache
def float_dtype(dtype: np.dtype, name: str) -> np.dtype:
    """float32 if it holds every value of ``dtype``, or else float64."""
    if dtype.kind not in "biuf":
        raise InputTypeError(f"{name} must hold real numbers; got dtype {dtype}")
    return np.dtype(np.float32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else np.float64)


def as_dense(array: Any, name: str, dtype: DTypeLike | None = None) -> np.ndarray:
    """A float vector or matrix in C order, copied only if ``array`` is not one already."""
    if sparse.issparse(array := to_host(array)):
        raise InputTypeError(
            f"{name} must be a dense array; got a sparse one, so call its .toarray()"
        )
    array = stack_vectors(array, name)
    try:
        array = np.asarray(array)
        if array.dtype == object:
            # `astype` would turn None into NaN.
            array = np.fromiter(map(float, array.flat), np.float64).reshape(array.shape)
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"{name} must be a rectangular array of numbers: {error}") from error
    own_dtype = float_dtype(array.dtype, name)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must have 1 or 2 dimensions; got shape {array.shape}")
    return _packed(array, own_dtype if dtype is None else dtype)


def as_csr(
    matrix: Any, name: str, dtype: DTypeLike | None = None, *, n_threads: int | None = None
) -> sparse.csr_array:
    """Any sparse or dense matrix as a float ``csr_array`` with checked, sorted, unique columns.

    The result shares memory with ``matrix`` where it can, so copy it before changing it.
    """
    parts = csr_parts(matrix, name, dtype, n_threads=n_threads)
    canonical = native.check(parts, n_threads)
    result = parts.to_array()
    if canonical:
        result.has_canonical_format = True
    else:
        result = result.copy()
        result.sum_duplicates()
    return result


def csr_parts(
    matrix: Any, name: str, dtype: DTypeLike | None = None, *, n_threads: int | None = None
) -> CsrParts:
    """The arrays of any sparse or dense matrix as float CSR, without a pass over one that is."""
    parts, transposed = stored_parts(matrix, name, dtype)
    return parts.transpose(n_threads) if transposed else parts


def stored_parts(matrix: Any, name: str, dtype: DTypeLike | None = None) -> tuple[CsrParts, bool]:
    """As ``csr_parts``, but a CSC matrix gives the CSR arrays of its transpose, and ``True``."""
    if not sparse.issparse(matrix := to_host(matrix)):
        matrix = as_dense(matrix, name, dtype)
    if matrix.ndim != 2:
        raise InputError(f"{name} must have 2 dimensions; got shape {matrix.shape}")
    own_dtype = float_dtype(matrix.dtype, name)
    dtype = own_dtype if dtype is None else dtype
    if getattr(matrix, "format", None) not in ("csr", "csc"):
        matrix = _compressed(matrix, name, dtype)

    indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
    if not (indptr.ndim == indices.ndim == data.ndim == 1):
        raise InputError(f"{name} is a malformed sparse matrix: its arrays must be vectors")
    if indptr.dtype.kind not in "iu" or indices.dtype.kind not in "iu":
        raise InputError(f"{name} is a malformed sparse matrix: its indices must be integers")
    narrow = indptr.dtype == indices.dtype == np.int32 and max(matrix.shape) < 2**31
    index = np.int32 if narrow else np.int64
    arrays = _packed(indptr, index), _packed(indices, index), _packed(data, dtype)
    if matrix.format == "csc":
        return CsrParts(name, matrix.shape[::-1], *arrays), True
    return CsrParts(name, matrix.shape, *arrays), False


def to_csr(arrays: Arrays, n_columns: int) -> sparse.csr_array:
    """Wrap a kernel's result, with no copy while int32 can index it."""
    values, indices, indptr = arrays
    matrix = sparse.csr_array((len(indptr) - 1, n_columns), dtype=values.dtype)
    if max(len(values), *matrix.shape) <= MAX_INT32:
        indices, indptr = indices.view(np.int32), indptr.astype(np.int32)
    else:
        indices = indices.astype(np.int64)
    matrix.data, matrix.indices, matrix.indptr = values, indices, indptr
    matrix.has_canonical_format = True
    return matrix


def borrow(matrix: sparse.csr_array) -> Borrowed:
    """The arrays of a matrix with sorted columns, as the kernels take them."""
    # Arrays that came over a network may not be aligned.
    values, indices = (
        np.require(part, requirements=["C", "A"]) for part in (matrix.data, matrix.indices)
    )
    indices = indices.view(np.uint32) if indices.itemsize == 4 else indices.astype(np.uint32)
    return values, indices, matrix.indptr.astype(np.int64), matrix.shape[1]


def check_finite(matrix: sparse.csr_array | np.ndarray, name: str) -> None:
    """Refuse a result of ``as_csr`` or ``as_dense`` that holds NaN or infinity."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if values.size == 0 or (np.isfinite(values.min()) and np.isfinite(values.max())):
        return
    first = int(np.argmin(np.isfinite(values)))
    if isinstance(matrix, np.ndarray):
        position = np.unravel_index(first, matrix.shape)
    else:
        position = np.searchsorted(matrix.indptr, first, "right") - 1, matrix.indices[first]
    raise InputError(
        f"{name}[{', '.join(map(str, position))}] is {values.flat[first]}; "
        "replace NaN and infinity with finite numbers"
    )


def _packed(array: np.ndarray, dtype: DTypeLike | None) -> np.ndarray:
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


def _compressed(matrix: Any, name: str, dtype: DTypeLike | None) -> sparse.csr_array:
    """Convert with SciPy, whose conversions trust their input, after its own checks."""
    if isinstance(matrix, np.ndarray):
        return sparse.csr_array(matrix)
    try:
        if matrix.format == "coo":
            # Cast first: repeated entries of a bool or int8 matrix must add up as numbers.
            entries = matrix.data.astype(dtype, copy=False), (matrix.row, matrix.col)
            return sparse.coo_array(entries, shape=matrix.shape).tocsr()
        matrix = matrix.copy()
        if matrix.format == "bsr":
            matrix.check_format(full_check=True)
        return matrix.tocsr()
    except ValueError as error:
        raise InputError(f"{name} is a malformed sparse matrix: {error}") from error
