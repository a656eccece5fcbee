"""``FilterReport``: the facts of a filter's run, which render as prose."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...progress import count
from .thresholds import CONFIDENCE, Recall

_WIDTH = 98


@dataclass(frozen=True, kw_only=True)
class FilterReport:
    """What :func:`dsgc_fast.filter_corpus` kept. ``print`` says it in words."""

    n_rows: int = 0
    """The rows that were judged: all, those of this rank's shards, or with no output a sample."""
    n_kept: int = 0
    n_corpus_rows: int | None = None
    """With no output, the rows that the sample was drawn from; else ``None``."""
    min_score: float | None = None
    """The threshold, as ``min_score`` would ask for it; ``None`` if it is the model's own."""
    recall: Recall | None = None
    """Its ``estimate``, its lower ``bound`` at 95% confidence, and the ``n_examples`` behind it."""
    mismatch: str = ""
    """Why the examples seem not to be like the wanted rows, so that the recall may be far lower."""
    within: str | None = None
    by_value: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """For each value of ``within`` with its own threshold: its kept rows, and all its rows."""
    above: Sequence[str] = ()
    """The openings of the kept texts that are nearest to the threshold."""
    below: Sequence[str] = ()
    """Those of the dropped ones. Both are from the shards that this call read."""
    n_uninformed: int = 0
    """The rows with no word that the model knows, such as those that lack the text's field."""
    n_skipped: int = 0
    """The damaged records and ends of shards that ``skip_damaged`` left out."""
    complete: bool = False
    """Whether the output has every shard. Until the last rank ends, it has not."""
    teaching: str = ""
    """What any teacher was asked; or after a dry run, which judges no row, what it would be."""

    @property
    def share(self) -> float:
        """The share of the rows that are kept."""
        return self.n_kept / max(self.n_rows, 1)

    def __str__(self) -> str:
        counts = self._counts() if self.n_rows or not self.teaching else ()
        return "\n".join(filter(None, [self.teaching, *counts, *self._recall(), *self._texts()]))

    def _counts(self) -> Iterator[str]:
        kept = f"{self.n_kept:,} of {count(self.n_rows, 'row')} ({_percent(self.share)})"
        if self.n_corpus_rows is None:
            yield f"Kept {kept}."
        elif self.n_corpus_rows <= self.n_rows:
            yield f"It would keep {kept}."
        else:
            yield f"In a sample of the {self.n_corpus_rows:,} rows, it would keep {kept}."
        if self.min_score is not None:
            yield f"The threshold is at a score of {self.min_score:.6g}."
        if shares := sorted((kept / n, value) for value, (kept, n) in self.by_value.items()):
            low, high = (f"{_percent(x)} of {value!r:.40}" for x, value in (shares[0], shares[-1]))
            yield f"By {self.within!r}, that is from {low} to {high}."
            if n_others := self.n_rows - sum(n for _, n in self.by_value.values()):
                yield f"The rarest values, with {count(n_others, 'row')}, share one threshold."

    def _recall(self) -> Iterator[str]:
        if self.recall is not None:
            yield describe_recall(self.recall, self.mismatch)

    def _texts(self) -> Iterator[str]:
        for side, texts in ("above", self.above), ("below", self.below):
            if texts:
                yield f"Just {side} the threshold:"
                yield from (f"  {printable(text)}" for text in texts)


def describe_recall(recall: Recall, mismatch: str) -> str:
    basis = f"if the {recall.n_examples:,} examples are a random draw from the wanted rows"
    if recall.by_teacher:
        basis = f"of the rows that the teacher would keep, by {recall.n_examples:,} random ones"
    # The bound is rounded down, so that it stays one.
    return textwrap.fill(
        f"Recall: about {recall.estimate:.0%}, and at least {int(100 * recall.bound + 1e-9)}% with "
        f"{CONFIDENCE:.0%} confidence, {basis}."
        + " They seem not to be, so it may be far lower."
        * bool(mismatch),
        _WIDTH,
    )


def printable(text: str) -> str:
    """One line, with no character that could command a terminal or turn the text around."""
    words = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return words[: _WIDTH - 1] + "…" if len(words) > _WIDTH else words or "(no text)"


def _percent(share: float) -> str:
    return f"{share:.1%}" if not 0 < share < 0.01 else f"{100 * share:.2g}%"
