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


def laplacian(A, kind):
    if kind == "combinatorial":
        return np.diag(A.sum(1)) - A
    return np.eye(len(A)) - (symmetric if kind == "symmetric" else walk)(A)


def polynomial(M, coefficients):
    return sum(c * np.linalg.matrix_power(M, k) for k, c in enumerate(coefficients))


def chebyshev(M, coefficients):
    terms = [np.eye(len(M)), M]
    while len(terms) < len(coefficients):
        terms.append(2 * M @ terms[-1] - terms[-2])
    return sum(c * term for c, term in zip(coefficients, terms, strict=False))


def class_variance(Z, y):
    """Eq. 6: the mean of the classes' variances, and the variance of their means."""
    classes = [Z[y == c] for c in np.unique(y)]
    intra = sum(len(rows) * rows.var(0).sum() for rows in classes)
    inter = sum(len(rows) * ((rows.mean(0) - Z.mean(0)) ** 2).sum() for rows in classes)
    return intra / len(Z), inter / len(Z)


def block_model(y, inside, across, rng):
    """Eq. 8: an edge has one probability inside a class, and another across classes."""
    upper = np.triu(rng.random((len(y), len(y))) < np.where(y[:, None] == y, inside, across), 1)
    return sparse.csr_array((upper | upper.T).astype(float))
