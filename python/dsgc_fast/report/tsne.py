"""t-SNE (van der Maaten and Hinton, 2008), with sparse attraction and exact repulsion.

For a few thousand points, dense products in the cache are several times as fast as Barnes and
Hut's tree, which scikit-learn has.
"""

import numpy as np
from scipy import sparse
from scipy.special import entr, softmax

from ..linalg.rows import unit_rows

# Steps, the factor on the attraction, and the momentum: to find the clusters, then to spread them.
PHASES = (80, 12.0, 0.5), (220, 1.0, 0.8)
# The pairs in a block of the repulsion, which then stays in the cache.
_PAIRS = 2**17


def tsne_map(rows: np.ndarray, seed: int, *, perplexity: float = 30) -> np.ndarray:
    """A point in the plane for each row, placed by the angles between the rows."""
    rows = unit_rows(rows).astype(np.float32, copy=False)
    cosines = rows @ rows.T
    start = _principal_plane(cosines, np.random.default_rng(seed))
    if len(rows) < 5 or start.std() < 1e-3:
        return start
    P = affinities(cosines, min(perplexity, (len(rows) - 2) / 3))
    points, rate = start * np.float32(1e-4 / start[:, 0].std()), max(len(rows) / 48, 50)
    for steps, exaggeration, momentum in PHASES:
        move, gains = np.zeros_like(points), np.ones_like(points)
        for _ in range(steps):
            slopes = gradient(points, P, exaggeration)
            gains = np.where(move * slopes < 0, gains + 0.2, gains * 0.8).clip(0.01)
            move = momentum * move - rate * gains * slopes
            points += move
    return points


def affinities(cosines: np.ndarray, perplexity: float) -> sparse.csr_array:
    """The symmetric P, from a Gaussian of that ``perplexity`` over each row's nearest others."""
    n, count = len(cosines), int(3 * perplexity) + 1
    closeness = cosines - cosines.diagonal() / 2
    np.fill_diagonal(closeness, -np.inf)
    nearest = np.argpartition(closeness, -count, axis=1)[:, -count:]
    closeness = np.take_along_axis(closeness, nearest, axis=1).astype(np.float64)
    log_precision = np.zeros((n, 1))
    for step in 8 / 2 ** np.arange(16):  # Bisection.
        shares = softmax(np.exp(log_precision) * closeness, axis=1)
        log_precision += step * np.sign(entr(shares).sum(axis=1) - np.log(perplexity))[:, None]
    P = sparse.csr_array((shares.ravel(), nearest.ravel(), count * np.arange(n + 1)), (n, n))
    return sparse.csr_array((P + P.T) / (2 * n), dtype=np.float32)


def gradient(points: np.ndarray, P: sparse.csr_array, exaggeration: float = 1.0) -> np.ndarray:
    """Of KL(P ‖ Q): 4 Σⱼ (P[i, j] − w[i, j] / Σ w) w[i, j] (yᵢ − yⱼ), with w = 1 / (1 + d²)."""
    n, places = len(points), points.view(np.complex64).ravel()
    gaps = np.repeat(places, np.diff(P.indptr)) - places.take(P.indices)
    gaps *= P.data / (1 + gaps.real**2 + gaps.imag**2)
    attraction = np.add.reduceat(gaps, P.indptr[:-1]).view(np.float32).reshape(n, 2)

    # left @ right.T is 1 + d², so that w² @ right gives both the repulsion and Σ w.
    squares, ones = np.square(points).sum(axis=1, keepdims=True), np.ones((n, 1), np.float32)
    left, right = np.hstack([-2 * points, ones, squares + 1]), np.hstack([points, squares, ones])
    sums, columns, step = np.zeros_like(right), right.T.copy(), max(_PAIRS // n, 32)
    for start in range(0, n, step):
        end = start + step
        block = left[start:end] @ columns[:, start:]
        np.square(np.reciprocal(block, out=block), out=block)
        np.fill_diagonal(block, 0)
        sums[start:end] += block @ right[start:]
        sums[end:] += block[:, step:].T @ right[start:end]
    total = float(np.einsum("ij,ij->", left, sums, dtype=np.float64))
    return 4 * (exaggeration * attraction - (sums[:, 3:] * points - sums[:, :2]) / total)


def _principal_plane(cosines: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By subspace iteration on the centred ``cosines``."""
    images = rng.standard_normal((len(cosines), 8), np.float32)
    for _ in range(8):
        basis = np.linalg.qr(images)[0]
        images = cosines @ (basis - basis.mean(axis=0))
        images -= images.mean(axis=0)
    values, vectors = np.linalg.eigh(basis.T @ images)
    plane = (basis @ vectors * np.sqrt(values.clip(0)))[:, :-3:-1]
    return np.ascontiguousarray(np.pad(plane, ((0, 0), (0, 2 - plane.shape[1]))))
