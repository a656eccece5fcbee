"""``evaluate``: hide labels, predict them, and compare X, GX, XF and GXF with the defaults."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from .estimators.base import PAPER_ORDER, Collection, is_auto
from .estimators.classifier import DSGCClassifier
from .estimators.nearest import wants_neighbours
from .estimators.training import Trainer, check_options
from .progress import Progress
from .validation.labels import check_label_count, class_weights, encode_labels
from .validation.options import check_int

PAPER_LABELS = 20
CONFUSIONS_SHOWN = 5


@dataclass(frozen=True)
class Scores:
    """How one method did on the hidden labels."""

    confusions: np.ndarray
    """For each trial, the number of documents of each true class (row) given each class.

    A trial is one random split, or a whole cross-validation."""

    @property
    def accuracy(self) -> np.ndarray:
        """The share of right answers in each trial."""
        return np.trace(self.confusions, axis1=1, axis2=2) / self.confusions.sum(axis=(1, 2))

    @property
    def macro_f1(self) -> np.ndarray:
        """The mean F1, in each trial, of the classes that it tested."""
        right = np.diagonal(self.confusions, axis1=1, axis2=2)
        true, predicted = self.confusions.sum(axis=2), self.confusions.sum(axis=1)
        return (2 * right / np.maximum(true + predicted, 1)).mean(axis=1, where=true > 0)

    @property
    def recall(self) -> np.ndarray:
        """The share of each class that was found; NaN for a class that was never tested."""
        total = self.confusions.sum(axis=0)
        true = total.sum(axis=1)
        return np.divide(total.diagonal(), true, out=np.full(len(true), np.nan), where=true > 0)


@dataclass(frozen=True)
class Evaluation:
    """The scores of each method, by name. ``str()`` gives them as a table."""

    scores: dict[str, Scores]
    classes: np.ndarray
    protocol: str

    def __str__(self) -> str:
        names = [" ".join(str(label).split()) for label in self.classes.tolist()]
        methods = self.scores.values()
        rows = [
            ("", list(self.scores)),
            ("accuracy", [_percent(scores.accuracy) for scores in methods]),
            ("macro-F1", [_percent(scores.macro_f1) for scores in methods]),
            ("recall of", []),
        ]
        recalls = np.array([scores.recall for scores in methods]).T
        for name, values in zip(names, recalls, strict=True):
            rows.append((f"  {name}", [_percent(value[None]) for value in values]))
        width = max(len(title) for title, _ in rows)
        lines = [self.protocol, ""]
        for title, cells in rows:
            lines.append(f"{title:{width}}  {''.join(f'{cell:12}' for cell in cells)}".rstrip())
        return "\n".join([*lines, *self._confusions(names)])

    def _confusions(self, names: list[str]) -> Iterator[str]:
        method, scores = list(self.scores.items())[-1]
        total = scores.confusions.sum(axis=0)
        errors = total - np.diag(total.diagonal())
        if errors.any():
            yield f"\nCommonest confusions ({method}):"
        for cell in np.argsort(-errors.ravel(), kind="stable")[:CONFUSIONS_SHOWN]:
            true, given = divmod(cell, len(names))
            if errors[true, given]:
                share = errors[true, given] / total[true].sum()
                yield f"  {share:4.0%} of {names[true]} is taken for {names[given]}"


def _percent(values: np.ndarray) -> str:
    if np.isnan(values).any():
        return "untested"
    spread = f" ±{100 * values.std():.1f}" if len(values) > 1 else ""
    return f"{100 * values.mean():.1f}{spread}"


def protocol_splits(
    codes: np.ndarray, labels_per_class: int, n_splits: int
) -> Iterator[np.ndarray]:
    """For each seed from 0, ``codes`` with -1 in all but ``labels_per_class`` rows of a class."""
    for seed in range(n_splits):
        rng = np.random.default_rng(seed)
        shown = np.full_like(codes, -1)
        for code in range(codes.max() + 1):
            shown[rng.permutation(np.flatnonzero(codes == code))[:labels_per_class]] = code
        yield shown


def fold_splits(codes: np.ndarray, n_folds: int) -> Iterator[np.ndarray]:
    """``codes`` with -1 in one stratified fold after another. A class's only label stays."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    rows = rows[np.bincount(codes[rows])[codes[rows]] > 1]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    for fold in range(min(n_folds, len(rows))):
        shown = codes.copy()
        shown[rows[fold::n_folds]] = -1
        yield shown


