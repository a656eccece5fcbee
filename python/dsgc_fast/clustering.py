"""``DSGCClustering``: groups of documents, with no labels."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .cluster.model import ClusteringOptions, Topics, fit_topics, shortfall
from .cluster.naming import Namer
from .encoders.choice import EncoderOption
from .errors import InputError
from .features.options import AttributeFilter, Device, Distil, NodeFilter, RandomState
from .saved.clustering import save_topics
from .saved.origin import renamed
from .scikit import check_no_new_documents, get_options, get_parameters, set_input_attributes
from .tables.documents import Data, Graph, Groups, as_documents
from .tables.ids import Id
from .text.features import TextFeatures
from .validation.frames import Frame, make_frame


class DSGCClustering(ClusterMixin, BaseEstimator):
    """Finds a collection's topics from its words and links, at several levels, and names them.

    The paper's method is k-means on the ``n_clusters`` leading left singular vectors of Z, which is
    spectral clustering on the kernel Z Zᵀ. It is ``node_filter=2, attribute_filter="ppmi",
    head="spectral"``. Neither Z nor the kernel is formed.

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
        repeats; a spectral head has the paper's.
    encoder, distil
        As for :class:`DSGCClassifier`. The encoder's vectors stand beside those of X F.
    head
        What k-means sees. ``"auto"`` takes the axes along which neighbouring documents agree, in
        every source. ``"spectral"`` takes the singular vectors, and ``"normalized_spectral"``
        scales their rows to length 1.
    device
        Where the products and singular vectors are found: ``"auto"``, ``"cpu"`` or ``"cuda"``.
    random_state, n_threads, progress
        The seed, the number of workers, and whether to show a progress bar.
    memory_limit
        As for :class:`DSGCClassifier`.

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
    model_ : Topics
        The whole fitted model, as the command uses it.
    features_ : TextFeatures or None
    ids_ : tuple or None
        The ids that ``fit`` was given, or in a loaded model their text.
    groups_, text_columns_
        Those of the fitted ``Documents``, or what ``save`` was given; else ``None``. In a loaded
        model, the groups' values are hashed.

    Examples
    --------
    >>> texts = ["late parcel", "lost parcel", "parcel is late", "reset password", "new password"]
    >>> DSGCClustering(2).fit(texts).labels_.tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        min_cluster_size: int = 1,
        namer: Namer | None = None,
        node_filter: NodeFilter = "auto",
        attribute_filter: AttributeFilter = "auto",
        features: TextFeatures | None = None,
        encoder: EncoderOption | None = None,
        distil: Distil = "auto",
        head: str = "auto",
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
        self.head = head
        self.device = device
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress
        self.memory_limit = memory_limit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def model_(self) -> Topics:
        """The fitted model, with the options and ``names_`` as they now stand."""
        check_is_fitted(self)
        options = get_options(self, ClusteringOptions)
        return replace(self._model, options=options).with_names(self.names_)

    def fit(
        self, X: Data, y: object = None, adjacency: Graph = None, *, ids: Iterable[Id] | None = None
    ) -> Self:
        """Group ``Documents``, texts or the rows of a matrix, given their links. ``y`` is ignored.

        ``ids`` is as for :meth:`DSGCClassifier.fit`.
        """
        documents = as_documents(X, adjacency, ids=ids, n_threads=self.n_threads)
        model = fit_topics(documents, get_options(self, ClusteringOptions))
        self._set_model(model)
        if message := shortfall(model):
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(
        self, X: Data, y: object = None, adjacency: Graph = None, *, ids: Iterable[Id] | None = None
    ) -> np.ndarray:
        """Fit, and return ``labels_``."""
        return self.fit(X, y, adjacency, ids=ids).labels_

    def predict(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The clusters of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        model = self.model_
        return model.place(as_documents(X, adjacency, words=model.space.words), links).labels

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
        model = self.model_
        if X is None:
            check_no_new_documents(ids=ids, adjacency=adjacency, links=links)
            results, ids, origin = model.results, model.ids, model.origin
        else:
            documents = as_documents(X, adjacency, ids=ids, words=model.space.words)
            results, ids, origin = model.place(documents, links), documents.ids, documents.origin
        if results is None:
            raise InputError("the model was saved with documents=False; pass documents as X")
        first = {} if ids is None else {"id": np.fromiter(ids, object)}
        return make_frame(first | model.columns(results), origin.index, backend)

    def top_words(self, n: int = 10) -> list[list[str]]:
        """For each cluster, up to ``n`` words that most set it apart from the collection.

        After a matrix, the words are the names or the numbers of its columns.
        """
        return self.model_.top_words(n)

    def typical_documents(self, n: int = 3) -> list[np.ndarray]:
        """For each cluster, the rows of up to ``n`` documents whose words fit it best.

        No two of a cluster's are copies of one text.
        """
        return self.model_.typical_documents(n)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        documents: bool = True,
        ids: Iterable[str] | None = None,
        groups: Groups | None = None,
        text_columns: Iterable[str] | None = None,
    ) -> None:
        """Write the model to a file that :func:`dsgc_fast.load` reads.

        The file holds the options, the vocabulary, the weights, the levels and the names. Unless
        ``documents=False``, it also holds the fitted documents' links, a short vector for each and
        their results. The other options are those of :meth:`DSGCClassifier.save`.
        """
        model = self.model_
        known, origin = renamed(
            model.ids, model.origin, ids=ids, groups=groups, text_columns=text_columns
        )
        save_topics(replace(model, ids=known, origin=origin), path, documents=documents)

    @classmethod
    def from_model(cls, model: Topics) -> Self:
        """The fitted estimator whose ``model_`` this is."""
        estimator = cls(**get_parameters(model.options))
        estimator._set_model(model)
        return estimator

    def _set_model(self, model: Topics) -> None:
        self._model, self.summary_ = model, model.summary
        self.n_clusters_, self.level_ = model.n_clusters, model.level
        self.level_names_, self.names_ = model.names, model.names[model.level]
        self.ids_ = None if model.ids is None else tuple(model.ids)
        self.groups_ = model.origin.groups or None
        self.text_columns_ = model.origin.text_columns or None
        set_input_attributes(self, model.space)
        if (results := model.results) is not None:
            self.labels_, self.levels_ = results.labels, list(results.levels)
            self.margins_, self.outliers_ = results.margins, results.outliers
            self.uninformed_ = results.uninformed
