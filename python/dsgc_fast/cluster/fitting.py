"""From a collection to its clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..features.collection import EMBEDDINGS, Collection, Kind
from ..features.links import weigh_links
from ..features.projection import FOLLOW_LINKS, Projection, choose_walk, follows_links
from ..features.run import Run
from ..features.walk import Polynomial, Walk, node_filter
from ..filters import Filter
from ..linalg.kmeans import means, nearest_centre
from .apart import TightGroups, copy_keys, stock_answers, with_copied_words
from .levels import Growth
from .partition import Partitions, n_axes
from .refinement import Head, by_whitening, by_words
from .space import Space, fit_space
from .tree import Results, Tree

# A document with many links would lose its own content in theirs, so it keeps up to this share.
MAX_KEPT = 0.2


@dataclass(frozen=True)
class Request:
    """The checked options. ``None`` leaves one to the data."""

    k: int | None
    walk: Walk | None
    min_size: int
    """The fewest rows that a cluster may have."""
    encoder_alone: bool = False
    """Whether to leave out the words, which would group the texts by their language."""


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
    evidence = weigh_links(collection, run)
    walk, about_links = choose_walk(asked.walk, collection, evidence)
    if walk is FOLLOW_LINKS and evidence is not None:
        kept = min(MAX_KEPT, evidence.reliability)
        coefficients = np.r_[kept, (1 - kept) * FOLLOW_LINKS.coefficients[1:]]
        walk = Polynomial(coefficients.astype(np.float32))
    G = node_filter(walk, collection.graph)

    fingerprints, counted, stock = _copies(collection, walk, asked, texts=words is not None)
    collection, n_isolated = (collection, 0) if len(stock) else with_copied_words(collection)
    rows, alone = np.flatnonzero(counted), asked.encoder_alone
    space = fit_space(collection, words, G, rows, asked.k or 1, evidence, run, encoder_alone=alone)
    partitions, k, about_count, stock_apart = Partitions(space, run), asked.k, "", True
    if k is None:
        k, about_count = partitions.best_number(len(collection) // asked.min_size)
        k = max(k, n_isolated)
    elif len(stock):
        # Stock answers take one of the k clusters, unless the other documents do better with all k.
        support = partitions.support
        stock_apart = 1 < k <= len(space.rows) and support(k - 1) >= support(k)
        k -= stock_apart

    head, direct = _refined(space, partitions, k, collection, G, run)
    offset = np.pad(space.axes.offset, (0, 0 if direct is None else direct.shape[1]))
    axes = replace(space.axes, offset=offset, direct=direct)
    projection = Projection.fit(collection, space.joined, axes, walk, run)
    points, tight = projection.points(G, run), None
    if space.angular and len(space.rows):
        topics = nearest_centre(head.view(points[space.rows]), head.centres)
        tight = TightGroups.find(space.points, space.islands, topics)
    growth = Growth(
        points,
        fingerprints,
        counted,
        min_size=asked.min_size,
        open_number=asked.k is None,
        stock_apart=stock_apart,
        has_strengths=space.joined is not None,
        run=run,
    )
    flat = Tree.flat(head, tight, stock)
    if alone:
        about_links += " The texts are in several languages, so only the encoder groups them."
    return with_levels(collection, projection, flat, growth, about_count, about_links)


def with_levels(
    collection: Collection,
    projection: Projection,
    flat: Tree,
    growth: Growth,
    about_count: str,
    about_links: str,
) -> Clusters:
    """Grow the other levels around a ``flat`` tree, place the documents, and sum it up."""
    tree, placed = growth.grow(flat)
    uninformed = ~(np.any(projection.fitted, axis=1) | collection.has_links)
    if growth.stock_apart:
        uninformed &= placed.leaves < tree.first_stock
    results = tree.results(placed.leaves, placed.margins, tree.outliers(placed), uninformed)
    about_tree = _about_tree(tree, results, about_count, stock_apart=growth.stock_apart)
    return Clusters(projection, tree, results, growth.points, f"{about_tree} {about_links}")


def _copies(
    collection: Collection, walk: Walk, asked: Request, *, texts: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows' fingerprints, whether each row shapes the clusters, and the stock answers."""
    # A copy counts if its links are followed, since they tell it from the other copies.
    told_apart = collection.has_links & follows_links(walk)
    fingerprints = copy_keys(collection, told_apart, texts=texts)
    counted = told_apart | (collection.first == np.arange(len(collection)))
    stock = stock_answers(fingerprints, asked.min_size)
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


def _about_tree(tree: Tree, results: Results, about_count: str, *, stock_apart: bool) -> str:
    counts = (tree.paths.max(axis=1) + 1).tolist()
    sentences = [f"Found {counts[tree.main]} cluster{'s' * (counts[tree.main] > 1)}{about_count}."]
    if len(counts) > 1:
        sentences.append(f"The levels have {', '.join(map(str, counts[:-1]))} and {counts[-1]}.")
    if n_stock := np.count_nonzero(results.leaves >= tree.first_stock):
        fate = "stand apart" if stock_apart else "stand apart only in the finer levels"
        sentences.append(f"The {n_stock:,} rows of stock answers {fate}.")
    if n_outliers := np.count_nonzero(results.outliers):
        sentences.append(f"Outliers: {n_outliers:,}.")
    return " ".join(sentences)
