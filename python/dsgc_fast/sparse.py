"""Sparse times dense products, and the other Rust kernels on one sparse matrix."""

import math
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, issparse

from ._native import sparse as native
from .errors import InputError, InputTypeError
from .validation.matrices import as_csr, as_dense, csr_parts, float_dtype, stored_parts

_CACHE_LINE = 64
_ALIGN_FROM = 1 << 16
_COLUMNS_TO_TILE = 128
"""Tiling a matrix costs about what it saves on this many columns of products."""
_COLUMNS_TO_TRANSPOSE = 128
"""Past this width, a CSC matrix is faster to convert than to read in place."""


def spmm(A: Any, B: Any, *, n_threads: int | None = None) -> np.ndarray:
    """The product ``A @ B`` of a sparse matrix and a dense one: C[i, :] = Σⱼ A[i, j] B[j, :].

    Parameters
    ----------
    A
        A SciPy sparse array or matrix of shape (m, n). CSR is read in place, and so is CSC, such
        as the transpose of CSR, unless ``B`` is wide. Other formats are converted on each call.
    B
        An array of shape (n, k) or (n,). One in C order is read in place.
    n_threads
        The number of workers; by default every usable core. It does not change the result.

    Returns
    -------
    numpy.ndarray
        Of shape (m, k) or (m,); float32 if that holds the values of both inputs, else float64.
        Unlike SciPy's product, it is floats for integers, and counts for booleans. NaN and
        infinity reach the cells that read them.

    Raises
    ------
    InputError
        If ``A`` is malformed, as with a column out of range. Its indices may be in any order,
        and may repeat.

    Examples
    --------
    >>> spmm(csr_array([[0.0, 2.0], [1.0, 1.0]]), [1.0, 10.0])
    array([20., 11.])
    """
    if not issparse(A):
        raise InputTypeError(
            f"A must be a SciPy sparse array or matrix; got {type(A).__name__}, "
            "so wrap it in scipy.sparse.csr_array"
        )
    return _multiply(A, None, as_dense(B, "B"), n_threads)


class Prepared:
    """A sparse matrix that is converted and checked once, to be applied many times.

    Once it has been used enough, a matrix that is dense enough also keeps a tiled copy, of 5 bytes
    an entry in float32, which gives the same bytes sooner.

    It shares memory with ``A`` where it can, so ``A`` must not change afterwards.
    ``symmetric=True`` is the caller's promise that ``A`` equals its transpose, which makes ``.T``
    free.
    """

    def __init__(self, A: Any, *, symmetric: bool = False, n_threads: int | None = None) -> None:
        self.matrix = as_csr(A, "A", n_threads=n_threads)
        if symmetric and self.shape[0] != self.shape[1]:
            raise InputError(f"a symmetric matrix must be square; got shape {self.shape}")
        self.symmetric = symmetric
        self._transpose: Prepared | None = None
        self._layout: native.Layout | None = None
        self._columns_done = 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    @property
    def T(self) -> "Prepared":
        return self.transpose()

    def transpose(self, *, n_threads: int | None = None) -> "Prepared":
        """The transpose, built on first use and kept."""
        if self.symmetric:
            return self
        if self._transpose is None:
            # It keeps no link back, since a cycle would hold both until a garbage collection.
            self._transpose = Prepared(self.matrix.T, n_threads=n_threads)
        return self._transpose

    def matmul(self, B: Any, *, n_threads: int | None = None) -> np.ndarray:
        """``A @ B``, as `spmm` gives it."""
        B = as_dense(B, "B")
        before = self._columns_done
        if B.itemsize <= self.dtype.itemsize and B.ndim == 2:
            self._columns_done += B.shape[1]
        if before < _COLUMNS_TO_TILE <= self._columns_done:
            self._layout = native.tile(csr_parts(self.matrix, "A"), n_threads)
        return _multiply(self.matrix, self._layout, B, n_threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Prepared, (self.matrix,), {"symmetric": self.symmetric}


def row_sums(A: Any, *, n_threads: int | None = None) -> np.ndarray:
    """The sum of each row of a sparse matrix, in float64."""
    parts = csr_parts(A, "A", n_threads=n_threads)
    sums = np.empty(parts.shape[0])
    native.row_sums(parts, sums, n_threads)
    return sums


def inverse_power(degrees: np.ndarray, exponent: float) -> np.ndarray:
    """``degrees ** -exponent``, with 0 for a degree of 0."""
    return np.power(degrees, -exponent, out=np.zeros(len(degrees)), where=degrees > 0)


def scale(A: Any, left: Any, right: Any, *, n_threads: int | None = None) -> csr_array:
    """diag(left) A diag(right), sharing the index arrays of ``A``. ``None`` is the identity.

    Each entry is worked out in float64 and rounded once, and equal diagonals keep a symmetric
    matrix exactly symmetric.
    """
    matrix = as_csr(A, "A", n_threads=n_threads)
    left = None if left is None else as_dense(left, "left", np.float64)
    right = None if right is None else as_dense(right, "right", np.float64)
    data = np.empty_like(matrix.data)
    native.scale(csr_parts(matrix, "A"), left, right, data, n_threads)
    matrix.data = data
    return matrix


def _multiply(
    A: Any, layout: native.Layout | None, B: np.ndarray, n_threads: int | None
) -> np.ndarray:
    dtype = np.promote_types(float_dtype(A.dtype, "A"), B.dtype)
    parts, transposed = stored_parts(A, "A", dtype)
    if len(B) != A.shape[1]:
        raise InputError(
            f"B must have a row for each column of A; A is {A.shape} and B is {B.shape}"
        )
    out = _aligned_empty((A.shape[0], *B.shape[1:]), dtype)
    if transposed and B.size > _COLUMNS_TO_TRANSPOSE * len(B):
        parts, transposed = parts.transpose(n_threads), False
    native.spmm(parts, transposed, layout, B.astype(dtype, copy=False), out, n_threads)
    return out


def _aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """NumPy aligns to 16 bytes; a product that starts on a cache line is faster to use again."""
    size = math.prod(shape)
    if size < _ALIGN_FROM:
        return np.empty(shape, dtype)
    buffer = np.empty(size + _CACHE_LINE // dtype.itemsize, dtype)
    start = -buffer.ctypes.data % _CACHE_LINE // dtype.itemsize
    return buffer[start : start + size].reshape(shape)


def check_weights(matrix: csr_array | coo_array, name: str) -> None:
    """Refuse a negative, NaN or infinite weight, and name the first."""
    if matrix.data.min(initial=0) >= 0 and matrix.data.max(initial=0) < np.inf:
        return
    entries = matrix.tocoo()
    at = np.argmax(~np.isfinite(entries.data) | (entries.data < 0))
    raise InputError(
        f"{name}[{entries.row[at]}, {entries.col[at]}] is {entries.data[at]:g}; weights must be "
        "finite and not negative, so replace or remove that edge"
    )


def without_diagonal(matrix: csr_array) -> csr_array:
    """``matrix`` with zeros on its diagonal."""
    return add_diagonal(matrix, -matrix.diagonal())


def add_diagonal(matrix: csr_array, values: np.ndarray) -> csr_array:
    """``matrix + diag(values)``, or ``matrix`` itself if the values are all zero."""
    if not values.any():
        return matrix
    return matrix + diags_array(values.astype(matrix.dtype), format="csr")
