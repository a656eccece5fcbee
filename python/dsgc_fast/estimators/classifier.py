"""``DSGCClassifier``: a label for every document, from a few."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from ..convolution import convolve
from ..devices import memory_errors, resolve_device
from ..heads.model import Perceptron
from ..progress import Progress
from ..text.features import TextFeatures
from ..validation.labels import encode_labels
from ..validation.options import check_choice
from .base import Collection, GraphEstimator, build_node_filter

# The multiply-adds of training, for each one in a product of Z with a vector.
_TRAINING_COLUMNS = 2 * 64 * 200


class DSGCClassifier(ClassifierMixin, GraphEstimator):
    """Label every document of a collection from a few labels, with ``Z = G X F``.

    Parameters
    ----------
    node_filter : "auto", None, int or callable
        G: an order of the random walk, or a function from the undirected graph to a filter.
    attribute_filter : "auto", None, "ppmi", WordGraph or Filter
        F. A ``Filter`` goes with a matrix X, and the others with texts.
    head : "auto" or "mlp"
        The paper's perceptron: 64 hidden units, and 200 epochs of Adam at 0.015.
    features : TextFeatures or None
        How texts become X.
    unlabelled : str, number or None
        The value of ``y`` that means no label, besides ``None``, NaN and ``""``.
    device : str
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"mps"``.

    Attributes
    ----------
    classes_ : the sorted classes.
    transduction_ : the class of each fitted document. Given labels are kept.
    label_distributions_ : each fitted document's probability of each class.
    labelled_ : whether each fitted document had a label.
    uninformed_ : whether each has no known word and no link, and so gets the classes' shares.
    """

    def __init__(
        self,
        *,
        node_filter: Any = "auto",
        attribute_filter: Any = "auto",
        head: str = "auto",
        features: TextFeatures | None = None,
        unlabelled: Any = -1,
        device: Any = "auto",
        random_state: Any = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.node_filter = node_filter
        self.attribute_filter = attribute_filter
        self.head = head
        self.features = features
        self.unlabelled = unlabelled
        self.device = device
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: Any, adjacency: Any = None) -> Self:
        """Learn from texts or a matrix ``X``, the labels that ``y`` has, and the links."""
        check_choice("head", self.head, ("auto", "mlp"))
        classes, codes = encode_labels(y, unlabelled=self.unlabelled)
        collection = self._read_collection(X, adjacency)
        check_label_count(codes, collection)
        probabilities = self._label(collection, codes)

        self.classes_ = classes
        self.labelled_ = codes >= 0
        has_words = np.asarray((collection.X != 0).sum(axis=1)) > 0
        self.uninformed_ = ~has_words & (np.diff(collection.graph.indptr) == 0)
        given = codes[self.labelled_]
        probabilities[self.uninformed_] = np.bincount(given) / len(given)
        probabilities[self.labelled_] = np.eye(len(classes))[given]
        self.label_distributions_ = probabilities
        self.transduction_ = classes[probabilities.argmax(axis=1)]
        return self

    def _label(self, collection: Collection, codes: np.ndarray) -> np.ndarray:
        """Each document's probabilities, from the class numbers in ``codes`` that are not -1."""
        from ..heads.mlp import train_mlp

        G = build_node_filter(self.node_filter, collection.graph)
        Z = convolve(
            collection.X, node_filter=G, attribute_filter=collection.F, n_threads=self.n_threads
        )
        rows = np.flatnonzero(codes >= 0)
        work = min(Z.work, len(rows) * Z.shape[1]) * _TRAINING_COLUMNS
        device = resolve_device(self.device, work=work, n_threads=self.n_threads)
        rng = np.random.default_rng(self.random_state)
        with Progress(self.progress) as progress, memory_errors():
            layers = train_mlp(
                Z.to(device), rows, codes[rows], np.ones(len(rows)), rng=rng, progress=progress
            )
        return Perceptron(*layers).probabilities(Z @ layers[0])


def check_label_count(codes: np.ndarray, collection: Collection) -> None:
    """Refuse labels that are not one for each document."""
    if len(codes) != collection.X.shape[0]:
        raise ValueError(
            f"y has {len(codes):,} labels, but X has {collection.X.shape[0]:,} rows; give one for "
            "each row, with None where it is unknown"
        )
