"""What each cluster is about: its words, and its typical documents."""

import numpy as np
from scipy import sparse

from ..features.basis import MAX_DOCUMENTS
from ..features.collection import Collection, Kind
from ..features.run import Run
from ..linalg.rows import squared_lengths


def distinctiveness(inside: np.ndarray, usual: np.ndarray, *, counts: bool) -> np.ndarray:
    """How strongly each column marks a group, from its mean m ``inside`` and its ``usual`` mean c.

    That is m − c. For ``counts`` of words it is (m − c) |ln(m / c)|, the word's term in the
    Jeffreys divergence, so that a word which is common everywhere ranks lower.
    """
    if not counts:
        return inside - usual
    lifts = np.divide(inside, usual, out=np.zeros_like(inside), where=usual > 0)
    return (inside - usual) * np.abs(np.log(lifts.clip(1e-3)))


def top_columns(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of up to ``n`` of the positive ``scores``, highest first."""
    best = np.argsort(-scores, kind="stable")[:n]
    return best[scores[best] > 0]


def describe(
    collection: Collection, labels: np.ndarray, margins: np.ndarray, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's :func:`distinctiveness` for each cluster, and each document's typicality.

    That is from 0 to 1, for its own row of X without its links, and -1 for a copy of an earlier
    document in the cluster. Typical counts point along their cluster's contrast, and are far from
    any other cluster. Other numbers lie near its mean.
    """
    k = int(labels.max()) + 1
    X, n, counts = collection.X, len(labels), collection.kind is Kind.COUNTS
    rows = np.sort(np.unique(collection.first * k + labels, return_index=True)[1])
    sizes = np.bincount(labels[rows], minlength=k)
    places = labels[rows].astype(np.int32), rows.astype(np.int32)
    means = sparse.csr_array((1 / sizes[labels[rows]], places), (k, n), np.float32) @ X
    means = (means.toarray() if sparse.issparse(means) else means).T
    overall = (means @ (sizes / len(rows))).astype(np.float32)[:, None]
    targets = means - overall if counts else means
    largest = float(abs(targets).max()) or 1.0
    overlaps, scaled = np.empty(n), np.ascontiguousarray(targets / largest)
    for start in range(0, n, MAX_DOCUMENTS):
        batch = slice(start, start + MAX_DOCUMENTS)
        products = run.multiply(X[batch], scaled)
        overlaps[batch] = products[np.arange(len(products)), labels[batch]]
    squares = squared_lengths(X)
    if counts:
        fit = margins * overlaps / np.sqrt(np.where(squares > 0, squares, 1))
        # Texts with no word, such as "-", have no fingerprint. One stands for the rest.
        blank = rows[(squares[rows] == 0) & (collection.fingerprints[rows] == 0)]
        spare = np.delete(blank, np.unique(labels[blank], return_index=True)[1])
        rows = rows[np.isin(rows, spare, invert=True)]
    else:
        fit = 2 * largest * overlaps - squares
    typicality = np.full(n, -1, np.float32)
    typicality[rows[np.argsort(-fit[rows], kind="stable")]] = np.linspace(1, 0, len(rows))
    return distinctiveness(means, overall, counts=counts), typicality


def top_words(contrasts: np.ndarray, words: np.ndarray, n: int) -> list[list[str]]:
    """For each cluster, the ``n`` words of the highest ``contrasts``, less any that it avoids."""
    ranked = np.argsort(-contrasts, axis=0, kind="stable")[:n]
    pairs = zip(ranked.T, contrasts.T, strict=True)
    return [words[best[scores[best] >= 0]].tolist() for best, scores in pairs]


def typical_rows(typicality: np.ndarray, labels: np.ndarray, k: int, n: int) -> list[np.ndarray]:
    """For each of the ``k`` clusters, its ``n`` most typical rows that are no copies."""
    order = np.lexsort((-typicality, labels))
    order = order[typicality[order] >= 0]
    ends = np.bincount(labels[order], minlength=k).cumsum()
    return [rows[:n].copy() for rows in np.split(order, ends[:-1])]
