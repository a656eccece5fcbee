"""The sample of an audit: drawing it, weighting its rows, and recognising it when it comes back.

It is a uniform sample, in which each predicted class is topped up to a quota. Each row has a random
time between 0 and 1, a class's quota grows with the time, and a sample is the rows that come first.
So every start of a sample is a sample too, and it holds a uniform one, which any model can use.

A corpus is audited through a pool of its rows. A row that stands for c documents had a time below
1 / c, so its time is drawn from that range, and the draw is as if from the whole corpus.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import bdtr, gammaln, rel_entr

# A class's quota, as a part of what it would get if all were of one size. A larger one measures
# rare classes better, and leaves fewer rows for the accuracy and the guarantee.
QUOTA = 2 / 3
# How often rows that were drawn in some other way may pass for a spoiled sample.
FALSE_MATCH = 1e-6
# The seeds that are tried on a sample that the given ones did not draw.
USUAL_SEEDS = range(100)


class Match(NamedTuple):
    """The sample that some answered rows come from."""

    rows: np.ndarray
    """All its rows, up to the last that was answered."""
    topped_up: bool


def with_no_class(decisions: np.ndarray) -> np.ndarray:
    """Rows × classes, with a last column for the rows that were given none."""
    return np.c_[decisions, ~decisions.any(axis=1)]


@dataclass(frozen=True)
class Strata:
    """The rows that can be audited, by predicted class."""

    codes: np.ndarray
    sizes: np.ndarray
    """The documents of each class."""
    counts: np.ndarray
    """How many documents each row stands for. A row that stands for none is never drawn."""

    @classmethod
    def from_decisions(cls, decisions: np.ndarray, counts: np.ndarray | None = None) -> Self:
        """From rows × classes. A row with several classes counts for the rarest."""
        counts = np.ones(len(decisions)) if counts is None else counts
        decisions = with_no_class(decisions)
        rarest_first = np.argsort(np.einsum("r,rc->c", counts, decisions), kind="stable")
        rarest = rarest_first[decisions[:, rarest_first].argmax(axis=1)]
        codes = np.unique(rarest, return_inverse=True)[1]
        return cls(codes, np.bincount(codes, counts).round().clip(1).astype(np.int64), counts)

    def draw(self, seed: int, *, topped_up: bool = True) -> np.ndarray:
        """Every row, in the order of the draw."""
        # Apart from the stream of default_rng(seed), with which people draw their labels.
        rng = np.random.default_rng([seed, 1])
        order = rng.permutation(np.flatnonzero(self.counts))
        # The random part keeps a rare class from coming at regular steps, which would show it.
        due = rng.random(len(order))
        times = np.sort(rng.random(len(order))) / self.counts[order]
        by_time = np.argsort(times, kind="stable")
        order, times = order[by_time], times[by_time]
        if not topped_up:
            return order
        lengths = np.bincount(codes := self.codes[order])
        starts = np.repeat(np.cumsum(lengths) - lengths, lengths)
        due[np.argsort(codes, kind="stable")] += np.arange(len(order)) - starts
        return order[np.argsort(np.minimum(times, due / self._quota), kind="stable")]

    def weights(self, rows: np.ndarray, topped_up: bool | None = None) -> np.ndarray:
        """For every row, the inverse of its chance to be in a sample like ``rows``, up to a factor.

        If it is not known whether they were ``topped_up``, they count as uniform unless the counts
        of their classes speak against it. Those mislead only where the two kinds hardly differ.
        """
        chances = self._expected_counts(len(rows)) / self.sizes
        if topped_up is None:
            log_odds = np.log(chances[self.codes[rows]] * self.sizes.sum() / len(rows)).sum()
            topped_up = log_odds > 1
        if not topped_up:
            return np.ones(len(self.codes))
        # Rounded, so that a sample whose classes needed no topping up gives plain counts.
        return 1 / (chances / chances.min()).round(2)[self.codes]

    def recognise(self, rows: np.ndarray, seeds: Iterable[int]) -> Match | None:
        """The sample that ``rows`` come from, in any order, with one of ``seeds`` or a usual one.

        It is the uniform one if that lacks fewer rows, as when another fit did the topping up.
        """
        if not len(rows := rows[self.counts[rows] > 0]):
            return None
        for seed in self._seeds_to_try(rows, seeds):
            if matches := list(self._matches(rows, seed)):
                return min(matches, key=lambda match: len(np.setdiff1d(match.rows, rows)))
        return None

    def _seeds_to_try(self, rows: np.ndarray, seeds: Iterable[int]) -> Iterator[int]:
        """``seeds``, and then the usual seed whose uniform sample holds the most of ``rows``."""

        def overlap(seed: int) -> int:
            return int(np.isin(self.draw(seed, topped_up=False)[: len(rows)], rows).sum())

        yield from seeds
        yield max(USUAL_SEEDS, key=overlap)

    def _matches(self, rows: np.ndarray, seed: int) -> Iterator[Match]:
        for topped_up in True, False:
            order = self.draw(seed, topped_up=topped_up)
            if length := self._length(rows, order):
                yield Match(order[:length], topped_up)

    def _length(self, rows: np.ndarray, order: np.ndarray) -> int:
        """How long a start of ``order`` the ``rows`` come from, or 0 if it could be chance."""
        ranks, n = np.argsort(order)[np.searchsorted(np.sort(order), rows)], len(rows)
        if ranks.max() == n - 1:
            return n
        # If nearly every row was drawn, only their order shows it: chance gives it once in n!.
        in_order = (np.diff(ranks) > 0).all() and gammaln(n + 1) > -np.log(FALSE_MATCH)
        # The start that holds most surprisingly many of the rows, by Chernoff's bound.
        ranks, inside = np.sort(ranks), np.arange(n) + 1.0
        lengths = np.bincount(self.codes[order])
        rates = np.bincount(self.codes[rows], minlength=len(lengths)) / lengths.clip(1)
        expected = np.minimum(np.cumsum(rates[self.codes[order]])[ranks], inside)
        surprise = rel_entr(inside, expected) + rel_entr(n - inside, n - expected)
        if surprise.max() > np.log(n / FALSE_MATCH):
            return int(ranks[surprise.argmax()]) + 1
        return int(ranks[-1]) + 1 if in_order else 0

    @property
    def _quota(self) -> float:
        """Each class's, at the time 1."""
        return QUOTA * float(self.sizes.mean())

    def _expected_counts(self, n: int) -> np.ndarray:
        """How many rows of each class a sample of ``n`` holds on average."""

        def at(time: float) -> np.ndarray:
            quotas = np.minimum(time * self._quota, self.sizes)
            counts = np.arange(np.ceil(quotas.max()))[:, None]
            at_most = bdtr(np.minimum(counts, self.sizes), self.sizes, time)
            return time * self.sizes + (at_most * np.clip(quotas - counts, 0, 1)).sum(axis=0)

        times = np.linspace(1 / (1 + QUOTA), 1, 8) * n / self.sizes.sum()
        return at(float(np.interp(n, [at(time).sum() for time in times], times)))
