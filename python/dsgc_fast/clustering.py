"""``DSGCClustering``: groups of documents, with no labels."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .cluster.fitting import Request, find_clusters
from .cluster.naming import Namer, Names, name_columns, name_texts, renamed, short_names
from .cluster.profiles import describe
from .cluster.sources import RANK
from .cluster.tree import Results
from .encoders.choice import EncoderOption
from .errors import InputError, InputTypeError
from .estimators.identity import Identities
from .estimators.inputs import (
    AttributeFilter,
    Data,
    Device,
    Graph,
    NodeFilter,
    check_no_new_documents,
    read_walk,
)
from .estimators.projection import ProjectionEstimator
from .features.embeddings import Distil
from .features.memory import Targets
from .features.run import RandomState
from .io.archive import State, saved_array, write_archive
from .saved.clustering import (
    read_names,
    read_results,
    read_tree,
    write_names,
    write_results,
    write_tree,
)
from .saved.origin import Groups, read_origin, write_origin
from .saved.rare_words import without_rare_words
from .text.features import TextFeatures
from .validation.documents import WithVectors, split_texts
from .validation.frames import Frame
from .validation.ids import Id, as_texts
from .validation.options import check_int, is_auto

# How many typical texts a namer is shown.
_SHOWN = 5


class DSGCClustering(ClusterMixin, ProjectionEstimator):
    """Finds a collection's topics from its words and links, at several levels, and names them.

    The paper's method is k-means on the ``n_clusters`` leading left singular vectors of Z, which is
    spectral clustering on the kernel Z Zᵀ. It is ``node_filter=2, attribute_filter="ppmi",
    normalize=False``. Neither Z nor the kernel is formed.

    Parameters
    ----------
    n_clusters
        How many groups to find, or ``"auto"`` for the number that the data support best.
    min_cluster_size
        The fewest rows that a cluster may have, at any level.
    namer
        A function ``namer(words, texts)`` that returns a cluster's name, given its distinctive
        words and phrases and its typical texts. It is called once for each of ``n_clusters_``.
    node_filter
        G: ``"auto"``, ``None``, an order of the random walk, or a function from graph to filter.
        "auto" averages over walks of 1 to 4 steps, if the links add to what the words say.
    attribute_filter
        F: ``"auto"``, ``None``, ``"ppmi"``, a ``WordGraph`` or, with a matrix X, a filter.
    features
        A ``TextFeatures`` that turns texts into X. The default keeps every word and discounts
        repeats; with ``normalize`` set it is ``TextFeatures()``, as in the paper.
    encoder, distil
        As for :class:`DSGCClassifier`. The encoder's vectors stand beside those of X F.
    normalize
        What k-means sees. ``False`` is the singular vectors, and ``True`` scales their rows to
        length 1. ``"auto"`` takes the axes along which neighbouring documents agree, in every
        source.
    device
        Where the products and singular vectors are found: ``"auto"``, ``"cpu"`` or ``"cuda"``.
    random_state, n_threads, progress
        The seed, the number of workers, and whether to show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_documents,)
        Each document's cluster. The largest is 0.
    n_clusters_ : int
    names_ : list of str
        A short name for each cluster. No two are the same.
    levels_ : list of ndarray
        The labels at each level, coarse to fine, each nested in the one before.
    level_ : int
        The place of ``labels_`` among them.
    level_names_ : list of list of str
        The names at each level.
    outliers_ : ndarray of shape (n_documents,)
        Whether each document is unlike the rest of its cluster, which is still its nearest.
    margins_ : ndarray of shape (n_documents,)
        From 0, for a document halfway between two clusters, to 1.
    uninformed_ : ndarray of shape (n_documents,)
        Whether each document has no link and no word that another has, so
        that its cluster is a guess.
    summary_ : str
        What was chosen, in plain words.
    features_ : TextFeatures or None
    ids_ : tuple or None
        The ids that ``fit`` was given, or in a loaded model their text.
    groups_, text_columns_
        What ``save`` was given, in a loaded model; else ``None``. The groups' values are hashed.

    Examples
    --------
    >>> texts = ["late parcel", "lost parcel", "parcel is late", "reset password", "new password"]
    >>> DSGCClustering(2).fit(texts).labels_.tolist()
    [0, 0, 0, 1, 1]
    """

    _kind = "clustering"
    ids_: tuple[Id, ...] | None
    groups_: Groups | None

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        min_cluster_size: int = 1,
        namer: Namer | None = None,
        node_filter: NodeFilter = "auto",
        attribute_filter: AttributeFilter = "auto",
        features: TextFeatures | None = None,
        encoder: EncoderOption | None = None,
        distil: Distil = "auto",
        normalize: bool | str = "auto",
        device: Device = "auto",
        random_state: RandomState = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
        memory_limit: float | str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_cluster_size = min_cluster_size
        self.namer = namer
        self.node_filter = node_filter
        self.attribute_filter = attribute_filter
        self.features = features
        self.encoder = encoder
        self.distil = distil
        self.normalize = normalize
        self.device = device
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress
        self.memory_limit = memory_limit

    def fit(
        self,
        X: Data,
        y: object = None,
        *,
        adjacency: Graph = None,
        ids: Iterable[Id] | None = None,
    ) -> Self:
        """Group the texts or the rows of ``X``, given their links. ``y`` is ignored.

        ``ids`` is as for :meth:`DSGCClassifier.fit`.
        """
        identities, adjacency = Identities.read(X, ids, adjacency)
        texts: Sequence[object] | None
        asked, (texts, matrix) = self._check_options(), split_texts(X)
        if texts is not None:
            X = texts if matrix is None else WithVectors(texts, matrix)
        elif self.namer is not None:
            raise InputError("namer applies to texts, but X is a matrix; leave it None")
        else:
            X = matrix
        with self._run() as run:
            paper = asked.normalize is not None
            targets = Targets(asked.k or 0)
            collection, remarks, *_ = self._read(X, adjacency, run, paper=paper, targets=targets)
            identities.check_count(len(collection))
            if texts is not None and self._sources is not None:
                texts = self._sources.as_read(texts)
            for name in ("n_clusters", "min_cluster_size"):
                if not is_auto(value := getattr(self, name)) and value > (n := len(collection)):
                    raise InputError(
                        f"{name}={value} is more than the n_samples={n} documents; lower it"
                    )
            words = None if self.features_ is None else tuple(self.features_.vocabulary_)
            with run.limits():
                run = self._placed(run, collection, asked.k if paper and asked.k else RANK)
                found = find_clusters(collection, words, asked, run)
                self._projection, self._tree, tree = found.projection, found.tree, found.tree
                self._set_results(results := found.results)
                profiles = describe(collection, self.labels_, results.margins, run)
                self._contrasts, self._typicality = profiles
                if texts is None or self.features_ is None:
                    names = name_columns(collection, self._column_names(), tree, results.leaves)
                else:
                    documents = results.leaves, found.points, collection.distinct
                    names = name_texts(texts, self.features_, tree, *documents, run)
            if self.namer is not None and texts is not None:
                shown = [[texts[row] for row in rows] for rows in self.typical_documents(_SHOWN)]
                names = renamed(names, tree, self.namer, shown)
        self._set_names(names)
        self.summary_ = f"{found.summary} {remarks}".strip()
        self.ids_, self._pandas_index = identities
        self.groups_ = self.text_columns_ = None
        if asked.k and self.n_clusters_ < asked.k:
            cause = "the smoothed documents have no more distinct values"
            if asked.least > 1:
                cause = f"the others had fewer than min_cluster_size={asked.least} documents"
            warnings.warn(
                f"found only {self.n_clusters_} of the n_clusters={asked.k} clusters, "
                f"because {cause}",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _check_options(self) -> Request:
        if not (is_auto(self.normalize) or isinstance(self.normalize, bool | np.bool_)):
            raise InputError(f"normalize must be 'auto', True or False; got {self.normalize!r}")
        if isinstance(self.n_clusters, str) and not is_auto(self.n_clusters):
            raise InputError(f"n_clusters must be a number or 'auto'; got {self.n_clusters!r}")
        if not (self.namer is None or callable(self.namer)):
            raise InputTypeError(
                f"namer must be None or a function of (words, texts); got {self.namer!r}"
            )
        self._check_not_lost("namer")
        return Request(
            None if is_auto(self.n_clusters) else check_int("n_clusters", self.n_clusters),
            read_walk(self.node_filter),
            None if is_auto(self.normalize) else bool(self.normalize),
            check_int("min_cluster_size", self.min_cluster_size),
        )

    def _set_results(self, results: Results) -> None:
        self._results, self.n_clusters_ = results, self._tree.n_clusters
        self.levels_ = list(self._tree.paths[:, results.leaves])
        self.labels_, self.margins_ = self.levels_[self._tree.main], results.margins
        self.outliers_, self.uninformed_ = results.outliers, results.uninformed

    def _set_names(self, names: Names) -> None:
        self.level_names_, self._keywords = names
        self.level_ = self._tree.main
        self.names_ = self.level_names_[self.level_]

    def _level_names(self) -> list[list[str]]:
        """``level_names_``, with any list that a user has put in the place of ``names_``."""
        if len(self.names_) != self.n_clusters_:
            raise InputError(f"names_ must have a name for each of the {self.n_clusters_} clusters")
        names = [*self.level_names_]
        names[self.level_] = list(map(str, self.names_))
        return names

    def predict(self, X: Data, *, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The clusters of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        leaves = self._predict_new(X, adjacency, links).leaves
        return self._tree.paths[self.level_, leaves]

    def _predict_new(self, X: Data, adjacency: Graph, links: Graph) -> Results:
        points, fingerprints = self._place(X, adjacency, links)
        placed = self._tree.place(points, fingerprints)
        uninformed = np.isinf(placed.distances)
        return Results(placed.leaves, placed.margins, self._tree.outliers(placed), uninformed)

    def to_frame(
        self,
        X: Data | None = None,
        *,
        ids: Iterable[Id] | None = None,
        adjacency: Graph = None,
        links: Graph = None,
        backend: str = "pandas",
    ) -> Frame:
        """As :meth:`DSGCClassifier.to_frame`, with the columns of the ``cluster`` command.

        Those are ``cluster``, ``topic_name``, ``margin``, ``outlier``, and the topic at each level,
        from ``level_1``.
        """
        check_is_fitted(self)
        if X is not None:
            identities, adjacency = Identities.read(X, ids, adjacency)
            return identities.frame(self._table(self._predict_new(X, adjacency, links)), backend)
        check_no_new_documents(ids=ids, adjacency=adjacency, links=links)
        if self._projection.fitted is None:
            raise InputError("the model was saved with documents=False; pass documents as X")
        return Identities(self.ids_, self._pandas_index).frame(self._table(self._results), backend)

    def _table(self, results: Results) -> dict[str, np.ndarray]:
        levels = self._tree.paths[:, results.leaves]
        pairs = zip(self._level_names(), levels, strict=True)
        names = [np.array(own, object)[at] for own, at in pairs]
        return {
            "cluster": levels[self.level_],
            "topic_name": names[self.level_],
            "margin": results.margins,
            "outlier": results.outliers,
            **{f"level_{number}": column for number, column in enumerate(names, 1)},
        }

    def top_words(self, n: int = 10) -> list[list[str]]:
        """For each cluster, up to ``n`` words that most set it apart from the collection.

        After a matrix, the words are the names or the numbers of its columns.
        """
        check_is_fitted(self)
        names, n = self._column_names(), check_int("n", n)
        ranked = np.argsort(-self._contrasts, axis=0, kind="stable")[:n]
        return [
            names[best[scores[best] >= 0]].tolist()
            for best, scores in zip(ranked.T, self._contrasts.T, strict=True)
        ]

    def typical_documents(self, n: int = 3) -> list[np.ndarray]:
        """For each cluster, the rows of up to ``n`` documents whose own words fit it best.

        No two of a cluster's are copies of one text.
        """
        check_is_fitted(self)
        n = check_int("n", n)
        if self._projection.fitted is None:
            raise InputError("the model was saved with documents=False, so it has none to show")
        order = np.lexsort((-self._typicality, self.labels_))
        order = order[self._typicality[order] >= 0]
        ends = np.bincount(self.labels_[order], minlength=self.n_clusters_).cumsum()
        return [rows[:n].copy() for rows in np.split(order, ends[:-1])]

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        documents: bool = True,
        ids: Iterable[str] | None = None,
        groups: Mapping[str, Iterable[str]] | None = None,
        text_columns: Iterable[str] | None = None,
    ) -> None:
        """Write the model to a file that :func:`dsgc_fast.load` reads.

        The file holds the options, the vocabulary, the weights, the levels and the names. Unless
        ``documents=False``, it also holds the fitted documents' links, a short vector for each and
        their results. The other options are those of :meth:`DSGCClassifier.save`.
        """
        state = self._state(documents=documents)
        origin = {
            "ids": as_texts(self.ids_) if ids is None else ids,
            "groups": self.groups_ if groups is None else groups,
            "text_columns": self.text_columns_ if text_columns is None else text_columns,
        }
        n_documents = None if state["fitted"] is None else len(state["fitted"])
        state |= write_origin(origin, n_documents, self._link_separator)
        write_archive(path, self._kind, state if documents else without_rare_words(state))

    def _state(self, *, documents: bool = True) -> State:
        state = super()._state(documents=documents) | write_tree(self._tree)
        if state["fitted"] is not None:
            state |= write_results(self._results) | {"typicality": self._typicality}
        levels = write_names(Names(self._level_names(), self._keywords))
        return state | {"contrasts": self._contrasts, "names": levels}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        model._tree = tree = read_tree(state, len(model._projection.axes.offset))
        model.n_clusters_, n_columns = tree.n_clusters, len(model._column_names())
        model._contrasts = saved_array(state, "contrasts", n_columns, model.n_clusters_)
        if (fitted := model._projection.fitted) is not None:
            model._set_results(read_results(state, len(fitted), tree))
            model._typicality = saved_array(state, "typicality", len(fitted))
        if "names" in state:
            model._set_names(read_names(state["names"], tree))
        else:
            words = model.top_words()
            model._set_names(Names([short_names(words)], [words]))
        n_documents = None if fitted is None else len(fitted)
        model.ids_, model.groups_, model.text_columns_ = read_origin(state, n_documents)
        return model
