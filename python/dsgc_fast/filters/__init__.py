"""Graph filters: lazy square matrices that serve as G or as F in ``Z = G X F``."""

from .adjacency import laplacian
from .operator import Filter
from .polynomials import chebyshev, polynomial
from .solves import autoregressive, doubly_stochastic
from .walks import laplacian_smoothing, lazy_walk, random_walk, symmetric

__all__ = [
    "Filter",
    "autoregressive",
    "chebyshev",
    "doubly_stochastic",
    "laplacian",
    "laplacian_smoothing",
    "lazy_walk",
    "polynomial",
    "random_walk",
    "symmetric",
]