def evaluate(
    X: Any,
    y: Any,
    *,
    adjacency: Any = None,
    labels_per_class: int | str | None = "auto",
    n_splits: int = 10,
    estimator: DSGCClassifier | None = None,
) -> Evaluation:
    """Hide labels of ``y`` and measure how well they are predicted. The graph stays whole.

    X is the words alone, GX adds the links, XF adds related words, and GXF adds both; each has the
    features and the head of ``estimator``. If that leaves a filter to ``"auto"``, its own result
    stands beside them as "auto".

    Parameters
    ----------
    labels_per_class : int, None or "auto"
        A number trains on that many labels of each class and tests on the rest, ``n_splits``
        times. ``None`` cross-validates in ``n_splits`` folds. ``"auto"`` is 20 if every document
        is labelled and every class has more than 20, and otherwise ``None``.
    """
    model = DSGCClassifier() if estimator is None else clone(estimator)
    check_options(model)
    classes, codes = encode_labels(y, unlabelled=model.unlabelled)
    weights = class_weights(model.class_weight, classes)
    count, protocol = _plan(codes, labels_per_class, check_int("n_splits", n_splits))
    whole = model._read_collection(X, adjacency)
    check_label_count(codes, whole.X.shape[0])

    scores = {}
    with Progress(model.progress) as progress:
        for name, (variant, collection) in _methods(model, whole).items():
            trainer = Trainer(variant, collection, Progress(False))
            confusions = np.zeros((n_splits if count else 1, len(classes), len(classes)), np.int64)
            splits = (
                protocol_splits(codes, count, n_splits) if count else fold_splits(codes, n_splits)
            )
            for split, shown in enumerate(splits):
                progress(f"Evaluating {name}", split, n_splits)
                hidden = shown != codes
                predicted = trainer.train(shown, weights)[1][hidden].argmax(axis=1)
                np.add.at(confusions[split if count else 0], (codes[hidden], predicted), 1)
            scores[name] = Scores(confusions)
    return Evaluation(scores, classes, protocol)


def _plan(codes: np.ndarray, count: Any, n_splits: int) -> tuple[int | None, str]:
    """The labels a class to train on, or ``None`` to cross-validate, and a line that says so."""
    sizes = np.bincount(codes[codes >= 0])
    if is_auto(count):
        count = PAPER_LABELS if codes.min() >= 0 and sizes.min() > PAPER_LABELS else None
    if count is not None:
        if sizes.max() <= check_int("labels_per_class", count):
            raise ValueError(
                f"no class has more than {count} labels, so none is left to test on; "
                "lower labels_per_class"
            )
        return count, f"{count} labels a class, {n_splits} splits; percent, mean ± deviation"
    tested = sizes[sizes > 1].sum()
    if not tested:
        raise ValueError("every class has one label, so none can be hidden; label more documents")
    folds = min(check_int("n_splits", n_splits, minimum=2), tested)
    return None, f"Cross-validation of {tested:,} labels in {folds} folds; percent"


def _methods(
    model: DSGCClassifier, whole: Collection
) -> dict[str, tuple[DSGCClassifier, Collection]]:
    """The options and the collection of each method that differs from the others."""
    G = PAPER_ORDER if is_auto(model.node_filter) else model.node_filter
    unlinked = sparse.csr_array(whole.graph.shape, dtype=np.float32)
    methods = {}
    for F in (None,) if whole.F is None else (None, whole.F):
        for linked in (False, True) if whole.graph.nnz and G else (False,):
            variant = copy.copy(model)
            variant.node_filter, variant.attribute_filter = G if linked else None, F
            collection = replace(whole, graph=whole.graph if linked else unlinked, F=F)
            methods["G" * linked + "X" + "F" * (F is not None)] = variant, collection
    blends_words = whole.F is not None and is_auto(model.attribute_filter) and model.head == "auto"
    has_links = whole.graph.nnz or (model.head == "auto" and wants_neighbours(whole))
    if blends_words or (has_links and is_auto(model.node_filter)):
        methods["auto"] = model, whole
    return methods
