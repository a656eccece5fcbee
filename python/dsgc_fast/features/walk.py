"""``Walk``: how G is built from a graph, as a value that can be saved.

With P the random walk on the graph with self-loops, a walk gives the filter from each depth to the
next. ``None`` is the identity.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from ..errors import InputTypeError
from ..filters import Filter, polynomial, random_walk

Steps: TypeAlias = list[Filter | None]
FilterBuilder: TypeAlias = Callable[[sparse.csr_array], Filter]


@dataclass(frozen=True)
class Powers:
    """One depth for each of ``orders``: P^a, then P^(a + b), and so on."""

    orders: tuple[int, ...]

    @property
    def n_depths(self) -> int:
        return len(self.orders)

    def steps(self, graph: sparse.csr_array) -> Steps:
        if not (graph.nnz and any(self.orders)):
            return [None] * self.n_depths
        step = random_walk(graph, order=1)
        return [step**order if order else None for order in self.orders]


@dataclass(frozen=True, eq=False)
class Polynomial:
    """One depth: Σ coefficients[k] P^k."""

    coefficients: np.ndarray
    n_depths = 1

    def steps(self, graph: sparse.csr_array) -> Steps:
        return [polynomial(random_walk(graph, order=1), self.coefficients) if graph.nnz else None]


@dataclass(frozen=True)
class Custom:
    """One depth, from the user's function."""

    build: FilterBuilder
    n_depths = 1

    def steps(self, graph: sparse.csr_array) -> Steps:
        G = self.build(graph.copy())
        if not isinstance(G, Filter) or G.shape != graph.shape:
            raise InputTypeError(
                f"the node_filter function must return a Filter of shape {graph.shape}, "
                f"such as dsgc_fast.filters.random_walk(A); got {G!r}"
            )
        return [G]


Walk: TypeAlias = Powers | Polynomial | Custom

STILL = Powers((0,))
PAPER_WALK = Powers((2,))


def node_filter(walk: Walk, graph: sparse.csr_array) -> Filter | None:
    """G, for a walk of one depth."""
    (G,) = walk.steps(graph)
    return G
