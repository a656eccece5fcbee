"""``evaluate``: hide labels, predict them, and compare X, GX, XF and GXF with the defaults."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from .classify.supervision import counted_as
from .classify.training import Method, Trainer
from .encoders.choice import EncoderOption
from .estimators.classifier import DSGCClassifier
from .estimators.inputs import Data, Graph, Labels
from .model.collection import Collection
from .model.neighbours import wants_neighbours
from .model.run import generator
from .model.views import paper_variants
from .model.walk import PAPER_WALK
from .progress import Progress
from .validation.labels import check_label_count
from .validation.options import check_int, is_auto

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
    X: Data,
    y: Labels,
    *,
    adjacency: Graph = None,
    labels_per_class: int | str | None = "auto",
    n_splits: int = 10,
    estimator: DSGCClassifier | None = None,
    encoder: EncoderOption | None = None,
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
        otherwise ``None``.
    encoder
        In place of the estimator's. Its vectors then count in every method.
    """
    model = DSGCClassifier() if estimator is None else clone(estimator)
    if encoder is not None:
        model.set_params(encoder=encoder)
    classes, codes, weights = model._read_labels(y)
    if codes is None or codes.max(initial=-1) < 0:
        raise ValueError(
            "no document has a label, so there is nothing to hide; label some documents"
        )
    count, protocol = _plan(codes, labels_per_class, check_int("n_splits", n_splits))
    scores = {}
    with model._run() as run:
        whole, method, _ = model._prepare(X, adjacency, run, None if count else codes)
        check_label_count(codes, len(whole))
        first = counted_as(whole, codes)
        if count:
            splits = list(protocol_splits(codes, count, n_splits))
        else:
            splits, protocol = _folds_of_texts(codes, first, n_splits)
        for name, (collection, variant) in _methods(whole, method).items():
            quiet = replace(run, rng=generator(model.random_state), progress=Progress(False))
            trainer = Trainer(collection, variant, quiet)
            confusions = np.zeros((n_splits if count else 1, len(classes), len(classes)), np.int64)
            for split, shown in enumerate(splits):
                run.progress(f"Evaluating {name}", split, len(splits))
                hidden = np.flatnonzero(shown != codes)
                if not count:
                    hidden = hidden[np.unique(first[hidden], return_index=True)[1]]
                predicted = trainer.train(shown, weights)[2].probabilities[hidden].argmax(axis=1)
                np.add.at(confusions[split if count else 0], (codes[hidden], predicted), 1)
            scores[name] = Scores(confusions)
    return Evaluation(scores, classes, protocol)


def _folds_of_texts(
    codes: np.ndarray, first: np.ndarray, n_splits: int
) -> tuple[list[np.ndarray], str]:
    """Folds that hide all the copies of a text together, and a line that describes them."""
    rows = np.flatnonzero(codes >= 0)
    _, places, texts = np.unique(first[rows], return_index=True, return_inverse=True)
    once = codes[rows[places]]
    protocol, splits = _plan(once, None, n_splits)[1], []
    for kept in fold_splits(once, n_splits):
        shown = codes.copy()
        shown[rows[kept[texts] < 0]] = -1
        # A class that only copies of another class's texts have would be left with no label.
        lost = ~np.isin(codes, shown)
        splits.append(np.where(lost, codes, shown))
    return splits, protocol


def _plan(codes: np.ndarray, count: int | str | None, n_splits: int) -> tuple[int | None, str]:
    """The labels a class to train on, or ``None`` to cross-validate, and a line that says so."""
    sizes = np.bincount(codes[codes >= 0])
    if is_auto(count):
        count = PAPER_LABELS if codes.min() >= 0 and sizes.min() > PAPER_LABELS else None
    if count is not None:
        count = check_int("labels_per_class", count)
        if sizes.max() <= count:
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
