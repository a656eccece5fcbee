"""The matrices and the contestants of the sparse product benchmarks."""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

import dsgc_fast as dsgc
from benches.data import load_graph
from dsgc_fast.sparse import Prepared, _aligned_empty

# Read when torch and sparse_dot_mkl load: huge pages for torch's results, as NumPy gives to its
# own, and the place where pip puts MKL.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
for library in Path(sys.prefix, "lib").glob("libmkl_rt.so*"):
    os.environ.setdefault("MKL_RT", str(library))

Call = Callable[[], object]


@cache
def newsgroups() -> dict[str, sparse.csr_array]:
    """X, F and one step of G for 20 Newsgroups, with the paper's 11,697 words."""
    graph = load_graph("20ng")
    features = dsgc.TextFeatures.paper(max_features=11_697)
    X = features.fit_transform(graph.texts)
    F = dsgc.ppmi_graph(graph.texts, vocabulary=features.vocabulary_).adjacency
    G = graph.adjacency + sparse.eye_array(X.shape[0], dtype=np.float32)
    return {"X": X, "F": F, "G": G}


def power_law(n: int, nnz: int) -> sparse.csr_array:
    """Uniform rows, and the column ⌊n u³⌋ for a uniform u."""
    rng = np.random.default_rng(0)
    ends = rng.integers(n, size=nnz, dtype=np.int32), (n * rng.random(nnz) ** 3).astype(np.int32)
    return sparse.coo_array((rng.random(nnz, np.float32), ends), shape=(n, n)).tocsr()


@cache
def matrix(name: str) -> sparse.sparray:
    match name:
        case "random":
            return power_law(10**6, 16 * 10**6)
        case "skewed":  # a fifth of the entries are in a hundredth of the rows
            return power_law(10**5, 4 * 10**6).T.tocsr()
        case "small":
            return power_law(200, 2000)
        case "X.T":
            return matrix("X").T
        case "X.T as CSR":
            return matrix("X").T.tocsr()
    return newsgroups()[name]


def operand(A: sparse.sparray, width: int) -> np.ndarray:
    """B starts on a cache line, which every peer needs to be at its best."""
    B = _aligned_empty((A.shape[1], width), np.dtype(np.float32))
    return np.random.default_rng(1).random(dtype=np.float32, out=B)


def contestant(name: str, A: sparse.sparray, B: np.ndarray) -> Call:
    """The product by one library, with its operands already in that library's own types."""
    match name:
        case "dsgc":
            return lambda: dsgc.spmm(A, B)
        case "dsgc prepared":
            prepared = Prepared(A)
            return lambda: prepared.matmul(B)
        case "dsgc 1 thread":
            return lambda: dsgc.spmm(A, B, n_threads=1)
        case "scipy":
            return lambda: A @ B
        case "mkl":
            from sparse_dot_mkl import dot_product_mkl

            return lambda: dot_product_mkl(A, B)
        case "graphblas":
            import graphblas as gb

            left, right = gb.io.from_scipy_sparse(A), gb.Matrix.from_dense(B)
            return lambda: left.mxm(right).new()
    import torch

    build = torch.sparse_csr_tensor if A.format == "csr" else torch.sparse_csc_tensor
    arrays = map(torch.from_numpy, (A.indptr, A.indices, A.data))
    left, right = build(*arrays, A.shape, check_invariants=True), torch.from_numpy(B)
    if name == "torch sum":
        # This path reads only CSR; converting what is CSR already costs nothing.
        return lambda: torch.sparse.mm(left.to_sparse_csr(), right, "sum")
    return lambda: left @ right
