"""``KNNTransformer``: the neighbour search as a step of a scikit-learn pipeline."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..devices import to_host
from ..errors import InputError
from ..validation.frames import stack_vectors
from ..validation.options import check_choice, check_int
from .knn import MODES, check_search, csr_from_rows, knn_search


class KNNTransformer(  # type: ignore[call-arg]
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):
    """Turn vectors into the sparse graph of their nearest fitted vectors.

    It stands in for scikit-learn's ``KNeighborsTransformer`` before an estimator that takes a
    precomputed graph, such as ``TSNE``, ``SpectralClustering``, ``Isomap`` or
    ``KNeighborsClassifier``. As they expect, each row runs from near to far, a fitted vector comes
    first among its own neighbours, and distances of zero are stored.

    Parameters
    ----------
    n_neighbors : int
        Entries in a row. With ``mode="distance"`` there is one more, so that a fitted vector has
        this many besides itself. Before ``TSNE``, take 3 × perplexity + 1.
    mode : {"distance", "connectivity"}
        Store the distances or ones.
    metric, method, recall, random_state, n_threads, progress
        As in :func:`dsgc_fast.knn_graph`. scikit-learn's estimators refuse negative distances,
        so use ``"inner_product"`` with ``mode="connectivity"``.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of fitted vectors, and so of columns in the graph.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        mode: str = "distance",
        metric: str = "euclidean",
        method: str = "auto",
        recall: float = 0.95,
        random_state: int | None = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.metric = metric
        self.method = method
        self.recall = recall
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Keep the vectors. The work is done by ``transform``."""
        self._row_length()
        check_search(self.metric, self.method, self.recall)
        self._vectors = self._read(X, reset=True)
        self._n_features_out = self.n_samples_fit_ = len(self._vectors)
        return self

    def transform(self, X: ArrayLike) -> sparse.csr_array:
        """The float64 graph from each row of ``X`` to its nearest fitted vectors."""
        check_is_fitted(self)
        rows, k = self._read(X, reset=False), self._row_length()
        if k > self.n_samples_fit_:
            raise InputError(
                f"n_neighbors={self.n_neighbors} needs at least {k} fitted vectors, "
                f"but n_samples = {self.n_samples_fit_}; lower n_neighbors"
            )
        is_fitted_data = rows is self._vectors or np.array_equal(rows, self._vectors)
        indices, distances = knn_search(
            self._vectors,
            k,
            queries=None if is_fitted_data else rows,
            metric=self.metric,
            method=self.method,
            recall=self.recall,
            random_state=self.random_state,
            n_threads=self.n_threads,
            progress=self.progress,
        )
        # Estimators would convert float32, and SciPy's conversion puts each row in column order.
        data = distances.astype(np.float64) if self.mode == "distance" else np.ones(indices.shape)
        indptr = np.arange(0, indices.size + 1, k)
        return csr_from_rows(indptr, indices.ravel(), data.ravel(), self.n_samples_fit_)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing, since a data frame would make the sparse result dense."""
        return self

    def _row_length(self) -> int:
        extra = check_choice("mode", self.mode, MODES) == "distance"
        return check_int("n_neighbors", self.n_neighbors) + extra

    def _read(self, X: ArrayLike, *, reset: bool) -> np.ndarray:
        rows = stack_vectors(to_host(X), "X")
        return validate_data(self, rows, reset=reset, dtype=[np.float64, np.float32], order="C")
