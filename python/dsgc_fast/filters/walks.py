"""Filters that average each row with its neighbours a fixed number of times."""

from typing import Any

from ..sparse import Prepared
from .adjacency import normalize, read_adjacency
from .filter import Filter
from .steps import Product


def random_walk(adjacency: Any, *, order: int = 2, self_loops: bool = True) -> Filter:
    """``(D⁻¹A)^order``: the mean over walks of ``order`` steps. This is the paper's G (Eq. 13).

    A is ``adjacency`` as given, with its diagonal set to 1 unless ``self_loops=False``, and D holds
    its row sums. A row with no weight passes its signal through unchanged.
    """
    matrix = read_adjacency(adjacency, self_loops=self_loops)
    return Filter(Product(Prepared(normalize(matrix, symmetric=False)))) ** order
