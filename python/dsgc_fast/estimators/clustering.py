"""``DSGCClustering``: groups of documents, with no labels."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..cluster.fitting import find_clusters
from ..cluster.spectral import nearest_centre
from ..cluster.topics import RANK
from ..encoders.choice import EncoderOption
from ..io.archive import State, saved_array
from ..model.embeddings import Distil
from ..model.run import RandomState
from ..text.features import TextFeatures
from ..validation.options import check_int, is_auto
from .inputs import AttributeFilter, Data, Device, Graph, NodeFilter, read_walk
from .projection import ProjectionEstimator

# What a file holds for each document: the key, the attribute and the type.
_PER_DOCUMENT = {
    "labels": ("labels_", "i8"),
    "margins": ("margins_", "f4"),
    "uninformed": ("uninformed_", "?"),
    "typicality": ("_typicality", "f4"),
}


class DSGCClustering(ClusterMixin, ProjectionEstimator):
    """Groups documents by their words and their links, through Z = G X F.

    The paper's method is k-means on the ``n_clusters`` leading left singular vectors of Z, which is
    spectral clustering on the kernel Z Zᵀ. It is ``node_filter=2, attribute_filter="ppmi",
    normalize=False``. Neither Z nor the kernel is formed.

    Parameters
    ----------
    n_clusters
        How many groups to find, or ``"auto"`` to choose up to 60.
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
        length 1. ``"auto"`` takes twice as many axes, centred, and then lets each cluster's
        distribution of words refine the result.
    device
        Where the products and singular vectors are found: ``"auto"``, ``"cpu"`` or ``"cuda"``.
    random_state, n_threads, progress
        The seed, the number of workers, and whether to show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_documents,)
        Each document's cluster. The largest is 0.
    n_clusters_ : int
    margins_ : ndarray of shape (n_documents,)
        From 0, for a document halfway between two clusters, to 1.
    uninformed_ : ndarray of shape (n_documents,)
        Whether each document has no link and no word that another has, so
        that its cluster is a guess.
    summary_ : str
        What was chosen, in plain words.
    features_ : TextFeatures or None

    Examples
    --------
    >>> texts = ["late parcel", "lost parcel", "parcel is late", "reset password", "new password"]
    >>> DSGCClustering(2).fit(texts).labels_.tolist()
    [0, 0, 0, 1, 1]
    """

    _kind = "clustering"

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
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
    ) -> None:
        self.n_clusters = n_clusters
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

    def fit(self, X: Data, y: object = None, *, adjacency: Graph = None) -> Self:
        """Group the texts or the rows of ``X``, given their links. ``y`` is ignored."""
        k, walk = self._check_options(), read_walk(self.node_filter)
        normalize = None if is_auto(self.normalize) else bool(self.normalize)
        with self._run() as run:
            collection, remarks, _ = self._read(X, adjacency, run, paper=normalize is not None)
            if k and k > (n := len(collection)):
                raise ValueError(
                    f"n_clusters={k} is more than the n_samples={n} documents; lower it"
                )
            with run.limits():
                run = self._placed(run, collection, RANK if normalize is None else k or RANK)
                found = find_clusters(collection, k, walk, normalize, run)
        self._projection, self._centres = found.projection, found.centres
        self._contrasts, self._typicality = found.profiles
        self.labels_, self.margins_ = found.labels, found.margins
        self.uninformed_ = found.uninformed
        self.n_clusters_, self.summary_ = len(found.centres), f"{found.summary} {remarks}".strip()
        if self.n_clusters_ < found.n_wanted:
            warnings.warn(
                f"found only {self.n_clusters_} of the n_clusters={found.n_wanted} clusters, "
                "because the smoothed documents have no more distinct values",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _check_options(self) -> int | None:
        """The number of clusters, or ``None`` if it is to be chosen."""
        if not (is_auto(self.normalize) or isinstance(self.normalize, bool | np.bool_)):
            raise ValueError(f"normalize must be 'auto', True or False; got {self.normalize!r}")
        if is_auto(self.n_clusters):
            return None
        if isinstance(self.n_clusters, str):
            raise ValueError(f"n_clusters must be a number or 'auto'; got {self.n_clusters!r}")
        return check_int("n_clusters", self.n_clusters)

    def predict(self, X: Data, *, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The clusters of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        return nearest_centre(self._place(X, adjacency, links), self._centres)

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
            raise ValueError("the model was saved with documents=False, so it has none to show")
        order = np.lexsort((-self._typicality, self.labels_))
        order = order[self._typicality[order] >= 0]
        ends = np.bincount(self.labels_[order], minlength=self.n_clusters_).cumsum()
        return [rows[:n].copy() for rows in np.split(order, ends[:-1])]

    def _state(self, *, documents: bool = True) -> State:
        state = super()._state(documents=documents)
        if state["fitted"] is not None:
            state |= {key: getattr(self, name) for key, (name, _) in _PER_DOCUMENT.items()}
        return state | {"centres": self._centres, "contrasts": self._contrasts}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        n_columns, width = len(model._column_names()), model._projection.axes.weights.shape[1]
        model._centres = saved_array(state, "centres", None, width)
        model.n_clusters_ = len(model._centres)
        model._contrasts = saved_array(state, "contrasts", n_columns, model.n_clusters_)
        if (fitted := model._projection.fitted) is not None:
            for key, (name, dtype) in _PER_DOCUMENT.items():
                setattr(model, name, saved_array(state, key, len(fitted), dtype=dtype))
            if not 0 <= model.labels_.min() <= model.labels_.max() < model.n_clusters_:
                raise ValueError("a document's cluster is out of range")
        return model
