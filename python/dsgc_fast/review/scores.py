"""How methods did on hidden labels, and the table of that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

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
class MultilabelScores:
    """The same, where a document may have several classes."""

    confusions: np.ndarray
    """For each trial and class, the documents that lack it and have it (rows), and that were not
    given it and were (columns)."""
    accuracy: np.ndarray
    """The share of documents that were right in every class, in each trial."""

    @property
    def micro_f1(self) -> np.ndarray:
        return _f1(self.confusions.sum(axis=1))

    @property
    def macro_f1(self) -> np.ndarray:
        return _f1(self.confusions).mean(axis=1, where=self.confusions[:, :, 1].any(axis=2))

    @property
    def recall(self) -> np.ndarray:
        missed, found = self.confusions.sum(axis=0)[:, 1].T
        true = missed + found
        return np.divide(found, true, out=np.full(len(true), np.nan), where=true > 0)


def _f1(tables: np.ndarray) -> np.ndarray:
    right, wrong = tables[..., 1, 1], tables[..., 0, 1] + tables[..., 1, 0]
    return 2 * right / np.maximum(2 * right + wrong, 1)


@dataclass(frozen=True)
class Evaluation:
    """The scores of each method, by name. ``str()`` gives them as a table."""

    scores: Mapping[str, Scores | MultilabelScores]
    classes: np.ndarray
    protocol: str
    estimated_accuracy: float | None = None
    """After cross-validation, the ``estimated_accuracy_`` of a fit on all the labels."""
    accuracy_interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        names = [" ".join(str(label).split()) for label in self.classes.tolist()]
        methods = self.scores.values()
        micro = [_percent(s.micro_f1) for s in methods if isinstance(s, MultilabelScores)]
        rows = [
            ("", list(self.scores)),
            ("accuracy", [_percent(scores.accuracy) for scores in methods]),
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
                f"those, the estimated accuracy is {low:.0%} to {high:.0%} "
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


def _percent(values: np.ndarray) -> str:
    if np.isnan(values).any():
        return "untested"
    spread = f" ±{100 * values.std():.1f}" if len(values) > 1 else ""
    return f"{100 * values.mean():.1f}{spread}"
