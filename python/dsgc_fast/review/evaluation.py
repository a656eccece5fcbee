"""Hiding labels and predicting them, to compare X, GX, XF and GXF with the defaults."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..classify.estimate import measure_name
from ..classify.folds import fold_groups, fold_splits
from ..classify.supervision import counted_as, strata
from ..classify.training import Trainer, draw_seed
from ..errors import InputError
from ..features.collection import Collection
from ..features.options import generator
from ..features.walk import PAPER_WALK, STILL, Walk
from ..progress import Progress
from ..validation.label_sets import Labelling
from ..validation.options import check_int, is_auto

PAPER_LABELS = 20
# With several classes a document, a split has this many random labels.
RANDOM_LABELS = 300
CONFUSIONS_SHOWN = 5


@dataclass(frozen=True)
class Scores:
    """How one method did on the hidden labels."""

    confusions: np.ndarray
    """For each trial, the number of documents of each true class (row) given each class.

    A trial is one random split, or a whole cross-validation."""
    accuracy: np.ndarray
    """The share of the documents that were right, in each trial."""

    @property
    def macro_f1(self) -> np.ndarray:
        """The mean F1, in each trial, of the classes that it tested."""
        right, true, predicted = self._counts()
        return _f1(right, true, predicted).mean(axis=1, where=true > 0)

    @property
    def recall(self) -> np.ndarray:
        """The share of each class that was found; NaN for a class that was never tested."""
        right, true, _ = self._counts().sum(axis=1)
        return np.divide(right, true, out=np.full(len(true), np.nan), where=true > 0)

    def _counts(self) -> np.ndarray:
        """The right, the true and the predicted documents, each as trials × classes."""
        tables = self.confusions
        return np.array([tables.diagonal(axis1=1, axis2=2), tables.sum(axis=2), tables.sum(axis=1)])


class MultilabelScores(Scores):
    """The same, where a document is right only if all its classes are.

    For each trial and class, ``confusions`` has the documents that lack it and have it (rows), and
    that were not given it and were (columns).
    """

    @property
    def micro_f1(self) -> np.ndarray:
        return _f1(*self._counts().sum(axis=2))

    def _counts(self) -> np.ndarray:
        true, predicted = self.confusions[..., 1, :], self.confusions[..., 1]
        return np.array([true[..., 1], true.sum(axis=2), predicted.sum(axis=2)])


@dataclass(frozen=True)
class Evaluation:
    """The scores of each method, by name. ``str()`` gives them as a table."""

    scores: Mapping[str, Scores]
    classes: np.ndarray
    protocol: str
    estimated_accuracy: float | None = None
    """After cross-validation, the ``estimated_accuracy_`` of a fit on all the labels."""
    accuracy_interval: tuple[float, float] | None = None
    taught: bool = False
    """Whether a teacher gave some of the labels. Every figure is then of agreement with them."""

    def __str__(self) -> str:
        names = [" ".join(str(label).split()) for label in self.classes.tolist()]
        methods = self.scores.values()
        micro = [_percent(s.micro_f1) for s in methods if isinstance(s, MultilabelScores)]
        rows = [
            ("", list(self.scores)),
            (
                measure := measure_name(self.taught),
                [_percent(scores.accuracy) for scores in methods],
            ),
            *([("micro-F1", micro)] if micro else []),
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
        lines += [] if micro else self._confusions(names)
        if self.estimated_accuracy is not None and self.accuracy_interval is not None:
            low, high = self.accuracy_interval
            lines.append(
                "\nThe table is about the labelled documents, which may be unlike the rest. For "
                f"those, the estimated {measure} is {low:.0%} to {high:.0%} "
                f"(best guess {self.estimated_accuracy:.0%})."
            )
        return "\n".join(lines)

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


class Splits(NamedTuple):
    shown: list[np.ndarray]
    """For each split, the labels' codes with -1 where one is hidden."""
    protocol: str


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


def random_splits(codes: np.ndarray, n_labels: int, n_splits: int) -> Iterator[np.ndarray]:
    """For each seed from 0, ``codes`` with -1 in all but ``n_labels`` rows."""
    for seed in range(n_splits):
        shown = codes.copy()
        shown[np.random.default_rng(seed).permutation(len(codes))[n_labels:]] = -1
        yield shown


def plan_splits(labels: Labelling, count: int | str | None, n_splits: int) -> Splits | None:
    """Random splits with ``count`` labels a class; or ``None`` to cross-validate, since folds
    must wait for the features, which find the copies."""
    codes, sets = labels.codes, labels.sets
    if codes.max(initial=-1) < 0:
        raise InputError(
            "no document has a label, so there is nothing to hide; label some documents"
        )
    n_splits = check_int("n_splits", n_splits)
    classes, spread = strata(codes, sets), f"{n_splits} splits; percent, mean ± deviation"
    sizes, complete = np.bincount(classes[classes >= 0]), codes.min() >= 0
    if is_auto(count):
        if sets is not None and complete and len(codes) >= 2 * RANDOM_LABELS:
            splits = random_splits(codes, RANDOM_LABELS, n_splits)
            return Splits(list(splits), f"{RANDOM_LABELS} labelled documents, {spread}")
        count = PAPER_LABELS if sets is None and complete and sizes.min() > PAPER_LABELS else None
    if count is None:
        rows = np.arange(len(codes))
        _folds(labels, rows, rows, n_splits)  # To refuse before the work.
        return None
    count = check_int("labels_per_class", count)
    if sizes.max() <= count:
        raise InputError(
            f"no class has more than {count} labels, so none is left to test on; "
            "lower labels_per_class"
        )
    shown = [np.where(some >= 0, codes, -1) for some in protocol_splits(classes, count, n_splits)]
    return Splits(shown, f"{count} labels a class, {spread}")


