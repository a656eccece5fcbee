"""The three graph Laplacians."""

from typing import Any

import numpy as np
from scipy import sparse

from ..sparse import add_diagonal, without_diagonal
from ..validation.options import check_choice
from .adjacency import normalize, read_adjacency, weighted_degrees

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


def laplacian_of(matrix: sparse.csr_array, kind: str) -> sparse.csr_array:
    """The Laplacian of a result of ``read_adjacency``."""
    if check_choice("laplacian", kind, KINDS) == "combinatorial":
        edges = without_diagonal(matrix)
        return add_diagonal(-edges, weighted_degrees(edges))
    return shifted(normalize(matrix, symmetric=kind == "symmetric"), -1.0, 1.0)


def shifted(matrix: sparse.csr_array, factor: float, offset: float) -> sparse.csr_array:
    """``factor * matrix + offset * I``."""
    return add_diagonal(matrix * factor, np.full(matrix.shape[0], offset))
