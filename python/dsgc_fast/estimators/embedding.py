"""``DSGCEmbedding``: a short vector for each document."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from ..heads.links import weigh_links
from ..heads.topics import Head
from ..io.archive import State
from ..text.features import TextFeatures
from ..validation.options import check_int
from .base import is_auto
from .projection import ProjectionEstimator, all_or_nothing, check_flag, saved_array, walk_filter

# The last vectors need not converge: any near them keeps almost as much of Z.
PASSES = 4


class DSGCEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ProjectionEstimator):
    """Vectors that reflect each document's words and links: the rows of U Σ, for G X F ≈ U Σ Vᵀ.

    Their dot products approximate those of the rows of Z = G X F, which is never formed.

    Parameters
    ----------
    n_components
        The length of the vectors. Past the rank of Z they hold zeros.
    node_filter
        G: ``"auto"``, ``None``, an order of the random walk, or a function from graph to filter.
        "auto" averages over walks of 1 to 4 steps, if the links add to what the words say.
    attribute_filter
        F: ``"auto"``, ``None``, ``"ppmi"``, a ``WordGraph`` or, with a matrix X, a filter.
    features
        A ``TextFeatures`` that turns texts into X; by default ``TextFeatures()``.
    normalize
        Whether to scale each vector to length 1.
    device
        Where the singular vectors are found: ``"auto"``, ``"cpu"`` or ``"cuda"``.
    random_state, n_threads, progress
        The seed, the number of workers, and whether to show a progress bar.

    Attributes
    ----------
    singular_values_ : ndarray of shape (n_components,)
    summary_ : str
        What was chosen, in plain words.
    features_ : TextFeatures or None
    """

    _kind = "embedding"

    def __init__(
        self,
        n_components: int = 128,
        *,
        node_filter: Any = "auto",
        attribute_filter: Any = "auto",
        features: TextFeatures | None = None,
        normalize: bool = False,
        device: Any = "auto",
        random_state: Any = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.normalize = normalize
        self.node_filter, self.attribute_filter = node_filter, attribute_filter
        self.features, self.device = features, device
        self.random_state, self.n_threads, self.progress = random_state, n_threads, progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None, *, adjacency: Any = None) -> Self:
        """Find the directions from texts or a matrix ``X``, and their links. ``y`` is ignored."""
        self.fit_transform(X, adjacency=adjacency)
        return self

    @all_or_nothing
    def fit_transform(self, X: Any, y: Any = None, *, adjacency: Any = None) -> np.ndarray:
        """Fit, and return a float32 row for each document."""
        k = check_int("n_components", self.n_components, maximum=2**16)
        unit = check_flag("normalize", self.normalize)
        collection = self._read_collection(X, adjacency)
        with self._solver(collection, k) as solver:
            auto = is_auto(self.node_filter)
            evidence = weigh_links(collection.X, collection.graph, solver) if auto else None
            walk, summary = self._choose_walk(collection, evidence)
            G = walk_filter(walk, collection.graph)
            Z = solver.convolve(collection.X, G, collection.F)
            values, right = solver.svd(Z, k, max_passes=PASSES)[1:]
            head = Head.through_origin(solver.apply(collection.F, right), unit=unit)
            self._projection, points = self._project(collection, solver, walk, G, head)
        self.singular_values_, self.summary_ = values.astype(np.float32), summary
        if (rank := np.count_nonzero(values)) < k:
            warnings.warn(
                f"the documents span only {rank} dimensions, so the last {k - rank} of the "
                f"n_components={k} columns are zero",
                stacklevel=4,
            )
        return points

    def transform(self, X: Any, *, adjacency: Any = None, links: Any = None) -> np.ndarray:
        """The vectors of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        return self._place(X, adjacency, links)

    @property
    def _n_features_out(self) -> int:
        return len(self.singular_values_)

    def _state(self, *, documents: bool = True) -> State:
        return super()._state(documents=documents) | {"singular_values": self.singular_values_}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        width = model._projection.weights.shape[1]
        model.singular_values_ = saved_array(state, "singular_values", width)
        return model
