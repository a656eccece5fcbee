"""SciPy matrices from and for the counting kernels, which index columns with uint32."""

import numpy as np
from scipy.sparse import csr_array

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
Borrowed = tuple[np.ndarray, np.ndarray, np.ndarray, int]

# Past this many entries or columns, SciPy needs 64-bit indices.
MAX_INT32 = 2**31 - 1


def to_csr(arrays: Arrays, n_columns: int) -> csr_array:
    """Wrap a kernel's result, with no copy while int32 can index it."""
    values, indices, indptr = arrays
    matrix = csr_array((len(indptr) - 1, n_columns), dtype=values.dtype)
    if max(len(values), *matrix.shape) <= MAX_INT32:
        indices, indptr = indices.view(np.int32), indptr.astype(np.int32)
    else:
        indices = indices.astype(np.int64)
    matrix.data, matrix.indices, matrix.indptr = values, indices, indptr
    matrix.has_canonical_format = True
    return matrix


def borrow(matrix: csr_array) -> Borrowed:
    """The arrays of a matrix with sorted columns, as the kernels take them."""
    # Arrays that came over a network may not be aligned.
    values, indices = (
        np.require(part, requirements=["C", "A"]) for part in (matrix.data, matrix.indices)
    )
    indices = indices.view(np.uint32) if indices.itemsize == 4 else indices.astype(np.uint32)
    return values, indices, matrix.indptr.astype(np.int64), matrix.shape[1]
