"""``DSGCClustering``: groups of documents, with no labels."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from ..heads.spectral import k_means, nearest_centre
from ..io.archive import State
from ..text.features import TextFeatures
from ..validation.options import check_int
from .base import PAPER_ORDER, build_node_filter, is_auto
from .projection import ProjectionEstimator, check_flag, saved_array


class DSGCClustering(ClusterMixin, ProjectionEstimator):
    """Spectral clustering on the kernel Z Zᵀ: k-means on the leading left singular vectors of Z."""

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

    def fit(self, X: Any, y: Any = None, *, adjacency: Any = None) -> Self:
        """Group the texts or the rows of ``X``, given their links. ``y`` is ignored."""
        k = check_int("n_clusters", self.n_clusters)
        unit = is_auto(self.normalize) or check_flag("normalize", self.normalize)
        rng = self._generator()
        collection = self._read_collection(X, adjacency)
        if k > (n := collection.X.shape[0]):
            raise ValueError(f"n_clusters={k} is more than the n_samples={n} documents; lower it")
        node_filter = PAPER_ORDER if is_auto(self.node_filter) else self.node_filter
        G = build_node_filter(node_filter, collection.graph)
        _, values, right = self._svd(self._convolve(collection.X, G, collection.F), k, rng)
        directions = right / np.where(values > 0, values, 1)
        points = self._project(collection, directions, node_filter, unit=unit)
        self.cluster_centers_ = k_means(points, k, rng)
        self.labels_ = nearest_centre(points, self.cluster_centers_)
        if len(self.cluster_centers_) < k:
            warnings.warn(
                f"found only {len(self.cluster_centers_)} of the n_clusters={k} clusters, because "
                "the smoothed documents have no more distinct values",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict(self, X: Any, *, adjacency: Any = None, links: Any = None) -> np.ndarray:
        """The clusters of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        return nearest_centre(self._place(X, adjacency, links), self.cluster_centers_)

    def _state(self, *, documents: bool = True) -> State:
        return super()._state(documents=documents) | {"centres": self.cluster_centers_}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        width = model._projection.weights.shape[1]
        model.cluster_centers_ = saved_array(state, "centres", None, width)
        return model
