"""Two-dimensional graph convolution: separable (Eq. 5), localised (Eq. 4) and spectral (Eq. 3)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from .errors import InputError
from .filters.adjacency import laplacian_of, read_adjacency, require_undirected
from .filters.operator import Filter, Operator, as_step
from .filters.polynomials import gains, read_coefficients
from .filters.steps import Chain, Engine, Step
from .validation.options import check_choice, check_int

__all__ = ["Convolution", "FourierBasis", "convolve", "localized_convolve", "spectral_convolve"]

MAX_SIZE = 5_000


class Convolution(Operator):
    """A convolved signal Z, as a ``LinearOperator``.

    ``Z @ W`` and ``Z.T @ H`` are a few sparse products. ``Z[rows]`` forms some rows, and
    ``Z.toarray(out=None)`` forms all of them.
    """


def convolve(
    X: Any,
    *,
    node_filter: Any = None,
    attribute_filter: Any = None,
    n_threads: int | None = None,
) -> Convolution:
    """Smooth ``X`` along both axes, ``Z = G X F`` (Eq. 5), without forming Z.

    Parameters
    ----------
    X : sparse or dense matrix of shape (n, m), or another Z
        One row for each node and one column for each attribute. It is not copied.
    node_filter, attribute_filter : Filter, square matrix or None
        G, of size n, and F, of size m. ``None`` leaves that axis as it is.
    """
    signal = as_step(X, "X")
    factors = [signal]
    if node_filter is not None:
        factors.insert(0, _axis_step(node_filter, "node_filter", signal, axis=0))
    if attribute_filter is not None:
        factors.append(_axis_step(attribute_filter, "attribute_filter", signal, axis=1))
    return _lazy_result(Chain.flat(*factors), X, n_threads)


def _lazy_result(step: Step, X: Any, n_threads: int | None) -> Convolution:
    """``step`` as a Z, on the device of ``X`` if that is a Z too."""
    if n_threads is not None:
        check_int("n_threads", n_threads)
    Z = Convolution(step, n_threads=n_threads)
    return Z.to(X.device) if isinstance(X, Operator) else Z


def _axis_step(matrix: Any, name: str, signal: Step, *, axis: int) -> Step:
    """The step for a square ``matrix`` that acts along one axis of ``signal``."""
    step, size = as_step(matrix, name), signal.shape[axis]
    if step.shape != (size, size):
        raise InputError(
            f"{name} has shape {step.shape}, but X has {size} {('rows', 'columns')[axis]}; "
            f"build it from a graph of X's {('nodes', 'attributes')[axis]}, in the same order"
        )
    return step


def localized_convolve(
    X: Any,
    kernel: Any,
    *,
    node_graph: Any,
    attribute_graph: Any,
    laplacian: str = "combinatorial",
    self_loops: bool = True,
    n_threads: int | None = None,
) -> Convolution:
    """``Z = Σ Θ[i, j] Lₗ^i X Lᵣ^j`` (Eq. 4), lazy like the result of :func:`convolve`.

    Parameters
    ----------
    X : sparse or dense matrix of shape (n, m), or another Z
    kernel : matrix of shape (k₁ + 1, k₂ + 1)
        Θ. An entry of Z depends on the nodes within k₁ hops and the attributes within k₂. A product
        takes k₁ + k₂ steps on the graphs, and k₁ + 1 products with X.
    node_graph, attribute_graph : square matrix, or Filter
        The adjacency matrices, of sizes n and m. A filter stands for that axis's L itself.
    laplacian, self_loops
        Both graphs' L, as in :func:`dsgc_fast.filters.laplacian`.
    """
    kernel = read_coefficients(kernel, "kernel", ndim=2)
    signal = as_step(X, "X")

    def along(axis: int, graph: Any, name: str) -> Step:
        if not isinstance(graph, Filter):
            graph = laplacian_of(read_adjacency(graph, self_loops=self_loops, name=name), laplacian)
        return _axis_step(graph, name, signal, axis=axis)

    left, right = along(0, node_graph, "node_graph"), along(1, attribute_graph, "attribute_graph")
    return _lazy_result(Localized(left, signal, right, kernel), X, n_threads)


@dataclass(frozen=True, eq=False)
class Localized(Step):
    """``Σ kernel[i, j] left^i middle right^j``, by Horner's rule in ``left``."""

    left: Step
    middle: Step
    right: Step
    kernel: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.middle.shape

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(self.left.dtype, self.middle.dtype, self.right.dtype)

    @property
    def work(self) -> int:
        rows, columns = self.kernel.shape
        graphs = (rows - 1) * self.left.work + (columns - 1) * self.right.work
        return graphs + rows * self.middle.work

    @property
    def T(self) -> "Localized":
        return Localized(self.right.T, self.middle.T, self.left.T, self.kernel.T)

    def apply(self, signal: Any, engine: Engine) -> Any:
        powers = [engine.dense(signal)]
        while len(powers) < self.kernel.shape[1]:
            powers.append(self.right.apply(powers[-1], engine))
        result = None
        for row in reversed(self.kernel.tolist()):
            mixed = sum(weight * power for weight, power in zip(row, powers, strict=True))
            term = self.middle.apply(mixed, engine)
            result = term if result is None else term + self.left.apply(result, engine)
        return result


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
        nodes = _read_small_graph(node_graph, "node_graph", self_loops, max_size)
        attributes = _read_small_graph(attribute_graph, "attribute_graph", self_loops, max_size)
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


def _read_small_graph(graph: Any, name: str, self_loops: bool, max_size: int) -> sparse.csr_array:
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
