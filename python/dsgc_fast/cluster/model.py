"""``Topics``, a fitted clustering, and ``fit_topics``, which finds one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ..encoders.choice import ENGLISH
from ..encoders.language import is_mixed
from ..errors import InputError, InputTypeError
from ..features.collection import X_SOURCE, Kind
from ..features.options import FeatureOptions, cpu_if_card_fills
from ..features.projection import Projection, follows_links, place_documents, place_run, start_fit
from ..features.space import FeatureSpace
from ..features.texts import FeaturePlan, Remarks
from ..features.walk import node_filter
from ..paper.spectral import spectral_clusters, spectral_plan
from ..tables.documents import Documents, Graph, Origin
from ..tables.ids import Id
from ..validation.options import check_choice, check_int, is_auto
from .apart import copy_keys
from .fitting import Request, find_clusters
from .naming import Keywords, Namer, column_keywords, renamed, short_names, text_keywords
from .profiles import describe, top_words, typical_rows
from .sources import RANK
from .space import WIDTH
from .tree import Results, Tree

HEADS = ("auto", "spectral", "normalized_spectral")
# How many of a cluster's typical texts a namer is shown.
TEXTS_FOR_NAMER = 5


@dataclass(frozen=True, kw_only=True)
class ClusteringOptions(FeatureOptions):
    """``DSGCClustering`` describes them."""

    n_clusters: int | str = "auto"
    min_cluster_size: int = 1
    namer: Namer | None = None
    head: str = "auto"

    def check(self, documents: Documents) -> Request:
        """Refuse options that are wrong, or wrong for these documents."""
        check_choice("head", self.head, HEADS)
        if isinstance(self.n_clusters, str) and not is_auto(self.n_clusters):
            raise InputError(f"n_clusters must be a number or 'auto'; got {self.n_clusters!r}")
        if not (self.namer is None or callable(self.namer)):
            raise InputTypeError(
                f"namer must be None or a function of (words, texts); got {self.namer!r}"
            )
        if self.namer is not None and documents.texts is None:
            raise InputError("namer applies to texts, but X is a matrix; leave it None")
        k = None if is_auto(self.n_clusters) else check_int("n_clusters", self.n_clusters)
        min_size = check_int("min_cluster_size", self.min_cluster_size)
        for name, value in {"n_clusters": k or 1, "min_cluster_size": min_size}.items():
            if value > (n := len(documents)) > 0:
                raise InputError(
                    f"{name}={value} is more than the n_samples={n} documents; lower it"
                )
        return Request(k, self.walk(), min_size)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Topics:
    """All that a clustering found. It places new documents, and describes the fitted ones."""

    options: ClusteringOptions
    space: FeatureSpace
    projection: Projection
    tree: Tree
    names: list[list[str]]
    """For each level, coarse to fine, the name of each cluster."""
    keywords: Keywords
    contrasts: np.ndarray
    """How strongly each column of X marks each cluster of the main level."""
    remarks: Remarks
    results: Results | None
    """For the fitted documents. A saved file may leave these out, and the next two."""
    typicality: np.ndarray | None
    ids: Sequence[Id] | None
    origin: Origin

    @property
    def n_clusters(self) -> int:
        return self.tree.n_clusters

    @property
    def level(self) -> int:
        """The place of the main level among the levels."""
        return self.tree.main

    @property
    def summary(self) -> str:
        return self.remarks.full

    @property
    def takes_texts(self) -> bool:
        return self.space.takes_texts

    @property
    def takes_matrix(self) -> bool:
        return self.space.takes_matrix

    @property
    def has_ngrams(self) -> bool:
        """Whether the model reads the character n-grams of words."""
        joined = self.projection.joined
        return self.takes_texts and joined is not None and len(joined.bases) > 1

    def with_names(self, names: Iterable[object]) -> Self:
        """With other names for the clusters of the main level."""
        levels = [*self.names]
        levels[self.level] = list(map(str, names))
        if len(levels[self.level]) != self.n_clusters:
            raise InputError(f"names_ must have a name for each of the {self.n_clusters} clusters")
        return replace(self, names=levels)

    def place(self, documents: Documents, links: Graph = None) -> Results:
        """The results for new documents. ``links`` is new × fitted, in place of any they carry."""
        points, new, linked = place_documents(
            self.space, self.projection, self.options, documents, links
        )
        # A copy of a stock answer goes by its links, if it has any that are followed.
        told_apart = linked & follows_links(self.projection.walk)
        placed = self.tree.place(points, copy_keys(new, told_apart, texts=self.takes_texts))
        outliers, uninformed = self.tree.outliers(placed), np.isinf(placed.distances)
        return self.tree.results(placed.leaves, placed.margins, outliers, uninformed)

    def columns(self, results: Results) -> dict[str, np.ndarray]:
        """The table of ``results``, without the ids."""
        levels = zip(self.names, results.levels, strict=True)
        named = [np.array(names, object)[clusters] for names, clusters in levels]
        return {
            "cluster": results.labels,
            "topic_name": named[self.level],
            "margin": results.margins,
            "outlier": results.outliers,
            **{f"level_{number}": column for number, column in enumerate(named, 1)},
        }

    def file_columns(self, results: Results) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """``columns`` as a file holds them: those before the documents' own, and those after."""
        last = self.columns(results) | {"margin": results.margins.astype(np.float64).round(4)}
        return {"cluster": last.pop("cluster")}, last

    def top_words(self, n: int) -> list[list[str]]:
        """For each cluster, up to ``n`` words or columns that most set it apart."""
        return top_words(self.contrasts, self.space.column_names, check_int("n", n))

    def typical_documents(self, n: int) -> list[np.ndarray]:
        """For each cluster, the rows of up to ``n`` documents that fit it best, and no copies."""
        if self.results is None or self.typicality is None:
            raise InputError("the model was saved with documents=False, so it has none to show")
        return typical_rows(
            self.typicality, self.results.labels, self.n_clusters, check_int("n", n)
        )

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """Some of the fitted documents, as the finest level sees them."""
        G = node_filter(self.options.restore(self.projection.walk), self.projection.graph)
        with self.options.run(fitting=False) as run:
            return self.tree.wide(self.projection.points(G, run)[rows])


