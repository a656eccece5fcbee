"""Places on a map: t-SNE of landmarks, with many documents around them."""

import numpy as np
from bokeh.palettes import Category20_20

from ..graphs.knn import knn_search
from ..linalg.kmeans import groups_of, means, small_groups
from ..linalg.rows import unit_rows
from .tsne import tsne_map

LANDMARKS, NEAREST = 1_500, 3
# Each landmark stands for many documents, so a few of them make a neighbourhood.
PERPLEXITY = 10
# Ten strong colours, then their pale twins.
COLOURS = [*Category20_20[::2], *Category20_20[1::2]]
# The weight, against 1 for a document's vector, of a column that marks its cluster.
COHESION = 0.35


def lay_out(vectors: np.ndarray, groups: np.ndarray | None, seed: int) -> np.ndarray:
    """A point in the unit square for each row. The rows of each of ``groups`` keep together."""
    rng, vectors = np.random.default_rng(seed), vectors.astype(np.float32)
    if vectors.shape[1] <= 2:
        return _in_square(np.pad(vectors, ((0, 0), (0, 2 - vectors.shape[1]))))
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    if groups is not None:
        marks = unit_rows(rng.normal(size=(groups.max() + 1, 32)).astype(np.float32))
        vectors = np.hstack([vectors, COHESION * marks[groups]])
    parts = np.zeros(len(vectors), np.int64) if groups is None else groups
    share, landmarks = min(1, LANDMARKS / len(vectors)), []
    for _, rows in groups_of(parts):
        count = max(NEAREST, round(share * len(rows)))
        landmarks.append(means(vectors[rows], small_groups(vectors[rows], count, rng)))
    centres = np.vstack(landmarks)
    places = _in_square(tsne_map(centres, seed, perplexity=PERPLEXITY))
    count = 1 if share == 1 else min(NEAREST, len(centres))
    nearest = knn_search(centres, count, queries=vectors, progress=False)[0]
    # Halfway to the median of the nearest landmarks, unless that lies across a gap.
    gaps = knn_search(places, min(NEAREST + 1, len(places)), queries=places, progress=False)[1]
    spacing = np.full((len(vectors), 1), max(np.median(gaps[:, -1]), 1e-3))
    homes = places[nearest[:, 0]]
    steps = (np.median(places[nearest], axis=1) - homes) / 2
    steps *= np.linalg.norm(steps, axis=1, keepdims=True) < 3 * spacing
    scatter = rng.normal(size=homes.shape) * spacing * (0.1 if share == 1 else 0.7)
    return _in_square(homes + steps + scatter)


def densest(points: np.ndarray) -> np.ndarray:
    """The point with the most others close to it."""
    points = points[:: 1 + len(points) // 300]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return points[np.quantile(distances, 0.25, axis=1).argmin()]


def _in_square(points: np.ndarray) -> np.ndarray:
    points = points - (points.max(axis=0) + points.min(axis=0)) / 2
    return 0.5 + points / (np.ptp(points, axis=0).max() or 1)
