"""``evaluate``: hide labels, predict them, and compare X, GX, XF and GXF with the defaults."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.metrics import multilabel_confusion_matrix

from ..classifier import DSGCClassifier
from ..classify.supervision import counted_as, strata
from ..classify.training import Method, Trainer
from ..encoders.choice import EncoderOption
from ..errors import InputError
from ..estimators.inputs import Data, Graph, Labels
from ..features.collection import Collection
from ..features.memory import Targets
from ..features.neighbours import wants_neighbours
from ..features.run import generator
from ..features.views import paper_variants
from ..features.walk import PAPER_WALK
from ..progress import Progress
from ..validation.labels import check_label_count
from ..validation.options import check_int, is_auto
from ..validation.order import check_same_order
from .scores import Evaluation as Evaluation
from .scores import MultilabelScores
from .scores import Scores as Scores
from .splits import fold_splits as fold_splits
from .splits import protocol_splits as protocol_splits
from .splits import random_splits, text_folds

PAPER_LABELS = 20
# With several classes a document, a split has this many random labels.
RANDOM_LABELS = 300


def evaluate(
    X: Data,
    y: Labels,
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
    model = DSGCClassifier() if estimator is None else clone(estimator)
    given = {"encoder": encoder, "multilabel": multilabel}
    model.set_params(**{name: value for name, value in given.items() if value is not None})
    check_same_order(X, y=y)
    (classes, codes, sets), weights = model._read_labels(y)
    if codes.max(initial=-1) < 0:
        raise InputError(
            "no document has a label, so there is nothing to hide; label some documents"
        )
    splits, protocol = _splits(codes, sets, labels_per_class, check_int("n_splits", n_splits))
    folded, scores, estimate = not splits, {}, None
    with model._run() as run:
        targets = Targets(len(classes), int(np.sum((codes if folded else splits[0]) >= 0)))
        whole, method, _ = model._prepare(X, adjacency, run, codes if folded else None, targets)
        check_label_count(codes, len(whole))
        # As a fit makes it, and before anything else draws from the generator.
        fitted, first = Trainer(whole, method, run), counted_as(whole, codes)
        if folded:
            splits, protocol = _folds(codes, sets, first, n_splits)
            if codes.min() < 0 and not method.perceptron:
                estimate = fitted.train(codes, weights, sets)[0].estimate
        for name, (collection, variant) in _methods(whole, method).items():
            quiet = replace(run, rng=generator(model.random_state), progress=Progress(False))
            trainer, trials = Trainer(collection, variant.uncalibrated(), quiet), []
            for split, shown in enumerate(splits):
                run.progress(f"Evaluating {name}", split, len(splits))
                hidden = np.flatnonzero(shown != codes)
                if folded:
                    hidden = hidden[np.unique(first[hidden], return_index=True)[1]]
                trained, _, prediction = trainer.train(shown, weights, sets)
                decisions = trained.output.decide(prediction.probabilities[hidden])
                trials.append(
                    _tally(trained.indicators(codes[hidden]), decisions, sets is not None)
                )
            tables, right, tested = map(np.array, zip(*trials, strict=True))
            if folded:
                tables, right, tested = (a.sum(axis=0)[None] for a in (tables, right, tested))
            scores[name] = (
                Scores(tables) if sets is None else MultilabelScores(tables, right / tested)
            )
    return Evaluation(scores, classes, protocol, *(estimate or ()))


def _tally(truth: np.ndarray, decisions: np.ndarray, several: bool) -> tuple[np.ndarray, int, int]:
    """One fit's confusions, and how many documents it got right, of how many."""
    if several:
        tables = multilabel_confusion_matrix(truth, decisions)
    else:
        tables = np.zeros((truth.shape[1],) * 2, np.int64)
        np.add.at(tables, (truth.argmax(axis=1), decisions.argmax(axis=1)), 1)
    return tables, int((truth == decisions).all(axis=1).sum()), len(truth)


def _splits(
    codes: np.ndarray, sets: np.ndarray | None, count: int | str | None, n_splits: int
) -> tuple[list[np.ndarray], str]:
    """The labels that each split shows, and a line that says so; or none, to cross-validate."""
    classes, spread = strata(codes, sets), f"{n_splits} splits; percent, mean ± deviation"
    sizes, complete = np.bincount(classes[classes >= 0]), codes.min() >= 0
    if is_auto(count):
        if sets is not None and complete and len(codes) >= 2 * RANDOM_LABELS:
            splits = random_splits(codes, RANDOM_LABELS, n_splits)
            return list(splits), f"{RANDOM_LABELS} labelled documents, {spread}"
        count = PAPER_LABELS if sets is None and complete and sizes.min() > PAPER_LABELS else None
    if count is None:
        _folds(codes, sets, np.arange(len(codes)), n_splits)  # To refuse before the work.
        return [], ""
    count = check_int("labels_per_class", count)
    if sizes.max() <= count:
        raise InputError(
            f"no class has more than {count} labels, so none is left to test on; "
            "lower labels_per_class"
        )
    shown = protocol_splits(classes, count, n_splits)
    return [np.where(some >= 0, codes, -1) for some in shown], f"{count} labels a class, {spread}"


def _folds(
    codes: np.ndarray, sets: np.ndarray | None, first: np.ndarray, n_splits: int
) -> tuple[list[np.ndarray], str]:
    """Folds that hide all the copies of a text together, and a line that describes them."""
    folds = text_folds(codes, sets, first, n_splits)
    if not (splits := [shown for shown in folds if (shown != codes).any()]):
        raise InputError("every class has one label, so none can be hidden; label more documents")
    check_int("n_splits", n_splits, minimum=2)
    tested = sum(len(np.unique(first[shown != codes])) for shown in splits)
    return splits, f"Cross-validation of {tested:,} labels in {len(splits)} folds; percent"


def _methods(whole: Collection, method: Method) -> dict[str, tuple[Collection, Method]]:
    """The collection and the options of each method that differs from the others."""
    methods = {
        name: (collection, replace(method, walk=walk, plain_beside_f=False))
        for name, (collection, walk) in paper_variants(whole, method.walk or PAPER_WALK).items()
    }
    blends_words = whole.F is not None and method.plain_beside_f and not method.perceptron
    has_links = whole.graph.nnz or (not method.perceptron and wants_neighbours(whole))
    if blends_words or (has_links and method.walk is None):
        methods["auto"] = whole, method
    return methods
