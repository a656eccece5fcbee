"""The vectors that the neighbour searches are measured on."""

import numpy as np

from dsgc_fast.io.vectors import read_vectors

from .data import DATA

GLOVE = DATA / "glove.6B.50d.100k.txt.gz"


def glove() -> np.ndarray:
    """The first 100,000 GloVe 6B vectors of 50 dimensions (Pennington, Socher and Manning)."""
    return read_vectors(GLOVE)[1]


def clustered(n: int, dim: int = 128, clusters: int = 1000, seed: int = 0) -> np.ndarray:
    """Round Gaussian clusters of unit variance around standard normal centres, in random order.

    With the same seed, a smaller ``n`` gives the first rows of a larger one.
    """
    layout, choice, noise = np.random.default_rng(seed).spawn(3)
    centres = layout.standard_normal((clusters, dim), dtype=np.float32)
    labels = choice.integers(clusters, size=n)
    rows = noise.standard_normal((n, dim), dtype=np.float32)
    for start in range(0, n, 10_000):
        rows[start : start + 10_000] += centres[labels[start : start + 10_000]]
    return rows
