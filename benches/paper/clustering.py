"""The rows of Table 3. Each maps inputs and a seed to a cluster for every row."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.cluster import KMeans

import dsgc_fast as dsgc
from dsgc_fast.linalg.kmeans import k_means
from dsgc_fast.linalg.svd import truncated_svd

from .classification import Method
from .inputs import Inputs
from .unsupervised import autoencoder

_BLOCK = 1024
# MGAE's cost is cubic in X's shorter side. Past this, it gets this many of the commonest words.
MGAE_SIDE = 5_000


def spectral(Z: Any, k: int, seed: int) -> np.ndarray:
    """The paper's head, which it also gives to every baseline."""
    return k_means(truncated_svd(Z, k, random_state=seed).left, k, np.random.default_rng(seed))


def paper(order: int | None, data: Inputs, part: Any, seed: int) -> np.ndarray:
    options = {"node_filter": order, "attribute_filter": part, "head": "spectral"}
    model = dsgc.DSGCClustering(data.n_classes, random_state=seed, progress=False, **options)
    return model.fit_predict(data.X, adjacency=data.A)


def defaults(data: Inputs, part: None, seed: int) -> np.ndarray:
    model = dsgc.DSGCClustering(data.n_classes, random_state=seed, progress=False)
    return model.fit_predict(data.texts, adjacency=data.A)


def direct(data: Inputs, part: np.ndarray, seed: int) -> np.ndarray:
    return KMeans(data.n_classes, n_init=10, random_state=seed).fit_predict(part)


def encoded(data: Inputs, part: None, seed: int, **kind: bool) -> np.ndarray:
    return spectral(autoencoder(data.X, data.A, **kind), data.n_classes, seed)


def agc(data: Inputs, part: None, seed: int) -> np.ndarray:
    """Apply (I + D^-½ A D^-½) / 2 until the clusters stop tightening, at most 60 times."""
    step = dsgc.filters.lazy_walk(data.A, self_loops=False)
    dense = data.X.toarray()
    best, tightest = np.zeros(len(dense), np.int64), np.inf
    for order in range(1, 61):
        for start in range(0, dense.shape[1], _BLOCK):
            dense[:, start : start + _BLOCK] = step @ dense[:, start : start + _BLOCK]
        found = spectral(dsgc.convolve(data.X, node_filter=step**order), data.n_classes, seed)
        if (spread := mean_square_distance(dense, found)) > tightest:
            break
        best, tightest = found, spread
    return best


def mean_square_distance(rows: np.ndarray, clusters: np.ndarray) -> float:
    """Between two rows of one cluster, averaged over the clusters."""
    members = sparse.csr_array(clusters == np.unique(clusters)[:, None], dtype=rows.dtype)
    sizes, sums = members.sum(axis=1), dsgc.spmm(members, rows)
    scatter = members @ np.einsum("ij,ij->i", rows, rows) - (sums**2).sum(axis=1) / sizes
    return float(np.mean(2 * scatter / np.maximum(sizes - 1, 1)))


def mgae(data: Inputs, part: None, seed: int) -> np.ndarray:
    X = data.X[:, :MGAE_SIDE] if min(data.X.shape) > MGAE_SIDE else data.X
    return spectral(marginalised_autoencoder(X, data.A), data.n_classes, seed)


def marginalised_autoencoder(
    X: sparse.csr_array, A: sparse.csr_array, *, layers: int = 3, p: float = 0.4, lam: float = 1e-5
) -> LinearOperator:
    """MGAE's last layer.

    A layer is G Z W, where W minimises the expected |Z - G Z̃ W|² + λ|W|² over copies Z̃ that lose
    each feature with probability p. That is a ridge regression with a penalty for each column.
    """
    G, Z = dsgc.filters.symmetric(A), X.toarray()
    for depth in range(layers):
        inputs = G @ Z
        inputs *= (1 - p) / np.sqrt(p * (1 - p) * np.einsum("ij,ij->j", inputs, inputs) + lam)
        fit = _ridge(inputs)
        Z /= 1 - p
        if depth < layers - 1:
            Z = fit(Z)
    return LinearOperator(
        Z.shape, None, matmat=lambda W: fit(Z @ W), rmatmat=lambda H: Z.T @ fit(H), dtype=Z.dtype
    )


def _ridge(B: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The product with B (BᵀB + I)⁻¹ Bᵀ, solved on B's shorter side."""
    tall = B.shape[0] > B.shape[1]
    gram = B.T @ B if tall else B @ B.T
    gram[np.diag_indices_from(gram)] += 1
    solve = partial(linalg.cho_solve, linalg.cho_factor(gram), check_finite=False)
    return lambda targets: B @ solve(B.T @ targets) if tall else targets - solve(targets)


TABLE_3 = {
    "Spectral": Method(partial(paper, None)),
    "GAE": Method(partial(encoded, variational=False, adversarial=False)),
    "VGAE": Method(partial(encoded, variational=True, adversarial=False)),
    "MGAE": Method(mgae),
    "ARGE": Method(partial(encoded, variational=False, adversarial=True)),
    "ARVGE": Method(partial(encoded, variational=True, adversarial=True)),
    "AGC": Method(agc),
    "DSGC G": Method(partial(paper, 2)),
    "DSGC G + PPMI": Method(partial(paper, 2), "ppmi"),
    "DSGC G + Emb": Method(partial(paper, 2), "glove"),
    "DSGC PPMI": Method(partial(paper, None), "ppmi"),
    "DSGC Emb": Method(partial(paper, None), "glove"),
    "MiniLM": Method(direct, "minilm"),
    "MiniLM + G": Method(direct, "smoothed_minilm"),
    "Defaults": Method(defaults),
}
