"""The report's findings, as plain sentences."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..classify.model import Model
from ..cluster.model import Topics
from ..features.collection import PAIRS

if TYPE_CHECKING:
    from .measures import Report

VIEWS = {
    "X": "as given",
    "GX": "with links",
    "XF": "with related words",
    "GXF": "with both",
}
_PARTS = {"GX": "links", "XF": "related words"}

# Standard errors by which an accuracy must move: chance does it one time in ten.
CLEAR = 1.65
# A ratio must move by this factor to count as a change.
NOTICEABLE = 1.1
FEW_LABELS = 5
LOW_ACCURACY = 0.7
# Persian, the Indic scripts and emoji need these.
_JOINERS = "\u200c\u200d"


def shorten(value: object, length: int) -> str:
    """``value`` on one line of printable characters, cut to ``length``."""
    text = " ".join(str(value)[: 20 * length].split())
    if not (text := text[: length + 1]).isprintable():
        text = "".join(c if c.isprintable() or c in _JOINERS else "\ufffd" for c in text)
    return text if len(text) <= length else text[: length - 1] + "…"


def cautions(report: "Report") -> list[str]:
    """The reasons to doubt the result."""
    outcome, found = report.outcome, []
    if (review := report.review) is None:
        found.append(
            "No labels were used, so nothing here measures accuracy. Judge each cluster by its "
            "words, then label a few documents of each kind."
        )
    else:
        if not outcome.given.any():
            found.append("Only the classes' names were used, so nothing here measures accuracy.")
        if review.estimate is not None and review.estimate.accuracy < LOW_ACCURACY:
            found.append(
                f"The estimated {review.measure} is low. Review the predictions, and add labels."
            )
        if len(scarce := np.flatnonzero(review.n_given < FEW_LABELS)):
            names = ", ".join(f"“{shorten(outcome.names[code], 40)}”" for code in scarce[:5])
            more = f" and {len(scarce) - 5:,} more" if len(scarce) > 5 else ""
            found.append(f"Fewer than {FEW_LABELS} labels were given for {names}{more}.")
    if n_guesses := np.count_nonzero(outcome.uninformed & ~outcome.given):
        found.append(
            f"Guessed, for want of any known word or link: {n_guesses:,} of the documents."
        )
    return found


def sources(model: Model | Topics) -> str:
    """What the fitted model reads, and which head decides."""
    space, paper = model.space, model.options.head not in ("auto", "network")
    parts = [f"a matrix of {space.n_columns:,} columns"]
    if (texts := space.texts) is not None:
        parts = [f"{space.n_columns:,} words"]
        if model.options.attribute_filter is not None:
            parts.append("the words related to them")
        if texts.ngrams or (isinstance(model, Topics) and model.has_ngrams):
            parts.append("their character n-grams")
        if PAIRS in space.widths:
            parts.append("their pairs")
        if space.has_embeddings:
            parts.append("your vectors" if space.takes_vectors else "an encoder's vectors")
    if isinstance(model, Model):
        head = (
            "the paper's perceptron" if paper else "a stack of scorers, weighed by held-out labels"
        )
    elif paper:
        head = "the paper's k-means on singular vectors"
    else:
        head = "k-means along the axes on which neighbouring documents agree"
    read = f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]
    return f"It reads {read}. It decides by {head}."


def effects(report: "Report") -> list[str]:
    """What adding each filter did: to the accuracy if there are labels, or else to the ratio."""
    change = partial(_accuracy_change if report.accuracies else _ratio_change, report)
    found = []
    for what, single, other in (("Links (G)", "GX", "XF"), ("Related words (F)", "XF", "GX")):
        if single in report.variances:
            sentence = f"{what} {change('X', single)}"
            if "GXF" in report.variances:
                sentence += f"; on top of the {_PARTS[other]}, they {change(other, 'GXF')}"
            found.append(sentence + ".")
    return found


def _accuracy_change(report: "Report", before: str, after: str) -> str:
    gains = report.panels.hits[after].astype(int) - report.panels.hits[before]
    # A sign test on the labels that only one of the two gets right.
    if abs(gains.sum()) > CLEAR * np.count_nonzero(gains) ** 0.5:
        verb = "help" if gains.sum() > 0 else "hurt"
    else:
        verb = "make no clear difference"
    return f"{verb} ({report.accuracies[before]:.0%} → {report.accuracies[after]:.0%} right)"


def _ratio_change(report: "Report", before: str, after: str) -> str:
    old, new = report.variances[before].ratio, report.variances[after].ratio
    if new * NOTICEABLE < old:
        verb = "tighten the groups"
    else:
        verb = "blur the groups" if new > old * NOTICEABLE else "change little"
    return f"{verb} (ratio {old:.3g} → {new:.3g})".replace("inf", "∞")