def compare_methods(
    trainer: Trainer,
    labels: Labelling,
    weights: np.ndarray | None,
    splits: Splits | None,
    n_folds: int,
) -> Evaluation:
    """Score each method on ``splits``, or else by cross-validation, which counts a text once."""
    (classes, codes, sets, taught, _), folded = labels, splits is None
    first, estimate = np.arange(len(codes)), None
    if splits is None:
        first = counted_as(trainer.collection, codes)
        splits = _folds(labels, first, fold_groups(trainer.collection, codes, first), n_folds)
        if codes.min() < 0 and trainer.estimates_accuracy:
            estimate = trainer.train(labels, weights).estimate
    scores: dict[str, Scores] = {}
    for name, method in _methods(trainer):
        trials = []
        for done, shown in enumerate(splits.shown):
            trainer.run.progress(f"Evaluating {name}", done, len(splits.shown))
            hidden = np.flatnonzero(shown != codes)
            hidden = hidden[np.unique(first[hidden], return_index=True)[1]]
            model = method.train(labels._replace(codes=shown), weights)
            decisions = model.require_fitted("evaluate").predictions.take(hidden).indicators
            trials.append(_tally(model.indicators(codes[hidden]), decisions, sets is not None))
        tables, right, tested = map(np.array, zip(*trials, strict=True))
        if folded:
            tables, right, tested = (a.sum(axis=0)[None] for a in (tables, right, tested))
        scores[name] = (Scores if sets is None else MultilabelScores)(tables, right / tested)
    accuracy, interval = estimate or (None, None)
    return Evaluation(scores, classes, splits.protocol, accuracy, interval, taught is not None)


def paper_variants(collection: Collection, walk: Walk) -> dict[str, tuple[Collection, Walk]]:
    """The collection and the walk of each variant, as far as there is a G and an F."""
    variants: dict[str, tuple[Collection, Walk]] = {}
    for right, F in {"": None, "F": collection.F}.items():
        if F is not None or not right:
            variants[f"X{right}"] = replace(collection.unlinked(), F=F), STILL
            if collection.graph.nnz and walk != STILL:
                variants[f"GX{right}"] = replace(collection, F=F), walk
    return variants


def _folds(labels: Labelling, first: np.ndarray, groups: np.ndarray, n_folds: int) -> Splits:
    """``first`` has each row's first copy, and ``groups`` the rows that share a fold."""
    if not (folds := list(fold_splits(labels.codes, labels.sets, groups, n_folds))):
        raise InputError("every class has one label, so none can be hidden; label more documents")
    check_int("n_splits", n_folds, minimum=2)
    tested = sum(len(np.unique(first[shown != labels.codes])) for shown in folds)
    return Splits(folds, f"Cross-validation of {tested:,} labels in {len(folds)} folds; percent")


def _methods(trainer: Trainer) -> Iterator[tuple[str, Trainer]]:
    """A trainer for each method that differs from the others, seeded as a fit of it would be."""
    variants = paper_variants(trainer.collection, trainer.fixed_walk or PAPER_WALK)
    methods = {
        name: replace(trainer, collection=collection, fixed_walk=walk, plain_beside_f=False)
        for name, (collection, walk) in variants.items()
    }
    if trainer.blends:
        methods["auto"] = trainer
    for name, method in methods.items():
        rng = generator(trainer.options.random_state)
        quiet = replace(trainer.run, rng=rng, progress=Progress(False))
        yield name, replace(method, run=quiet, seed=draw_seed(rng)).uncalibrated()


def _tally(truth: np.ndarray, decisions: np.ndarray, several: bool) -> tuple[np.ndarray, int, int]:
    """One fit's confusions, and how many documents it got right, of how many."""
    if several:
        cells = 2 * truth + decisions
        tables = np.array([np.bincount(cell, minlength=4).reshape(2, 2) for cell in cells.T])
    else:
        tables = np.zeros((truth.shape[1],) * 2, np.int64)
        np.add.at(tables, (truth.argmax(axis=1), decisions.argmax(axis=1)), 1)
    return tables, int((truth == decisions).all(axis=1).sum()), len(truth)


def _f1(right: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return 2 * right / np.maximum(true + predicted, 1)


def _percent(values: np.ndarray) -> str:
    if np.isnan(values).any():
        return "untested"
    spread = f" ±{100 * values.std():.1f}" if len(values) > 1 else ""
    return f"{100 * values.mean():.1f}{spread}"
