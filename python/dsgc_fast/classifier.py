"""``DSGCClassifier``: a label for every document, from a few. Also ``suggest`` and ``evaluate``."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from . import pipeline
from .classify.export import torch_module
from .classify.model import ClassifierOptions, Model
from .classify.novelty import MissingClass, Survey
from .devices import to_numpy
from .encoders.choice import EncoderOption
from .errors import InputError, InputTypeError
from .features.options import AttributeFilter, Device, Distil, NodeFilter, RandomState
from .review import auditing, explanation
from .review.audit import Audit
from .review.evaluation import Evaluation
from .review.picking import pick_next
from .review.survey import require_survey, survey
from .review.suspects import find_suspects
from .saved.classifier import save_classifier
from .saved.origin import renamed
from .scikit import check_no_new_documents, get_options, get_parameters, set_input_attributes
from .tables.documents import Classes, Data, Documents, Graph, Groups, Label, Labels, as_documents
from .tables.ids import Id
from .tables.predictions import Predictions
from .text.features import TextFeatures
from .validation.documents import check_same_order
from .validation.frames import Frame
from .validation.labels import check_label_count
from .validation.options import check_float, check_int

if TYPE_CHECKING:
    import torch

# A model that was saved without its documents lacks these attributes.
_OF_DOCUMENTS = ("transduction_", "label_distributions_", "confidence_", "labelled_", "uninformed_")


class DSGCClassifier(ClassifierMixin, BaseEstimator):
    """Label every document of a collection from a few labels, with ``Z = G X F``.

    By default it stacks ridge regression on Z's leading directions at three depths of G, logistic
    regression on the words' character n-grams, self-training, and the votes of linked labels.
    Held-out labels weigh them.

    The paper's method is ``node_filter=2, attribute_filter="ppmi", head="mlp"``.

    Parameters
    ----------
    node_filter : "auto", None, int or callable
        G: an order of the random walk, or a function from the undirected graph to a filter.
    attribute_filter : "auto", None, "ppmi", WordGraph or Filter
        F. A ``Filter`` goes with a matrix X, and the others with texts.
    head : "auto", "network" or "mlp"
        ``"auto"`` is that stack. ``"network"``, for many labels, adds to it a small network on each
        depth of G and on the linked labels, which torch trains. ``"mlp"`` is the paper's
        perceptron: 64 hidden units, and 200 epochs of Adam at 0.015.
    features : TextFeatures or None
        How texts become X. The default is ``TextFeatures()``, and for the paper's head
        ``TextFeatures.paper()``.
    encoder : None, "auto", str, path or an object with ``encode(texts)``
        A pretrained sentence encoder, whose vectors count beside the words. ``"auto"`` is
        all-MiniLM-L6-v2 with e5-small-v2 for English, and a multilingual model otherwise. ``None``
        never touches the network.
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
    confidence_ : the probability that its ``transduction_`` is right; NaN if a teacher gave it.
    novelty_ : from 0 to 1, how clearly it is of none of the classes; ``None`` for the paper's head.
        It and the next are worked out on first use.
    missing_classes_ : large groups that no class explains, each with its share, words and rows.
    thresholds_ : with ``multilabel``, the probability above which each class is given.
    min_confidence_ : the threshold that ``audit`` set, or ``None``; ``accepts`` applies it.
    labelled_ : whether each fitted document had a label.
    uninformed_ : whether each has nothing to go by, and so gets the labels' shares.
    summary_ : what was chosen, in plain words.
    estimated_accuracy_ : the expected share of right predictions for the unlabelled documents, or
        ``None`` if it is unknown.
    accuracy_interval_ : ``(low, high)``, meant to hold that share 9 times in 10, or ``None``.
    estimated_agreement_, agreement_interval_ : in place of those two, if a teacher gave labels.
    ids_ : the ids that ``fit`` was given, or in a loaded model their text; else ``None``.
    groups_, text_columns_ : the columns that linked a table's rows and made its text, or ``None``.
    model_ : the whole fitted model, as the functions of ``dsgc_fast.pipeline`` take it.

    Examples
    --------
    >>> texts = ["refund my bill", "reset my password", "a wrong bill", "my password expired"]
    >>> model = DSGCClassifier().fit(texts, ["billing", "login", None, None])
    >>> model.transduction_.tolist()
    ['billing', 'login', 'billing', 'login']
    >>> model.predict(["forgot the pasword"]).tolist()
    ['login']
    """

    _model: Model
    estimated_accuracy_: float | None
    accuracy_interval_: tuple[float, float] | None
    estimated_agreement_: float | None
    agreement_interval_: tuple[float, float] | None
    # The seed of the last ``audit_sample``, by which ``audit`` knows the sample again.
    _audit_seed = 0

    def __init__(
        self,
        *,
        node_filter: NodeFilter = "auto",
        attribute_filter: AttributeFilter = "auto",
        head: str = "auto",
        features: TextFeatures | None = None,
        encoder: EncoderOption | None = None,
        distil: Distil = "auto",
        classes: Classes = None,
        multilabel: bool = False,
        class_weight: Literal["balanced"] | Mapping[Label, float] | None = None,
        unlabelled: Label | None = -1,
        device: Device = "auto",
        random_state: RandomState = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
        memory_limit: float | str | None = None,
    ) -> None:
        self.node_filter = node_filter
        self.attribute_filter = attribute_filter
        self.head = head
        self.features = features
        self.encoder = encoder
        self.distil = distil
        self.classes = classes
        self.multilabel = multilabel
        self.class_weight = class_weight
        self.unlabelled = unlabelled
        self.device = device
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress
        self.memory_limit = memory_limit

    def fit(
        self,
        X: Data,
        y: Labels | None = None,
        adjacency: Graph = None,
        *,
        ids: Iterable[Id] | None = None,
    ) -> Self:
        """Learn from texts or a matrix ``X``, the labels that ``y`` has, and the links.

        ``Documents`` carry their own labels, links and ids. ``y`` may also be left out if
        ``classes`` is given. With the documents' ``ids``, a data frame or a NetworkX graph as
        ``adjacency`` names those, as for :func:`dsgc_fast.link_ids`.
        """
        options = self.options()
        self.model_ = pipeline.fit_classifier(options.read(X, y, adjacency, ids=ids), options)
        return self

    def predict(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The classes of new documents. ``adjacency`` is new × new, and ``links`` new × fitted.

        With ``multilabel``, it is a boolean matrix with a column for each of ``classes_``.
        """
        return self._predict(X, adjacency, links).labels

    def predict_proba(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """Each new document's probability of each class, in the order of ``classes_``."""
        return self._predict(X, adjacency, links).probabilities

    def confidence(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The probability that ``predict`` is right about each new document, in every class."""
        return self._predict(X, adjacency, links).confidence

    def novelty(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """From 0 to 1, how clearly each new document is of none of the classes."""
        require_survey(self.model_)
        return np.asarray(self._predict(X, adjacency, links, novelty=True).novelty)

    def predictions(
        self,
        X: Data | None = None,
        *,
        ids: Iterable[Id] | None = None,
        adjacency: Graph = None,
        links: Graph = None,
    ) -> Predictions:
        """All the results for the fitted documents, or for the new ones of ``X``."""
        return pipeline.predict(self.model_, self._new(X, adjacency, links, ids), links)

    def to_frame(
        self,
        X: Data | None = None,
        *,
        ids: Iterable[Id] | None = None,
        adjacency: Graph = None,
        links: Graph = None,
        backend: str = "pandas",
        second_guess: bool = False,
        max_novelty: float | None = None,
    ) -> Frame:
        """``predictions`` as a data frame. :meth:`dsgc_fast.Predictions.to_frame` has the columns.

        A pandas frame has the documents' index. ``backend`` may also be "polars" or "pyarrow".
        """
        found = self.predictions(X, ids=ids, adjacency=adjacency, links=links)
        return found.to_frame(backend, second_guess=second_guess, max_novelty=max_novelty)

    def score(
        self, X: Data, y: Labels | None = None, sample_weight: np.ndarray | None = None
    ) -> float:
        """The share of the labelled rows that ``predict`` gets right, in every class.

        A row of indicators that are all 0 counts, as one that has no class.
        """
        check_same_order(X, y=y, sample_weight=sample_weight)
        predictions = self._predict(X, None, None)
        if y is None and isinstance(X, Documents):
            y = X.label_column(multilabel=self.model_.multilabel)
        truth, known, given = self.model_.read_answers(y)
        check_label_count(given, len(predictions))
        check_consistent_length(given, sample_weight)
        if not given.any():
            raise InputError("y has no labels, so there is nothing to score; pass labelled rows")
        weights = None if sample_weight is None else to_numpy(sample_weight)[given]
        right = known & (predictions.indicators == truth).all(axis=1)
        return float(np.average(right[given], weights=weights))

    def suggest(self, n: int = 10) -> np.ndarray:
        """The rows of ``n`` unlabelled documents to label next: uncertain, typical and varied."""
        return pick_next(self.model_, n)

    def explain(
        self,
        row: int | str | None = None,
        n: int = 10,
        *,
        id: Id | None = None,
        label: Label | None = None,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
    ) -> explanation.Explanation:
        """The ``n`` words and linked documents that most drove the class of a fitted ``row``.

        ``id``, or text in the place of ``row``, names it by one of ``ids_``. The explanation then
        names the other documents by id too.

        ``label`` asks for the case for another class than the likeliest.

        Given ``X``, the row is one of those new documents, as ``predict`` takes them. With
        ``links``, new documents are numbered after the fitted ones.
        """
        if (row is None) == (id is None):
            raise InputTypeError("explain takes one document: give its row, or its id=")
        check_is_fitted(self)
        documents = self._new(X, adjacency, links)
        if not isinstance(row, str | None):
            return explanation.explain(self.model_, row, n, label, documents, links)
        if documents is not None:
            raise InputError("an id names a fitted document; give the row of a new one in X")
        return explanation.explain_id(self.model_, row if id is None else id, n, label)

    def top_words(self, n: int = 10) -> dict[Label, list[str]]:
        """For each class, the ``n`` words, or columns of a matrix, that weigh most for it."""
        return explanation.top_words(self.model_, n)

    def suspect_labels(
        self, n: int = 10, *, return_guesses: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The ``n`` rows whose given label is most likely wrong, worst first. It takes five fits.

        With ``return_guesses``, also what a fit that did not see each label gives its row.
        """
        n, model = check_int("n", n), self.model_
        rows, decisions, _ = (part[:n] for part in find_suspects(model))
        if not return_guesses:
            return rows
        return rows, decisions if model.multilabel else model.classes[decisions.argmax(axis=1)]

    def audit_sample(
        self,
        n: int = 300,
        *,
        random_state: int = 0,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
    ) -> np.ndarray:
        """Up to ``n`` unlabelled rows to answer for ``audit``: fitted ones, or new ones of ``X``.

        They are drawn at random, with more of the classes that are seldom predicted, which
        ``audit`` allows for. A larger ``n`` starts with the same rows.
        """
        n, seed = check_int("n", n), check_int("random_state", random_state, minimum=0)
        rows = auditing.draw_for_audit(*self._auditable(X, adjacency, links), seed)[:n]
        self._audit_seed = seed
        return rows

    def audit(
        self,
        rows: Sequence[int] | np.ndarray,
        y: Labels,
        *,
        precision: float | None = None,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
        random_state: int = 0,
    ) -> Audit:
        """Measure the accuracy, and each class's precision and recall, from true labels ``y``.

        The ``rows`` come from ``audit_sample``, or are drawn uniformly. They are unlabelled fitted
        documents, or else new ones of ``X``. An answer that is missing, or is none of the classes,
        counts as a mistake. So does a row that is gone from the middle of the sample; for one that
        another process drew with a ``random_state`` over 99, give that. A ``precision`` such as
        0.95 sets the threshold of ``accepts``, which is saved with the model and lapses with the
        next fit.
        """
        if precision is not None and not 0 < check_float("precision", precision) < 1:
            raise InputError(f"precision must be between 0 and 1, such as 0.95; got {precision}")
        seeds = [check_int("random_state", random_state, minimum=0), self._audit_seed]
        predictions, eligible = self._auditable(X, adjacency, links)
        answers = auditing.SampleAnswers.from_arguments(rows, y, self.model_, predictions, eligible)
        match = auditing.match_sample(predictions, eligible, answers.rows, dict.fromkeys(seeds))
        result = auditing.run_audit(predictions, eligible, answers, match, precision)
        if precision is not None:
            self._model = replace(self._model, guarantee=result.guarantee)
        return result

    def accepts(
        self, X: Data | None = None, adjacency: Graph = None, links: Graph = None
    ) -> np.ndarray:
        """Whether the audit accepts each fitted document's label, or each new one's of ``X``.

        A prediction needs a confidence of ``min_confidence_``, and must not be novel or uninformed.
        """
        if self.model_.guarantee is None:
            raise InputError("no audit has set a threshold; call audit with a precision first")
        return np.asarray(self.predictions(X, adjacency=adjacency, links=links).accepted)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        documents: bool = True,
        ids: Iterable[Id] | None = None,
        groups: Groups | None = None,
        text_columns: Iterable[str] | None = None,
    ) -> None:
        """Write the model to a file that :func:`dsgc_fast.load` reads.

        The file holds the options, the vocabulary, the classes and the weights. Unless
        ``documents=False``, it also holds each fitted document's words, links, label and
        prediction, its id from ``ids``, and a hash of its value in each column of ``groups``.
        ``links`` needs those documents. Without them, the words that only one document has are left
        out too. ``text_columns`` tells the ``predict`` command which columns made the text.
        """
        model = self.model_
        ids, origin = renamed(
            model.ids, model.origin, ids=ids, groups=groups, text_columns=text_columns
        )
        save_classifier(replace(model, ids=ids, origin=origin), path, documents=documents)

    def to_torch(self) -> "torch.nn.Module":
        """For ``head="network"``: a new module from the rows of ``torch_features`` to logits.

        Their softmax, or with ``multilabel`` their sigmoid, is ``predict_proba``; but not for a
        copy of a labelled text, or a document with nothing to go by. It exports to ONNX.
        """
        return torch_module(self.model_)

    def torch_features(
        self, X: Data | None = None, adjacency: Graph = None, links: Graph = None
    ) -> np.ndarray:
        """What ``to_torch()`` takes: a float32 row for each fitted document, or new one of ``X``.

        This needs no torch. A labelled document's row holds its own label, so do not train on it.
        """
        return pipeline.network_features(self.model_, self._new(X, adjacency, links), links)

    def options(self) -> ClassifierOptions:
        """The parameters, as the functions of ``dsgc_fast.pipeline`` take them."""
        return get_options(self, ClassifierOptions)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted estimator around ``model``."""
        estimator = cls(**get_parameters(model.options))
        estimator.model_ = model
        return estimator

    @property
    def model_(self) -> Model:
        """It has the parameters as they now stand, but for the two that ``Documents`` can set."""
        check_is_fitted(self)
        fit = self._model.options
        options = replace(self.options(), classes=fit.classes, multilabel=fit.multilabel)
        return replace(self._model, options=options)

    @model_.setter
    def model_(self, model: Model) -> None:
        set_input_attributes(self, model.space)
        self._model, self.classes_, self.summary_ = model, model.classes, str(model.summary)
        figures, unknown = model.estimate or (None, None), (None, None)
        self.estimated_accuracy_, self.accuracy_interval_ = unknown if model.taught else figures
        self.estimated_agreement_, self.agreement_interval_ = figures if model.taught else unknown
        self.thresholds_ = getattr(model.output, "thresholds", None)
        self.ids_ = None if model.ids is None else tuple(model.ids)
        self.groups_ = model.origin.groups or None
        self.text_columns_ = model.origin.text_columns or None
        for name in _OF_DOCUMENTS:
            self.__dict__.pop(name, None)
        if model.fitted is not None:
            found = model.fitted.predictions
            self.transduction_, self.label_distributions_ = found.labels, found.probabilities
            self.confidence_ = found.confidence
            self.labelled_, self.uninformed_ = found.given, found.uninformed

    @property
    def novelty_(self) -> np.ndarray | None:
        found = self._survey("novelty_")
        return None if found is None else found.scores

    @property
    def missing_classes_(self) -> list[MissingClass]:
        found = self._survey("missing_classes_")
        return [] if found is None else list(found.missing)

    @property
    def min_confidence_(self) -> float | None:
        guarantee = self.model_.guarantee
        return None if guarantee is None else guarantee.min_confidence

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read(self, X: Data, adjacency: Graph, ids: Iterable[Id] | None = None) -> Documents:
        words = self._model.space.words
        return as_documents(X, adjacency, ids=ids, words=words, n_threads=self.n_threads)

    def _new(
        self, X: Data | None, adjacency: Graph, links: Graph, ids: Iterable[Id] | None = None
    ) -> Documents | None:
        """The new documents of a call, or ``None`` if it is about the fitted ones."""
        if X is not None:
            return self._read(X, adjacency, ids)
        check_no_new_documents(ids=ids, adjacency=adjacency, links=links)
        return None

    def _predict(
        self, X: Data, adjacency: Graph, links: Graph, *, novelty: bool = False
    ) -> Predictions:
        return pipeline.predict(self.model_, self._read(X, adjacency), links, novelty=novelty)

    def _auditable(
        self, X: Data | None, adjacency: Graph, links: Graph
    ) -> tuple[Predictions, np.ndarray]:
        """The documents' predictions, and whether each can test the model."""
        model, documents = self.model_, self._new(X, adjacency, links)
        found = pipeline.predict(model, documents, links)
        seen = found.given if documents is None else auditing.recognise(model, documents)[1]
        return found, ~seen

    def _survey(self, attribute: str) -> Survey | None:
        if (model := self.model_).fitted is None:
            raise AttributeError(f"a model that was saved without its documents has no {attribute}")
        return survey(model)


def suggest(
    X: Data,
    y: Labels | None = None,
    *,
    adjacency: Graph = None,
    n: int = 10,
    estimator: DSGCClassifier | None = None,
    encoder: EncoderOption | None = None,
    classes: Classes = None,
    multilabel: bool | None = None,
) -> np.ndarray:
    """The rows of the ``n`` unlabelled documents whose labels would help the most, best first.

    Given ``classes``, or once ``y`` has two, this is :meth:`DSGCClassifier.suggest` after a fit.
    Before that, it picks typical documents that between them cover the collection. No text is
    picked twice while there is another. ``estimator`` gives the options, and the arguments
    after it take the place of its own.
    """
    options = _options(estimator, encoder=encoder, classes=classes, multilabel=multilabel)
    y = list(y) if isinstance(y, Iterator) else y
    documents = options.read(X, y, adjacency, min_classes=0)
    if y is not None and pipeline.can_fit(documents):
        documents = options.read(documents, y)  # With the checks that only a fit's labels get.
    return pipeline.suggest(documents, options, n)[0]


def evaluate(
    X: Data,
    y: Labels | None = None,
    *,
    adjacency: Graph = None,
    labels_per_class: int | str | None = "auto",
    n_splits: int = 10,
    estimator: DSGCClassifier | None = None,
    encoder: EncoderOption | None = None,
    multilabel: bool | None = None,
) -> Evaluation:
    """Hide labels of ``y`` and measure how well they are predicted. The graph stays whole.

    X is the words alone, GX adds the links, XF adds related words, and GXF adds both; each has the
    features and the head of ``estimator``. If that leaves a filter to ``"auto"``, its own result
    stands beside them as "auto".

    Parameters
    ----------
    labels_per_class : int, None or "auto"
        A number trains on that many labels of each class and tests on the rest, ``n_splits``
        times. ``None`` cross-validates in ``n_splits`` folds, with each text's copies counted
        once. ``"auto"`` is 20 if every document is labelled and every class has more than 20, and
        otherwise ``None``. With ``multilabel`` it is 300 random documents in place of the 20, and a
        number counts each document under its rarest class.
    encoder, multilabel
        In place of the estimator's. An encoder's vectors count in every method.
    """
    options = _options(estimator, encoder=encoder, multilabel=multilabel)
    return pipeline.evaluate(
        options.read(X, y, adjacency), options, labels_per_class=labels_per_class, n_splits=n_splits
    )


def _options(estimator: DSGCClassifier | None, **given: object) -> ClassifierOptions:
    """Those of ``estimator``, with each of ``given`` that is not ``None`` in place of its own."""
    changes = {name: value for name, value in given.items() if value is not None}
    fresh = DSGCClassifier() if estimator is None else clone(estimator)
    return fresh.set_params(**changes).options()
