"""Random sparse matrices, and their products one row at a time."""

import itertools

import numpy as np
from scipy import sparse


def random_csr(rng, lengths, n_cols, *, dtype=np.float32, index=np.int32, ordered=True):
    """A matrix with rows of the given lengths. Columns may repeat, and favour the low numbers."""
    matrix = sparse.csr_array((len(lengths), n_cols), dtype=dtype)
    matrix.indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(index)
    nnz = matrix.indptr[-1]
    columns = (n_cols * rng.random(nnz) ** 2).astype(index)
    if ordered:
        columns = columns[np.lexsort((columns, np.repeat(np.arange(len(lengths)), lengths)))]
    matrix.indices, matrix.data = columns, rng.standard_normal(nnz).astype(dtype)
    return matrix


def product(A, B):
    """``A @ B`` in float64, with the usual bound on a dot product's rounding error in B's type."""
    exact, bound = np.zeros((2, A.shape[0], B.shape[1]))
    for row, (start, end) in enumerate(itertools.pairwise(A.indptr)):
        terms = A.data[start:end, None].astype(np.float64) * B[A.indices[start:end]]
        exact[row] = terms.sum(axis=0)
        bound[row] = (end - start + 1) * np.finfo(B.dtype).eps * np.abs(terms).sum(axis=0)
    return exact, bound
