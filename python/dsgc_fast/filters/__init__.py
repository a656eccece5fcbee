"""Graph filters: lazy square matrices that serve as G or as F in ``Z = G X F``."""

from .filter import Filter
from .walks import random_walk

__all__ = ["Filter", "random_walk"]
