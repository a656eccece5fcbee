"""The 2-D graph Fourier transform, and convolution in its frequencies. Both are dense."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ..errors import InputError
from ..filters.adjacency import laplacian_of, read_adjacency, require_undirected
from ..filters.operator import Operator, as_step
from ..filters.polynomials import gains
from ..validation.options import check_choice, check_int

MAX_SIZE = 5_000


class FourierBasis:
    """The eigenvectors U and V of two graphs' Laplacians, in which ``X = U S Vᵀ`` (Eq. 2).

    Parameters
    ----------
    node_graph, attribute_graph : symmetric matrix
        The adjacency matrices, of sizes n and m.
    laplacian : {"combinatorial", "symmetric"}
        As in :func:`dsgc_fast.filters.laplacian`, with ``self_loops``.
    max_size : int
        The largest n or m to accept. The time grows with its cube, and the memory with its square.

    Attributes
    ----------
    node_frequencies, attribute_frequencies
        The eigenvalues λ and μ, rising.
    node_vectors, attribute_vectors
        U and V in float64, with a column for each eigenvalue.
    """

    def __init__(
        self,
        node_graph: Any,
        attribute_graph: Any,
        *,
        laplacian: str = "combinatorial",
        self_loops: bool = True,
        max_size: int = MAX_SIZE,
    ) -> None:
        check_choice("laplacian", laplacian, ("combinatorial", "symmetric"))
        check_int("max_size", max_size)
        nodes = _read(node_graph, "node_graph", self_loops, max_size)
        attributes = _read(attribute_graph, "attribute_graph", self_loops, max_size)
        self.node_frequencies, self.node_vectors = _decompose(nodes, laplacian)
        self.attribute_frequencies, self.attribute_vectors = _decompose(attributes, laplacian)

    def transform(self, X: Any) -> np.ndarray:
        """The spectrum ``S = Uᵀ X V``."""
        return self.node_vectors.T @ (self._signal(X, "X") @ self.attribute_vectors)

    def inverse_transform(self, S: Any) -> np.ndarray:
        """The signal ``X = U S Vᵀ``."""
        return self.node_vectors @ (self._signal(S, "S") @ self.attribute_vectors.T)

    def convolve(self, X: Any, response: Callable[[np.ndarray, np.ndarray], Any]) -> np.ndarray:
        """``U (S ∘ P) Vᵀ``, as in :func:`spectral_convolve`."""
        P = gains(response, self.node_frequencies[:, None], self.attribute_frequencies[None, :])
        return self.inverse_transform(self.transform(X) * P)

    def _signal(self, matrix: Any, name: str) -> Operator:
        step = as_step(matrix, name)
        shape = len(self.node_frequencies), len(self.attribute_frequencies)
        if step.shape != shape:
            raise InputError(
                f"{name} has shape {step.shape}, but the graphs need {shape}: "
                "a row for each node and a column for each attribute"
            )
        return Operator(step)


def spectral_convolve(
    X: Any,
    response: Callable[[np.ndarray, np.ndarray], Any],
    *,
    node_graph: Any,
    attribute_graph: Any,
    laplacian: str = "combinatorial",
    self_loops: bool = True,
    max_size: int = MAX_SIZE,
) -> np.ndarray:
    """The dense ``Z = U (S ∘ P) Vᵀ`` (Eq. 3), for X's spectrum S and ``P[i, j] = p(λᵢ, μⱼ)``.

    ``response`` is p. It gets λ as a column and μ as a row, so ``lambda a, b: np.exp(-a * b)``
    works. The other parameters are those of :class:`FourierBasis`, which can be kept and reused.
    """
    basis = FourierBasis(
        node_graph, attribute_graph, laplacian=laplacian, self_loops=self_loops, max_size=max_size
    )
    return basis.convolve(X, response)


def _read(graph: Any, name: str, self_loops: bool, max_size: int) -> sparse.csr_array:
    matrix = read_adjacency(graph, self_loops=self_loops, name=name)
    size = matrix.shape[0]
    if size > max_size:
        raise InputError(
            f"{name} has {size:,} vertices, over max_size={max_size:,}, and its dense eigenvectors "
            f"take {size**2 * 8 / 1e9:.2g} GB; use localized_convolve or filters.chebyshev, "
            "which are lazy, or raise max_size"
        )
    require_undirected(matrix, name, "a Fourier basis")
    return matrix.astype(np.float64)


def _decompose(matrix: sparse.csr_array, kind: str) -> tuple[np.ndarray, np.ndarray]:
    L = laplacian_of(matrix, kind).toarray()
    values, vectors = linalg.eigh(L, overwrite_a=True, driver="evd")
    # Rounding leaves some zero eigenvalues just negative, where a square root would fail.
    return np.maximum(values, 0), vectors
