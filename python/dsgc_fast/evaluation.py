"""``evaluate``: hide labels, predict them, and compare X, GX, XF and GXF."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .estimators.classifier import DSGCClassifier, check_label_count
from .progress import Progress
from .validation.labels import encode_labels
from .validation.options import check_int


@dataclass(frozen=True)
class Scores:
    """How one method did on the hidden labels."""

    confusions: np.ndarray
    """For each split, the number of documents of each true class (row) given each class."""

    @property
    def accuracy(self) -> np.ndarray:
        """The share of right answers in each split."""
        return np.trace(self.confusions, axis1=1, axis2=2) / self.confusions.sum(axis=(1, 2))


@dataclass(frozen=True)
class Evaluation:
    """The scores of each method, by name. ``str()`` gives them as a table."""

    scores: dict[str, Scores]
    classes: np.ndarray
    protocol: str

    def __str__(self) -> str:
        lines = [self.protocol, "", f"{'':10}" + "".join(f"{name:>14}" for name in self.scores)]
        cells = (100 * scores.accuracy for scores in self.scores.values())
        lines.append("accuracy  " + "".join(f"{c.mean():8.1f} ±{c.std():4.1f}" for c in cells))
        return "\n".join(lines)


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


def evaluate(
    X: Any,
    y: Any,
    *,
    adjacency: Any = None,
    labels_per_class: int = 20,
    n_splits: int = 10,
    estimator: DSGCClassifier | None = None,
) -> Evaluation:
    """Train on ``labels_per_class`` labels of each class and test on the rest, ``n_splits`` times.

    X is the words alone, GX adds the links, XF adds related words, and GXF adds both.
    ``estimator`` gives the features, the filters and the head.
    """
    check_int("labels_per_class", labels_per_class)
    check_int("n_splits", n_splits)
    model = DSGCClassifier() if estimator is None else clone(estimator)
    classes, codes = encode_labels(y, unlabelled=model.unlabelled)
    if np.bincount(codes[codes >= 0]).max() <= labels_per_class:
        raise ValueError(
            f"no class has more than {labels_per_class} labels, so none is left to test on; "
            "lower labels_per_class"
        )
    whole = model._read_collection(X, adjacency)
    check_label_count(codes, whole)
    unlinked = whole.graph * 0
    unlinked.eliminate_zeros()
    methods = {"X": replace(whole, graph=unlinked, F=None)}
    if whole.graph.nnz:
        methods["GX"] = replace(whole, F=None)
    if whole.F is not None:
        methods["XF"] = replace(whole, graph=unlinked)
        if whole.graph.nnz:
            methods["GXF"] = whole

    confusions = np.zeros((len(methods), n_splits, len(classes), len(classes)), np.int64)
    with Progress(model.progress) as progress:
        model.progress = False
        for split, shown in enumerate(protocol_splits(codes, labels_per_class, n_splits)):
            progress("Evaluating", split, n_splits)
            hidden = shown != codes
            for counts, collection in zip(confusions, methods.values(), strict=True):
                predicted = model._label(collection, shown).argmax(axis=1)
                np.add.at(counts[split], (codes[hidden], predicted[hidden]), 1)
    protocol = f"{labels_per_class} labels a class, {n_splits} splits; percent, mean ± deviation"
    return Evaluation(dict(zip(methods, map(Scores, confusions), strict=True)), classes, protocol)
