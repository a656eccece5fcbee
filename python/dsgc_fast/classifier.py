"""``DSGCClassifier``: a label for every document, from a few."""

import copy
from typing import Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length

from .devices import to_numpy
from .errors import InputError
from .estimators.explaining import Explanation as Explanation
from .estimators.inputs import Data, Labels
from .estimators.labeller import Labeller
from .estimators.scikit import ScikitEstimator
from .validation.labels import check_label_count
from .validation.order import check_same_order

# What a fit knows of its own documents.
_OF_DOCUMENTS = (
    *("labelled_", "uninformed_", "label_distributions_", "transduction_"),
    *("confidence_", "novelty_", "missing_classes_"),
)


class DSGCClassifier(ClassifierMixin, ScikitEstimator, Labeller):
    """Label every document of a collection from a few labels, with ``Z = G X F``.

    By default it stacks ridge regression on Z's leading directions at three depths of G, logistic
    regression on words, their character n-grams and their pairs, self-training, and the votes of
    linked labels. Held-out labels weigh them.

    The paper's method is ``node_filter=2, attribute_filter="ppmi", head="mlp"``.

    Parameters
    ----------
    node_filter : "auto", None, int or callable
        G: an order of the random walk, or a function from the undirected graph to a filter.
    attribute_filter : "auto", None, "ppmi", WordGraph or Filter
        F. A ``Filter`` goes with a matrix X, and the others with texts.
    head : "auto" or "mlp"
        ``"auto"`` is that stack. ``"mlp"`` is the paper's perceptron: 64 hidden units, and
        200 epochs of Adam at 0.015.
    features : TextFeatures or None
        How texts become X. The default keeps every word and discounts repeats; for the paper's
        head it is ``TextFeatures()``.
    encoder : None, "auto", str, path or an object with ``encode(texts)``
        A pretrained sentence encoder, whose vectors count beside the words. ``"auto"`` is
        all-MiniLM-L6-v2 for English, and a multilingual model otherwise. ``None`` never touches
        the network.
    distil : "auto", None or int
        How many texts to encode, besides the labelled ones; a linear map from the words gives every
        text its vector. ``"auto"`` does that past 8 MB of text, and ``None`` never does.
    classes : list, dict or None
        The classes' names, or a dict from each to a description or a list of keywords and
        examples. They are enough to fit on, and give way to labels as those come.
    multilabel : bool
        Whether a document may have several classes. ``y`` then has a list for each row, with
        ``None`` or ``[]`` where there is none yet, or is an indicator matrix. In one whose
        unlabelled rows are NaN, a row of zeros has no class.
    class_weight : None, "balanced" or dict
        ``"balanced"`` treats the classes as equally common, which finds more of the rare ones. A
        dict multiplies each class's odds.
    unlabelled : str, number or None
        The value of ``y`` that means no label, besides ``None``, NaN and ``""``. Pass ``None`` if
        -1 or the string ``"None"`` is a class.
    device : str
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"mps"``. It applies to ``fit``, and to the encoder.
    memory_limit : number, str or None
        Bytes, or text such as ``"8GB"``. A fit that would need more is refused before it starts.

    Attributes
    ----------
    classes_ : the sorted classes.
    transduction_ : the class of each fitted document, or with ``multilabel`` a boolean for each
        class. Given labels are kept.
    label_distributions_ : each fitted document's probability of each class.
    confidence_ : the probability that its ``transduction_`` is right.
    novelty_ : from 0 to 1, how clearly it is of none of the classes; ``None`` for the paper's head.
    missing_classes_ : large groups that no class explains, each with its share, words and rows.
    thresholds_ : with ``multilabel``, the probability above which each class is given.
    min_confidence_ : the threshold that ``audit`` set, or ``None``; ``accepts`` applies it.
    labelled_ : whether each fitted document had a label.
    uninformed_ : whether each has nothing to go by, and so gets the labels' shares.
    summary_ : what was chosen, in plain words.
    estimated_accuracy_ : the expected share of right predictions for the unlabelled documents, or
        ``None`` if it is unknown.
    accuracy_interval_ : ``(low, high)``, meant to hold that share 9 times in 10, or ``None``.
    ids_ : the ids that ``fit`` was given, or in a loaded model their text; else ``None``.
    groups_, text_columns_ : what ``save`` was given, in a loaded model; else ``None``.

    Examples
    --------
    >>> texts = ["refund my bill", "reset my password", "a wrong bill", "my password expired"]
    >>> model = DSGCClassifier().fit(texts, ["billing", "login", None, None])
    >>> model.transduction_.tolist()
    ['billing', 'login', 'billing', 'login']
    >>> model.predict(["forgot the pasword"]).tolist()
    ['login']
    """

    def score(self, X: Data, y: Labels, sample_weight: np.ndarray | None = None) -> float:
        """The share of the labelled rows that ``predict`` gets right, in every class.

        A row of indicators that are all 0 counts, as one that has no class.
        """
        check_same_order(X, y=y, sample_weight=sample_weight)
        probabilities = self.predict_proba(X)
        truth, known, given = self._read_answers(y)
        check_label_count(given, len(probabilities))
        check_consistent_length(given, sample_weight)
        if not given.any():
            raise InputError("y has no labels, so there is nothing to score; pass labelled rows")
        weights = None if sample_weight is None else to_numpy(sample_weight)[given]
        right = known & (self._model.output.decide(probabilities) == truth).all(axis=1)
        return float(np.average(right[given], weights=weights))

    def _for_new_documents(self) -> Self:
        """A copy that holds only what predictions without links need."""
        self._check_fitted()
        light = copy.copy(self).set_params(node_filter="auto", attribute_filter="auto")
        for name in _OF_DOCUMENTS:
            vars(light).pop(name, None)
        needed = self._documents if self._model.neighbours else None
        light._set_fitted(self.classes_, self._model, needed)
        return light
