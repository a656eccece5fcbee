"""t-SNE maps of a sample of Z's rows."""

import numpy as np
from scipy import linalg
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

# t-SNE has found its clusters by then, and spends later iterations on their spacing.
ITERATIONS = 500


def tsne_map(rows: np.ndarray, seed: int, *, perplexity: float = 30) -> np.ndarray:
    """A point in the plane for each row, placed by the angles between the rows."""
    rows = normalize(rows, copy=False)
    cosines = (rows @ rows.T).astype(np.float64)
    lengths = cosines.diagonal()
    distances = np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * cosines, 0))
    start = _principal_plane(cosines)
    if len(rows) < 5 or distances.max() < 1e-3:
        return start
    tsne = TSNE(
        perplexity=min(perplexity, (len(rows) - 2) / 3),
        metric="precomputed",
        init=start * (1e-4 / start[:, 0].std()),
        max_iter=ITERATIONS,
        random_state=seed,
    )
    return np.asarray(tsne.fit_transform(distances))


def _principal_plane(cosines: np.ndarray) -> np.ndarray:
    n, means = len(cosines), cosines.mean(0)
    centred = cosines - means - means[:, None] + means.mean()
    values, vectors = linalg.eigh(centred, subset_by_index=(max(0, n - 2), n - 1))
    plane = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
    return np.pad(plane, ((0, 0), (0, 2 - plane.shape[1])))
