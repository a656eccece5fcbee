"""``DSGCEmbedding``: a short vector for each document."""

import os
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .cluster.embedding import Embedding, EmbeddingOptions, fit_embedding
from .encoders.choice import EncoderOption
from .features.options import AttributeFilter, Device, Distil, NodeFilter, RandomState
from .saved.clustering import save_embedding
from .scikit import get_options, get_parameters, set_input_attributes
from .tables.documents import Data, Graph, as_documents
from .text.features import TextFeatures


class DSGCEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Vectors that reflect each document's words and links: the rows of U Σ, for G X F ≈ U Σ Vᵀ.

    Their dot products approximate those of the rows of Z = G X F, which is never formed.

    Parameters
    ----------
    n_components
        The length of the vectors. Past the rank of Z they hold zeros.
    normalize
        Whether to scale each vector to length 1.
    node_filter, attribute_filter, features, encoder, distil
        As for :class:`DSGCClustering`.
    device, random_state, n_threads, progress, memory_limit
        Likewise.

    Attributes
    ----------
    singular_values_ : ndarray of shape (n_components,)
    summary_ : str
        What was chosen, in plain words.
    model_ : Embedding
        The whole fitted model.
    features_ : TextFeatures or None

    Examples
    --------
    >>> texts = ["late parcel", "parcel is late", "reset password", "password reset link"]
    >>> vectors = DSGCEmbedding(2, normalize=True).fit_transform(texts)
    >>> bool(vectors[0] @ vectors[1] > 0.9 > vectors[0] @ vectors[2])
    True
    """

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
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @property
    def model_(self) -> Embedding:
        """The fitted model, with the options as they now stand."""
        check_is_fitted(self)
        return replace(self._model, options=get_options(self, EmbeddingOptions))

    def fit(self, X: Data, y: object = None, adjacency: Graph = None) -> Self:
        """Find the directions from ``Documents``, texts or a matrix. ``y`` is ignored."""
        self.fit_transform(X, y, adjacency)
        return self

    def fit_transform(self, X: Data, y: object = None, adjacency: Graph = None) -> np.ndarray:
        """Fit, and return a float32 row for each document."""
        documents = as_documents(X, adjacency, n_threads=self.n_threads)
        model, vectors = fit_embedding(documents, get_options(self, EmbeddingOptions))
        self._set_model(model)
        return vectors

    def transform(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The vectors of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        model = self.model_
        return model.transform(as_documents(X, adjacency, words=model.space.words), links)

    def save(self, path: str | os.PathLike[str], *, documents: bool = True) -> None:
        """Write the model to a file that :func:`dsgc_fast.load` reads.

        The file holds the options, the vocabulary and the weights. Unless ``documents=False``, it
        also holds the fitted documents' links and a short vector for each, which ``links`` needs,
        and the words that only one of them has.
        """
        save_embedding(self.model_, path, documents=documents)

    @classmethod
    def from_model(cls, model: Embedding) -> Self:
        """The fitted estimator whose ``model_`` this is."""
        estimator = cls(**get_parameters(model.options))
        estimator._set_model(model)
        return estimator

    def _set_model(self, model: Embedding) -> None:
        self._model, self.summary_ = model, model.remarks.full
        self.singular_values_ = model.singular_values
        self._n_features_out = len(model.singular_values)
        set_input_attributes(self, model.space)
