"""``DSGCClustering``: groups of documents, with no labels."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..filters import Filter
from ..heads.links import weigh_links
from ..heads.profiles import describe
from ..heads.solver import Solver, counts_or_none
from ..heads.spectral import count_clusters, k_means, margins, nearest_centre
from ..heads.topics import RANK, Head, Space, default_head
from ..io.archive import State
from ..text.features import TextFeatures
from ..validation.options import check_int
from .base import Collection, is_auto
from .projection import ProjectionEstimator, all_or_nothing, saved_array, walk_filter

# The number of clusters is read from this many documents.
_COUNTED = 3_000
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
        A ``TextFeatures`` that turns texts into X; by default ``TextFeatures()``.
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
        Whether each document has no known word and no link, so that its cluster is a guess.
    summary_ : str
        What was chosen, in plain words.
    features_ : TextFeatures or None
    """

    _kind = "clustering"

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        node_filter: Any = "auto",
        attribute_filter: Any = "auto",
        features: TextFeatures | None = None,
        normalize: bool | str = "auto",
        device: Any = "auto",
        random_state: Any = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.node_filter = node_filter
        self.attribute_filter = attribute_filter
        self.features = features
        self.normalize = normalize
        self.device = device
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, *, adjacency: Any = None) -> Self:
        """Group the texts or the rows of ``X``, given their links. ``y`` is ignored."""
        k = self._check_options()
        collection = self._read_collection(X, adjacency)
        if k and k > (n := collection.X.shape[0]):
            raise ValueError(f"n_clusters={k} is more than the n_samples={n} documents; lower it")
        counts = counts_or_none(collection.X)
        if counted := counts is not None:
            collection = replace(collection, X=counts)
        with self._solver(collection, RANK if is_auto(self.normalize) else k or RANK) as solver:
            chooses = k is None or is_auto(self.normalize) or is_auto(self.node_filter)
            evidence = weigh_links(collection.X, collection.graph, solver) if chooses else None
            walk, about_links = self._choose_walk(collection, evidence)
            G = walk_filter(walk, collection.graph)
            faint = G is not None and evidence is not None and not evidence.reliability
            k, about_count, head = self._fit_head(
                collection, solver, G, k, counts=counted, faint=faint
            )
            projection, points = self._project(collection, solver, walk, G, head)
            centres = k_means(points, k, solver.rng) if head.centres is None else head.centres
            labels = nearest_centre(points, centres)
            profiles = describe(collection.X, labels, len(centres), solver, counts=counted)
        self._projection, self._centres = projection, centres
        self._contrasts, self._typicality = profiles.contrasts, profiles.typicality
        self.labels_, self.margins_ = labels, margins(points, centres)
        self.uninformed_ = profiles.empty & (np.diff(collection.graph.indptr) == 0)
        self.n_clusters_ = len(centres)
        plural = "s" * (len(centres) > 1)
        self.summary_ = f"Found {len(centres)} cluster{plural}{about_count}. {about_links}"
        if len(centres) < k:
            warnings.warn(
                f"found only {len(centres)} of the n_clusters={k} clusters, because the smoothed "
                "documents have no more distinct values",
                ConvergenceWarning,
                stacklevel=3,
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

    def _fit_head(
        self, collection: Collection, solver: Solver, G: Filter | None, k: int | None, **kind: bool
    ) -> tuple[int, str, Head]:
        """The number of clusters, a remark on it, and the head. ``kind`` is for ``Space``."""
        X, F, remark = collection.X, collection.F, ""
        if k is None or is_auto(self.normalize):
            space = Space(X, G, F, k or 1, solver, **kind)
        if k is None:
            k, clear = count_clusters(space.points(None, solver.sample(X.shape[0], _COUNTED)))
            remark = (
                ", a number that stands out"
                if clear
                else "; the topics shade into each other, so more or fewer would also do"
            )
        if is_auto(self.normalize):
            return k, remark, default_head(space, X, G, F, k, solver)
        values, right = solver.svd(solver.convolve(X, G, F), k)[1:]
        weights = solver.apply(F, right / np.where(values > 0, values, 1))
        return k, remark, Head.through_origin(weights, unit=bool(self.normalize))

    def predict(self, X: Any, *, adjacency: Any = None, links: Any = None) -> np.ndarray:
        """The clusters of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        return nearest_centre(self._place(X, adjacency, links), self._centres)

    def top_words(self, n: int = 10) -> list[list[str]]:
        """For each cluster, up to ``n`` words whose mean weight most exceeds the collection's.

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
        """For each cluster, the rows of up to ``n`` documents whose own words fit it best."""
        check_is_fitted(self)
        n = check_int("n", n)
        if self._projection.fitted is None:
            raise ValueError("the model was saved with documents=False, so it has none to show")
        order = np.lexsort((-self._typicality, self.labels_))
        ends = np.bincount(self.labels_, minlength=self.n_clusters_).cumsum()
        return [rows[:n].copy() for rows in np.split(order, ends[:-1])]

    def _state(self, *, documents: bool = True) -> State:
        state = super()._state(documents=documents)
        if state["fitted"] is not None:
            state |= {key: getattr(self, name) for key, (name, _) in _PER_DOCUMENT.items()}
        return state | {"centres": self._centres, "contrasts": self._contrasts}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        n_columns, width = model._projection.weights.shape
        model._centres = saved_array(state, "centres", None, width)
        model.n_clusters_ = len(model._centres)
        model._contrasts = saved_array(state, "contrasts", n_columns, model.n_clusters_)
        if (fitted := model._projection.fitted) is not None:
            for key, (name, dtype) in _PER_DOCUMENT.items():
                setattr(model, name, saved_array(state, key, len(fitted), dtype=dtype))
            if not 0 <= model.labels_.min() <= model.labels_.max() < model.n_clusters_:
                raise ValueError("a document's cluster is out of range")
        return model
