"""``DSGCEmbedding``: a short vector for each document."""

import warnings
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from .encoders.choice import EncoderOption
from .estimators.inputs import AttributeFilter, Data, Device, Graph, NodeFilter, read_walk
from .estimators.projection import ProjectionEstimator
from .features.embeddings import Distil
from .features.joined import join_embeddings
from .features.links import weigh_links
from .features.projection import Axes, Projection, choose_walk
from .features.run import RandomState
from .features.walk import node_filter
from .io.archive import State, saved_array
from .linalg.rows import take_rows
from .text.features import TextFeatures
from .validation.options import check_flag, check_int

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
        A ``TextFeatures`` that turns texts into X. The default keeps every word and discounts
        repeats.
    encoder, distil
        As for :class:`DSGCClassifier`. The encoder's vectors stand beside those of X F.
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

    Examples
    --------
    >>> texts = ["late parcel", "parcel is late", "reset password", "password reset link"]
    >>> vectors = DSGCEmbedding(2, normalize=True).fit_transform(texts)
    >>> bool(vectors[0] @ vectors[1] > 0.9 > vectors[0] @ vectors[2])
    True
    """

    _kind = "embedding"

    def __init__(
        self,
        n_components: int = 128,
        *,
        node_filter: NodeFilter = "auto",
        attribute_filter: AttributeFilter = "auto",
        features: TextFeatures | None = None,
        encoder: EncoderOption | None = None,
        distil: Distil = "auto",
        normalize: bool = False,
        device: Device = "auto",
        random_state: RandomState = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
        memory_limit: float | str | None = None,
    ) -> None:
        self.n_components = n_components
        self.normalize = normalize
        self.node_filter, self.attribute_filter = node_filter, attribute_filter
        self.encoder, self.distil = encoder, distil
        self.features, self.device = features, device
        self.random_state, self.n_threads, self.progress = random_state, n_threads, progress
        self.memory_limit = memory_limit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _columns(self) -> int:
        return self.n_components

    def fit(self, X: Data, y: object = None, *, adjacency: Graph = None) -> Self:
        """Find the directions from texts or a matrix ``X``, and their links. ``y`` is ignored."""
        self.fit_transform(X, adjacency=adjacency)
        return self

    def fit_transform(self, X: Data, y: object = None, *, adjacency: Graph = None) -> np.ndarray:
        """Fit, and return a float32 row for each document."""
        k = check_int("n_components", self.n_components, maximum=2**16)
        unit = check_flag("normalize", self.normalize)
        asked = read_walk(self.node_filter)
        with self._run() as run:
            collection, remarks, *_ = self._read(X, adjacency, run)
            with run.limits():
                run = self._placed(run, collection, k)
                evidence = weigh_links(collection, run) if asked is None else None
                walk, summary = choose_walk(asked, collection, evidence)
                G, joined = node_filter(walk, collection.graph), join_embeddings(collection, run)
                if joined is not None:
                    collection = joined.collection(collection, run)
                # G needs every row. Without it, copies count once if the features say so.
                once = G is None and self.features_ is not None and self.features_.discount_repeats
                rows = take_rows(collection.X, collection.distinct) if once else collection.X
                Z = run.convolve(rows, G, collection.F)
                _, values, right = run.svd(Z, k, max_passes=PASSES)
                axes = Axes.through_origin(run.apply(collection.F, right), unit=unit)
                projection = Projection.fit(collection, None, axes, walk, run)
                self._projection = replace(projection, joined=joined)
                points = projection.points(G, run)
        self.singular_values_ = values.astype(np.float32)
        self.summary_ = f"{summary} {remarks}".strip()
        if (rank := np.count_nonzero(values)) < k:
            warnings.warn(
                f"the documents span only {rank} dimensions, so the last {k - rank} of the "
                f"n_components={k} columns are zero",
                stacklevel=3,
            )
        return points

    def transform(self, X: Data, *, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The vectors of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        return self._place(X, adjacency, links)[0]

    @property
    def _n_features_out(self) -> int:
        return len(self.singular_values_)

    def _state(self, *, documents: bool = True) -> State:
        return super()._state(documents=documents) | {"singular_values": self.singular_values_}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        width = model._projection.axes.weights.shape[1]
        model.singular_values_ = saved_array(state, "singular_values", width)
        return model
