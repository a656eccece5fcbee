"""The localised 2-D convolution, with a kernel Θ of any rank."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..filters import Filter
from ..filters.adjacency import laplacian_of, read_adjacency
from ..filters.operator import as_step
from ..filters.polynomials import read_coefficients
from ..filters.steps import Engine, Step
from .separable import Convolution, axis_step, lazy_result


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
        return axis_step(graph, name, signal, axis=axis)

    left, right = along(0, node_graph, "node_graph"), along(1, attribute_graph, "attribute_graph")
    return lazy_result(Localized(left, signal, right, kernel), X, n_threads)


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
