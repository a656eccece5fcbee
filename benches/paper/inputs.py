"""What the methods share on one graph, each built on first use."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

import dsgc_fast as dsgc

from ..data import DATA, load_graph
from ..embeddings import sentence_embeddings
from ..paper_method import PAPER_VOCABULARY


class Inputs:
    """A graph with the paper's features and filters."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.texts, self.labels, self.A = load_graph(name)
        self.n_classes = int(self.labels.max()) + 1
        features = dsgc.TextFeatures.paper(
            max_features=PAPER_VOCABULARY.get(name, 20_000), progress=False
        )
        self.X: sparse.csr_array = features.fit_transform(self.texts)
        self.vocabulary = features.vocabulary_

    @cached_property
    def ppmi(self) -> Any:
        return dsgc.ppmi_graph(self.texts, vocabulary=self.vocabulary, progress=False).filter()

    @cached_property
    def glove(self) -> Any:
        vectors = DATA / "glove.6B.50d.100k.txt.gz"
        return dsgc.embedding_graph(vectors, self.vocabulary, progress=False).filter()

    @cached_property
    def minilm(self) -> np.ndarray:
        return sentence_embeddings(self.name)

    @cached_property
    def smoothed_minilm(self) -> np.ndarray:
        return dsgc.filters.random_walk(self.A) @ self.minilm

    @cached_property
    def dgi(self) -> np.ndarray:
        """Needs no labels, so all splits share it."""
        from .unsupervised import deep_graph_infomax

        return deep_graph_infomax(self.X, self.A)

    def get(self, name: str | None) -> Any:
        """The part with this name, or ``None``."""
        return None if name is None else getattr(self, name)
