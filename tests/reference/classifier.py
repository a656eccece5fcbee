"""Small collections with planted classes."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

WORDS = np.array(["".join(parts) for parts in product("bdgkpt", "aeiou", "lmnrs", "xz")])
NAMES = np.array(["art", "law", "sea"])


class Planted(NamedTuple):
    texts: list[str]
    truth: np.ndarray
    y: np.ndarray
    """``truth``, with None in all but the first few rows of each class."""
    adjacency: sparse.csr_array

    def accuracy(self, predicted):
        return (predicted == self.truth)[self.y != self.truth].mean()


def planted(n=300, *, labels=5, length=20, on_topic=0.35, same_class=0.9, degree=3, seed=0):
    """Row i has class i % 3, and each class has its own third of ``WORDS``.

    A word is from the class's third with probability ``on_topic``, and otherwise any word. A link
    is within the class with probability ``same_class``, and otherwise to any document.
    """
    rng = np.random.default_rng(seed)
    codes = np.arange(n) % 3
    own = codes[:, None] * 100 + rng.integers(100, size=(n, length))
    words = np.where(rng.random((n, length)) < on_topic, own, rng.integers(300, size=(n, length)))
    sources = np.repeat(np.arange(n), degree)
    shift = np.where(rng.random(len(sources)) < same_class, 0, rng.integers(3, size=len(sources)))
    targets = (sources + 3 * rng.integers(1, n // 3, size=len(sources)) + shift) % n
    links = sparse.csr_array((np.ones(len(sources), np.float32), (sources, targets)), shape=(n, n))
    y = np.where(np.arange(n) < 3 * labels, NAMES[codes].astype(object), None)
    adjacency = ((links + links.T) > 0).astype(np.float32)
    return Planted([" ".join(row) for row in WORDS[words]], NAMES[codes], y, adjacency)
