"""An adjacency matrix as filters read it: checked, normalised, or as a Laplacian."""

from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..sparse import add_diagonal, check_weights, inverse_power, row_sums, scale, without_diagonal
from ..validation.matrices import as_csr
from ..validation.options import check_choice, check_flag

KINDS = ("combinatorial", "symmetric", "random_walk")


def laplacian(
    adjacency: Any, *, kind: str = "combinatorial", self_loops: bool = True
) -> sparse.csr_array:
    """A graph Laplacian, as a sparse matrix. A row with no weight gives a row of zeros.

    Parameters
    ----------
    adjacency : square matrix
        A, with finite weights that are not negative. D holds its row sums.
    kind : {"combinatorial", "symmetric", "random_walk"}
        ``D − A``, ``I − D^-½ A D^-½`` or ``I − D⁻¹A``.
    self_loops : bool
        Set A's diagonal to 1 first, as GCN does. It makes no difference to ``D − A``.

    Examples
    --------
    >>> laplacian([[0, 2], [2, 0]]).toarray()
    array([[ 2., -2.],
           [-2.,  2.]])
    """
    check_choice("kind", kind, KINDS)
    return laplacian_of(read_adjacency(adjacency, self_loops=self_loops), kind)


def read_adjacency(
    adjacency: Any, *, self_loops: bool, name: str = "adjacency"
) -> sparse.csr_array:
    """``adjacency`` as a checked CSR matrix, with its diagonal set to 1 if ``self_loops``."""
    check_flag("self_loops", self_loops)
    matrix = as_csr(adjacency, name)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} must be a square matrix; got shape {matrix.shape}. "
            "For an edge_index, build scipy.sparse.csr_array((weights, edge_index), shape=(n, n))"
        )
    check_weights(matrix, name)
    if not self_loops:
        return matrix
    return add_diagonal(without_diagonal(matrix), np.ones(matrix.shape[0]))


def is_undirected(matrix: sparse.csr_array) -> bool:
    """Whether each weight equals its mirror image, apart from rounding."""
    mirror = as_csr(matrix.T, "adjacency")
    excess = abs(matrix - mirror) - (matrix + mirror) * (8 * np.finfo(matrix.dtype).eps)
    return bool(excess.data.max(initial=0) <= 0)


def require_undirected(matrix: sparse.csr_array, name: str, purpose: str) -> None:
    """Refuse a directed graph, for a ``purpose`` that has no meaning on one."""
    if not is_undirected(matrix):
        raise InputError(
            f"{name} is not symmetric, and {purpose} needs an undirected graph; pass A.maximum(A.T)"
        )


def weighted_degrees(matrix: sparse.csr_array) -> np.ndarray:
    """The row sums, in float64."""
    degrees = row_sums(matrix)
    if degrees.max(initial=0) > np.finfo(matrix.dtype).max:
        raise InputError(
            f"a row of the graph sums to more than {matrix.dtype} holds; scale it down"
        )
    return degrees


def normalize(matrix: sparse.csr_array, *, symmetric: bool) -> sparse.csr_array:
    """``D^-½ A D^-½`` or ``D⁻¹ A``, with a 1 on the diagonal of each row that has no weight."""
    degrees = weighted_degrees(matrix)
    left = inverse_power(degrees, 0.5 if symmetric else 1.0)
    right = left if symmetric else None
    return add_diagonal(scale(matrix, left, right), degrees == 0)


def laplacian_of(matrix: sparse.csr_array, kind: str) -> sparse.csr_array:
    """The Laplacian of a result of ``read_adjacency``."""
    if check_choice("laplacian", kind, KINDS) == "combinatorial":
        edges = without_diagonal(matrix)
        return add_diagonal(-edges, weighted_degrees(edges))
    return shifted(normalize(matrix, symmetric=kind == "symmetric"), -1.0, 1.0)


def shifted(matrix: sparse.csr_array, factor: float, offset: float) -> sparse.csr_array:
    """``factor * matrix + offset * I``."""
    return add_diagonal(matrix * factor, np.full(matrix.shape[0], offset))
