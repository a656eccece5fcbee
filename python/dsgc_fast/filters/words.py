"""The attribute filter of a word graph."""

import numpy as np
from scipy import sparse

from ..sparse import Prepared, row_sums
from .adjacency import inverse_power
from .filter import Filter
from .steps import Product, Scaled, Series


def word_filter(adjacency: sparse.csr_array, *, lazy: bool) -> Filter:
    """``S = D^-½ A D^-½`` (Eq. 15), or ``(I + S) / 2`` if ``lazy`` (Eq. 16).

    ``adjacency`` is trusted to be symmetric with finite, non-negative weights, and is not copied.
    A word with no edge keeps its own column.
    """
    product = Product(Prepared(adjacency, symmetric=True))
    step = Scaled(product, inverse_power(row_sums(product.matrix), 0.5).astype(product.dtype))
    return Filter(Series(step, np.array([0.5, 0.5])) if lazy else step)
