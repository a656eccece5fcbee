"""Graph filters: lazy square matrices that serve as G or as F in ``Z = G X F``."""

from .filter import Filter
from .laplacians import laplacian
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
