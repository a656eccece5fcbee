"""From a collection to its clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..features.basis import MAX_DOCUMENTS
from ..features.collection import EMBEDDINGS, X_SOURCE, Collection, Kind
from ..features.links import weigh_links
from ..features.projection import FOLLOW_LINKS, Axes, Projection, choose_walk, follows_links
from ..features.run import Run
from ..features.walk import Polynomial, Walk, node_filter
from ..filters import Filter
from ..linalg.kmeans import k_means, means, nearest_centre
from ..linalg.rows import sample_rows
from .apart import TightGroups, marked_fingerprints, stock_answers, with_copied_words
from .levels import Growth
from .partition import Partitions, n_axes
from .refinement import Head, by_whitening, by_words
from .space import Space, fit_space
from .tree import Results, Tree

# A document with many links would lose its own content in theirs, so it keeps up to this share.
MAX_OWN = 0.2

_CLEAR = ", a number that stands out"
_UNCLEAR = "; the topics shade into each other, so more or fewer would also do"


@dataclass(frozen=True)
class Request:
    """The options. ``None`` leaves one to the data."""

    k: int | None
    walk: Walk | None
    normalize: bool | None
    """A flag picks the paper's spectral head."""
    least: int
    """The fewest rows that a cluster may have."""


@dataclass(frozen=True)
class Clusters:
    projection: Projection
    tree: Tree
    results: Results
    points: np.ndarray
    summary: str


def find_clusters(
    collection: Collection, words: Sequence[str] | None, asked: Request, run: Run
) -> Clusters:
    """``words`` name the columns of X, if it came from texts."""
    if collection.kind is Kind.COUNTS:
        collection = collection.with_source(X_SOURCE, sparse.csr_array(collection.X))
    open_options = None in (asked.k, asked.walk, asked.normalize)
    evidence = weigh_links(collection, run) if open_options else None
    walk, about_links = choose_walk(asked.walk, collection, evidence)
    if walk is FOLLOW_LINKS and evidence is not None and asked.normalize is None:
        own = min(MAX_OWN, evidence.reliability)
        walk = Polynomial(np.r_[own, (1 - own) * FOLLOW_LINKS.coefficients[1:]].astype(np.float32))
    G, k, about_count = node_filter(walk, collection.graph), asked.k, ""

    fingerprints, counted, stock = _copies(collection, walk, asked, texts=words is not None)
    collection, n_alone = (collection, 0) if len(stock) else with_copied_words(collection)
    rows, own_stock, tight = np.flatnonzero(counted), True, None

    if k is None or asked.normalize is None:
        guided = evidence is not None and not evidence.reliability
        space = fit_space(collection, words, G, rows, k or 1, run, guided=guided)
        partitions = Partitions(space, run)
        if k is None:
            k, clear = partitions.best_number(len(collection) // asked.least)
            k, about_count = max(k, n_alone), _CLEAR if clear else _UNCLEAR
        elif len(stock):
            # They take one of the k clusters, unless the other documents do better with all k.
            support = partitions.support
            own_stock = 1 < k <= len(space.rows) and support(k - 1) >= support(k)
            k -= own_stock
    if asked.normalize is None:
        head, direct = _refined(space, partitions, k, collection, G, run)
        offset = np.pad(space.axes.offset, (0, 0 if direct is None else direct.shape[1]))
        axes = replace(space.axes, offset=offset, direct=direct)
        projection = Projection.fit(collection, space.joined, axes, walk, run)
        points = projection.points(G, run)
        if space.angular and len(space.rows):
            topics = nearest_centre(head.view(points[space.rows]), head.centres)
            tight = TightGroups.find(space, topics)
    else:
        values, right = run.svd(run.convolve(collection.X, G, collection.F), k)[1:]
        weights = run.apply(collection.F, right / np.where(values > 0, values, 1))
        axes = Axes.through_origin(weights, unit=asked.normalize)
        projection = Projection.fit(collection, None, axes, walk, run)
        points = projection.points(G, run)
        sample = points[sample_rows(rows, MAX_DOCUMENTS, run.rng)]
        head = Head(None, means(sample, k_means(sample, k, run.rng)))

    run.progress("Finding levels", 0, 0)
    growth = Growth(
        points,
        fingerprints,
        counted,
        least=asked.least,
        free=asked.k is None,
        own_stock=own_stock,
        counts=projection.joined is not None,
        rng=run.rng,
    )
    tree, placed = growth.grow(Tree.flat(head, tight, stock))
    uninformed = ~(np.any(projection.fitted, axis=1) | collection.has_links)
    if own_stock:
        uninformed &= placed.leaves < tree.first_stock
    results = Results(placed.leaves, placed.margins, tree.outliers(placed), uninformed)
    summary = f"{_about_tree(tree, results, about_count, own_stock=own_stock)} {about_links}"
    return Clusters(projection, tree, results, points, summary)


def _copies(
    collection: Collection, walk: Walk, asked: Request, *, texts: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows' fingerprints, whether each row shapes the clusters, and the stock answers."""
    # Its links tell a copy from the others, so it counts if they are followed.
    told_apart = collection.has_links & follows_links(walk)
    marked = texts and asked.normalize is None
    fingerprints = marked_fingerprints(collection) if marked else collection.fingerprints
    fingerprints = fingerprints * ~told_apart
    counted = told_apart | (collection.first == np.arange(len(collection)))
    stock = stock_answers(fingerprints, asked.least)
    others = counted & ~np.isin(fingerprints, stock)
    if others.sum() < (asked.k or 1):
        return fingerprints, counted, stock[:0]
    return fingerprints, others, stock


def _refined(
    space: Space, partitions: Partitions, k: int, collection: Collection, G: Filter | None, run: Run
) -> tuple[Head, np.ndarray | None]:
    """The head for up to ``k`` clusters, and any weights of the words that it reads."""
    width = space.points.shape[1]
    if not len(space.rows):
        return Head(np.eye(width, 1, dtype=np.float32), np.zeros((1, 1), np.float32)), None
    labels = partitions.labels(k)
    if not space.angular:
        return Head(None, means(space.points, labels)), None
    if collection.kind is Kind.COUNTS and EMBEDDINGS not in collection.sources:
        return by_words(space.points, n_axes(k, width), labels, collection, space.rows, G, run)
    return by_whitening(space.points, n_axes(k, width), labels), None


def _about_tree(tree: Tree, results: Results, about_count: str, *, own_stock: bool) -> str:
    counts = (tree.paths.max(axis=1) + 1).tolist()
    sentences = [f"Found {counts[tree.main]} cluster{'s' * (counts[tree.main] > 1)}{about_count}."]
    if len(counts) > 1:
        sentences.append(f"The levels have {', '.join(map(str, counts[:-1]))} and {counts[-1]}.")
    if n_stock := np.count_nonzero(results.leaves >= tree.first_stock):
        fate = "stand apart" if own_stock else "stand apart only in the finer levels"
        sentences.append(f"The {n_stock:,} rows of stock answers {fate}.")
    if n_outliers := np.count_nonzero(results.outliers):
        sentences.append(f"Outliers: {n_outliers:,}.")
    return " ".join(sentences)
