"""Seeded graphs, and the dense formulas that the lazy filters must equal."""

import numpy as np
from scipy import sparse


def random_graph(n, seed, *, density=0.2, directed=False, isolated=2):
    """Weighted, with some self-loops, and with no edge at the first ``isolated`` nodes."""
    rng = np.random.default_rng(seed)
    A = rng.uniform(0.2, 3, (n, n)) * (rng.random((n, n)) < density)
    A[:isolated] = A[:, :isolated] = 0
    return sparse.csr_array(A if directed else np.triu(A) + np.triu(A, 1).T)


def with_loops(A, self_loops):
    A = A.toarray()
    if self_loops:
        np.fill_diagonal(A, 1)
    return A


def walk(A):
    degrees = A.sum(1)
    return A / np.where(degrees > 0, degrees, 1)[:, None] + np.diag(degrees == 0)


def symmetric(A):
    degrees = A.sum(1)
    scale = np.where(degrees > 0, degrees, 1) ** -0.5
    return scale[:, None] * A * scale + np.diag(degrees == 0)
