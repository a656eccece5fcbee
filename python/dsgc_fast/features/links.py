"""Whether averaging over links will help, judged without labels.

A document's topic is estimated twice, from two random halves of the vocabulary. What the halves
share is signal, and the rest is the noise of a finite text. Links help when the neighbours' mean
removes a fair part of that noise, or when a walk along them keeps to one topic.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..linalg.rows import sample_rows
from ..linalg.svd import OVERSAMPLING
from ..sparse import inverse_power, row_sums, scale
from ..text.streamed import Streamed
from ..validation.matrices import Matrix
from .basis import AXIS_DOCUMENTS, centred_directions
from .collection import FEW_COLUMNS, LARGE, X_SOURCE, Collection, Kind, Rows
from .run import Run

TOPICS = 16
# The links of a large collection are judged from those of so many documents.
CENTRES = 4_000
# Too few columns cannot be halved, so they are taken to be as reliable as an abstract is.
ASSUMED_RELIABILITY = 2 / 3
# Under this the columns confirm nothing, which leaves the links.
MIN_RELIABILITY = 0.02

MIN_GAIN = 0.1
# An encoder spreads a topic over all its columns, so half of them look noisier than the text is.
MIN_GAIN_FOR_EMBEDDINGS = 0.5
MIN_EXPLAINED = 0.3
# Above this range, a neighbour's neighbours are more alike than neighbours: links join opposites.
PERSISTENCE = (0.85, 1.1)


class LinkEvidence(NamedTuple):
    reliability: float
    """The share of the variance of a document's topic, as its own words give it, that is signal."""
    explained: float
    """The share of that signal which the neighbours' mean predicts."""
    persistence: float
    """The covariance of documents two links apart, over that of documents one link apart."""
    min_gain: float = MIN_GAIN

    @property
    def gain(self) -> float:
        """The neighbours' signal-to-noise ratio, over that of the document's own words."""
        return _odds(self.explained) / _odds(self.reliability)

    @property
    def share(self) -> float:
        """The neighbours' weight in the best average of the two: each counts by that ratio."""
        return self.gain / (1 + self.gain)

    @property
    def helpful(self) -> bool:
        lasting = PERSISTENCE[0] <= self.persistence <= PERSISTENCE[1]
        return self.gain >= self.min_gain or (lasting and self.explained >= MIN_EXPLAINED)

    def __str__(self) -> str:
        if not self.reliability:
            return "A document's own content says too little"
        return (
            f"Linked documents predict {self.explained:.0%} of a document's topic and its own "
            f"content {self.reliability:.0%}"
        )


def weigh_links(collection: Collection, run: Run) -> LinkEvidence | None:
    """Measure the collection's links against X, if it has any."""
    if not collection.graph.nnz:
        return None
    if len(collection) > LARGE or isinstance(collection.X, Streamed):
        collection = _around_a_sample(collection, run)
    X, graph = collection.X, collection.graph
    # On the rows that chose the directions, the two halves agree even if they are pure noise.
    size = min(max(len(collection.distinct) // 2, 1), AXIS_DOCUMENTS)
    chosen = sample_rows(collection.distinct, size, run.rng)
    seen = np.isin(collection.first, chosen)
    directions = centred_directions(X[chosen], None, TOPICS + OVERSAMPLING, run)
    first, second, known = _halves(X, directions, run)
    topics = first + second
    walk = scale(graph, inverse_power(row_sums(graph), 1), None)
    step = run.convolve(walk)
    linked = known & ~seen & (step @ known.astype(np.float32) > 0)
    around_first, around_second = step @ first, step @ second
    around = around_first + around_second

    def covariance(a: np.ndarray, b: np.ndarray, rows: np.ndarray = linked) -> float:
        return float(np.einsum("ij,ij->i", a, b)[rows].sum(dtype=np.float64) / max(1, rows.sum()))

    total = covariance(topics, topics)
    if X.shape[1] < FEW_COLUMNS:
        signal, shared = ASSUMED_RELIABILITY * total, covariance(topics, around)
    else:
        # Across halves, so that a word which two documents merely repeat is not taken for a topic.
        signal = 4 * covariance(first, second)
        shared = 2 * (covariance(first, around_second) + covariance(second, around_first))
    if signal <= MIN_RELIABILITY * total:
        return LinkEvidence(0.0, 0.0, 0.0)
    explained = _ratio(max(shared, 0) ** 2, covariance(around, around) * signal)

    # Two steps apart are the distinct pairs of one document's neighbours.
    squared = walk.power(2)
    pairs = 1 - row_sums(squared)
    forks = linked & (pairs > 1e-3)
    repeats = squared @ np.einsum("ij,ij->i", topics, topics)
    across = (np.einsum("ij,ij->i", around, around) - repeats)[forks] / pairs[forks]
    persistence = _ratio(across.sum() / max(1, len(across)), covariance(topics, around, forks))
    embedded = X.shape[1] >= FEW_COLUMNS and collection.kind is Kind.NUMBERS
    min_gain = MIN_GAIN_FOR_EMBEDDINGS if embedded else MIN_GAIN
    return LinkEvidence(min(signal / total, 1), min(explained, 1), persistence, min_gain)


def _around_a_sample(collection: Collection, run: Run) -> Collection:
    """Some linked documents and their neighbours, with only the links out of the former."""
    centres = sample_rows(np.flatnonzero(collection.has_links), CENTRES, run.rng)
    links = collection.graph[centres].tocoo()
    rows = np.union1d(centres, links.col)
    ends = np.searchsorted(rows, [centres[links.row], links.col]).astype(np.int32)
    graph = sparse.csr_array((links.data, ends), (len(rows), len(rows)))
    sources = {X_SOURCE: Rows(collection.X[rows])}
    return Collection(sources, collection.kind, graph, collection.fingerprints[rows])


def _halves(X: Matrix, weights: np.ndarray, run: Run) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centred topics from each half of the columns, and which rows have any."""
    half = run.rng.permutation(X.shape[1])[:, None] % 2 == 0
    both = run.convolve(X) @ np.hstack([weights * half, weights * ~half])
    first, second = np.hsplit(both, 2)
    lengths = np.linalg.norm(first + second, axis=1)
    known = lengths > 0
    factors = inverse_power(lengths, 1).astype(np.float32)[:, None]
    halves = []
    for part in (first, second):
        part = part[:, :TOPICS] * factors if X.shape[1] >= FEW_COLUMNS else part.copy()
        part -= part.sum(axis=0, dtype=np.float64) / max(1, known.sum())
        part[~known] = 0
        halves.append(part)
    return halves[0], halves[1], known


def _odds(share: float) -> float:
    share = min(max(share, 1e-3), 1 - 1e-3)
    return share / (1 - share)


def _ratio(above: float, below: float) -> float:
    return float(above / below) if below > 0 else 0.0
