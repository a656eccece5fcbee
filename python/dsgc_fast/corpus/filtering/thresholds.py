"""Where the threshold between dropping and keeping goes: for a recall, or for a share of the rows.

A row's score is the log-odds of the wanted class, and the rows above the threshold are kept.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv

from ...errors import InputError

CONFIDENCE = 0.95
# The most values of a field that can each have a threshold.
MAX_VALUES = 5_000
# Scores are counted in bins of this width, which doubles whenever there are more bins than this.
FIRST_WIDTH, MAX_BINS = 2**-16, 500_000
# A threshold lies this far below a score that it must keep, which is more than float32 rounds by.
_CLEARANCE = 1e-3
_BIN_BITS = 32


class Recall(NamedTuple):
    """The share of the wanted rows that are kept, if the examples are a random draw from those."""

    estimate: float
    bound: float
    """The recall is at least this, with ``CONFIDENCE``."""
    n_examples: int
    by_teacher: bool = False
    """Whether those are random rows that a teacher kept, which makes it the judge of the recall."""

    @classmethod
    def above(cls, threshold: float, held_out: np.ndarray, *, by_teacher: bool = False) -> Self:
        n_kept, n = int(np.sum(held_out > threshold)), len(held_out)
        return cls(n_kept / (n + 1), float(_bound(n_kept, n)) if n_kept else 0.0, n, by_teacher)


def _bound(n_kept: np.ndarray | int, n: int) -> np.ndarray:
    """The share of a population that lies above the ``n_kept``-th highest of ``n`` draws has a
    beta distribution (Wilks, 1941). This is its low quantile."""
    return betaincinv(n_kept, n + 1 - n_kept, 1 - CONFIDENCE)


def examples_needed(recall: float) -> int:
    """The fewest wanted texts that show ``recall``, if every one is kept."""
    return max(2, math.ceil(math.log(1 - CONFIDENCE) / math.log(recall)))


def check_recall(recall: float, n_examples: int) -> None:
    """Refuse a ``recall`` that even keeping every example would not show."""
    if n_examples < (needed := examples_needed(recall)):
        most = math.floor(100 * (1 - CONFIDENCE) ** (1 / max(n_examples, 1))) / 100
        lower = f", ask for a recall of at most {most}" if n_examples > 1 else ""
        raise InputError(
            f"a recall of {recall} takes {needed:,} different examples to show, and --like has "
            f"{n_examples:,}; add more{lower}, or keep by --share"
        )


def threshold_for_recall(recall: float, held_out: np.ndarray) -> float:
    """The highest threshold whose bound reaches ``recall``."""
    check_recall(recall, n := len(held_out))
    place = min(int(np.searchsorted(_bound(np.arange(1, n + 1), n), recall)), n - 1)
    return float(np.sort(held_out)[::-1][place]) - _CLEARANCE


class ScoreCounts:
    """A histogram of scores for each value of a field, in bounded memory."""

    def __init__(self, field: str | None) -> None:
        self.field, self.width = field, FIRST_WIDTH
        self._codes: dict[str, int] = {}
        # A key is a value's code, and then a bin. Each part has sorted keys and their counts.
        self._parts = [(np.zeros(0, np.int64), np.zeros(0, np.int64))]
        self._n_added = 0

    def add(self, scores: np.ndarray, values: Sequence[str], codes: np.ndarray) -> None:
        """Row ``i`` has the value ``values[codes[i]]``."""
        known = [self._codes.setdefault(value, len(self._codes)) for value in values]
        if len(self._codes) > MAX_VALUES:
            raise InputError(
                f"{self.field!r} has over {MAX_VALUES:,} different values, which cannot each have "
                "a threshold; give --within a coarser field"
            )
        bins = np.floor(scores / self.width).astype(np.int64)
        self._parts.append(np.unique(_keys(np.array(known, int)[codes], bins), return_counts=True))
        self._n_added += len(scores) + 100  # An empty part takes memory too.
        if self._n_added > MAX_BINS:
            self._merge()

    def threshold(self, share: float) -> float:
        """The one threshold that keeps ``share`` of all the rows."""
        _, bins, counts = self._merge()
        return self._threshold(bins, counts, share)

    def thresholds_by_value(self, share: float) -> tuple[dict[str, float], float]:
        """The threshold of each value, and one for all the values with too few rows to split so."""
        codes, bins, counts = self._merge()
        least = 1 / min(share, 1 - share)
        is_common = np.bincount(codes, counts, len(self._codes)) >= least
        ends = np.searchsorted(codes, np.arange(len(self._codes) + 1))
        spans = {v: slice(*ends[at : at + 2]) for v, at in self._codes.items() if is_common[at]}
        thresholds = {
            value: self._threshold(bins[at], counts[at], share) for value, at in spans.items()
        }
        rare = ~is_common[codes]
        rest = rare if counts[rare].sum() >= least else slice(None)
        return thresholds, self._threshold(bins[rest], counts[rest], share)

    def _threshold(self, bins: np.ndarray, counts: np.ndarray, share: float) -> float:
        """Rows with one score, such as copies, go together: to the side that misses by less."""
        bins, counts = _summed(bins, counts)
        if not len(bins):
            return 0.0
        n_dropped = np.append(0, counts.cumsum())
        at = int(np.abs(n_dropped - (1 - share) * n_dropped[-1]).argmin())
        # Midway across the gap, so that rounding moves no row to the other side.
        edges = np.r_[bins[0] - 1 / self.width, bins, bins[-1] + 1 / self.width]
        return float((edges[at] + 1 + edges[at + 1]) / 2 * self.width)

    def _merge(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each bin's code, number and count, in order."""
        keys, counts = _summed(*map(np.concatenate, zip(*self._parts, strict=True)))
        while len(keys) > MAX_BINS:
            codes, bins = _split(keys)
            (keys, counts), self.width = _summed(_keys(codes, bins >> 1), counts), 2 * self.width
        self._parts, self._n_added = [(keys, counts)], 0
        return *_split(keys), counts


def _keys(codes: np.ndarray, bins: np.ndarray) -> np.ndarray:
    return (codes << _BIN_BITS) + bins + 2 ** (_BIN_BITS - 1)


def _split(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, bins = np.divmod(keys, 2**_BIN_BITS)
    return codes, bins - 2 ** (_BIN_BITS - 1)


def _summed(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and the total of each."""
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, counts, len(distinct)).astype(np.int64)