@cpu_if_card_fills
def fit_topics(documents: Documents, options: ClusteringOptions) -> Topics:
    """Find the clusters at every level, describe them and name them."""
    asked, spectral = options.check(documents), options.head != "auto"
    plan = spectral_plan(documents, options) if spectral else FeaturePlan(placeholders=True)
    with options.run() as run:
        space, collection, remarks = start_fit(documents, options, run, plan, WIDTH, asked.k or 0)
        if collection.kind is Kind.COUNTS:
            collection = collection.with_source(X_SOURCE, sparse.csr_array(collection.X))
        words = None if space.texts is None else space.texts.tfidf.words
        with run.limits_for(collection.X):
            run = place_run(run, collection, asked.k if spectral and asked.k else RANK)
            if spectral:
                unit = options.head == "normalized_spectral"
                found = spectral_clusters(collection, words, asked, run, unit=unit)
            else:
                asked = replace(asked, encoder_alone=_across_languages(space, documents))
                found = find_clusters(collection, words, asked, run)
            tree, results = found.tree, found.results
            contrasts, typicality = describe(collection, results.labels, results.margins, run)
            if space.texts is None or documents.texts is None:
                keywords = column_keywords(collection, space.column_names, tree, results.leaves)
            else:
                texts, settings = space.texts.as_read(documents.texts), space.texts.tfidf.settings
                keywords = text_keywords(texts, settings, found, collection.distinct, run)
        names = [short_names(level) for level in keywords]
        if options.namer is not None:
            typical = typical_rows(typicality, results.labels, tree.n_clusters, TEXTS_FOR_NAMER)
            shown = [[texts[row] for row in rows] for rows in typical]
            names = renamed(names, keywords, tree, options.namer, shown)
    return Topics(
        options=options,
        space=space,
        projection=found.projection,
        tree=tree,
        names=names,
        keywords=keywords,
        contrasts=contrasts,
        remarks=remarks.after(found.summary),
        results=results,
        typicality=typicality,
        ids=documents.ids,
        origin=documents.origin,
    )


def _across_languages(space: FeatureSpace, documents: Documents) -> bool:
    """Whether the texts are in several languages, and a pretrained model may know them all."""
    embeddings = space.texts and space.texts.embeddings
    encoder = embeddings and embeddings.encoder
    if not encoder or not encoder.revision or encoder.name == ENGLISH or documents.texts is None:
        return False
    return is_mixed(documents.texts)


def shortfall(topics: Topics) -> str:
    """A warning's text if a fit found fewer clusters than it was asked for; else empty."""
    k, min_size = topics.options.n_clusters, topics.options.min_cluster_size
    if isinstance(k, str) or topics.n_clusters >= k:
        return ""
    cause = "the smoothed documents have no more distinct values"
    if min_size > 1:
        cause = f"the others had fewer than min_cluster_size={min_size} documents"
    return f"found only {topics.n_clusters} of the n_clusters={k} clusters, because {cause}"
