"""Counting a Dask bag: one vocabulary, the usual kernel on each partition, sums by ranges of rows.

Counts travel as fixed-point integers, which add in any order, so the result has the bytes of the
single call however the bag is cut and whichever tasks are run again.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from .._native import pairs
from .._native.text import Vocabulary, merge_tallies, read_tally
from ..errors import InputError, InputTypeError
from ..job import Job
from ..text.corpus import Reading
from ..text.vocabulary import Rule
from ..validation.extras import require
from ..validation.matrices import borrow, to_csr
from .counts import CooccurrenceCounts, CountSettings, Weights, Window
from .word_graph import WordGraph

# The most parts that words, and rows, are divided into.
MAX_PARTS = 64
# How many pieces one task adds. A worker holds that many at once.
FAN_IN = 4

Starter = Callable[..., AbstractContextManager[Job]]
"""``start_job`` with its options, which each worker calls for itself."""
Totals = tuple[np.ndarray, int]
"""The count of each word, and the number of tokens read."""


class BagCounter:
    """Builds the tasks, and runs them on the current Dask scheduler."""

    def __init__(self, bag: Any, reading: Reading, window: Window, start: Starter) -> None:
        self.dask = require("dask", extra="dask")
        if not isinstance(bag, require("dask.bag", extra="dask").Bag):
            raise InputTypeError(
                f"a Dask corpus must be a bag; got {type(bag).__name__}, "
                "so pass its column of texts as frame['text'].to_bag()"
            )
        self.reading, self.window = reading, window
        self.start = partial(start, progress=False)
        self.partitions = bag.to_delayed()
        self.n_parts = min(max(len(self.partitions), 4), MAX_PARTS)
        self.words, bounds = self._choose_words()
        self.first_rows = bounds[:-1]
        # As a task of its own, the vocabulary is sent once and not with each partition.
        fixed = replace(reading, rule=replace(reading.rule, fixed=self.words))
        shared = self.dask.delayed(fixed, traverse=False)
        count = self._task(_count, outputs=len(bounds))
        pieces = [count(part, shared, window, bounds, self.start) for part in self.partitions]
        *ranges, totals = zip(*pieces, strict=True)
        self.ranges = [self._reduce(_add_counts, parts) for parts in ranges]
        self.totals = self._reduce(_add_totals, totals)

    def counts(self) -> CooccurrenceCounts:
        """The whole matrix of counts, gathered on the client."""
        floats = [self._task(_as_floats)(cells, self.window) for cells in self.ranges]
        counts, (word_counts, n_tokens) = self._gather(floats)
        settings = CountSettings.from_options(self.window, self.reading)
        return CooccurrenceCounts(counts, self.words.words(), word_counts, n_tokens, settings)

    def ppmi(self, weights: Weights) -> WordGraph:
        """The graph. Each range is weighted and cut where it was summed."""
        sums = [self._task(_row_sums)(cells, self.window) for cells in self.ranges]
        sums, weigh = self._task(np.concatenate)(sums), self._task(_weigh)
        edges, (word_counts, n_tokens) = self._gather(
            [
                weigh(cells, first, sums, self.window, weights, self.start)
                for cells, first in zip(self.ranges, self.first_rows, strict=True)
            ]
        )
        if weights.top_k is not None:
            with self.start() as job:
                edges = to_csr(pairs.symmetrize(borrow(edges), job), len(self.words))
        return WordGraph._counted(edges, self.words.words(), n_tokens, word_counts)

    def _task(self, function: Any, outputs: int | None = None) -> Any:
        return self.dask.delayed(function, pure=False, nout=outputs)

    def _reduce(self, add: Any, pieces: Sequence[Any]) -> Any:
        while len(pieces) > 1:
            groups = (list(pieces[at : at + FAN_IN]) for at in range(0, len(pieces), FAN_IN))
            pieces = [self._task(add)(group) for group in groups]
        return pieces[0]

    def _choose_words(self) -> tuple[Vocabulary, list[int]]:
        """The vocabulary, and the bounds of row ranges with about as many counts each."""
        rule, start = self.reading.rule, self.start
        if rule.fixed:
            return rule.fixed, self._bounds(np.ones(len(rule.fixed)))
        shared = self.dask.delayed(self.reading, traverse=False)
        tally = self._task(_tally, outputs=self.n_parts)
        tallies = [tally(part, shared, self.n_parts, start) for part in self.partitions]
        summed = [self._reduce(_add_tallies, parts) for parts in zip(*tallies, strict=True)]
        shared_rule = self.dask.delayed(rule, traverse=False)
        chosen = self.dask.compute(*(self._task(_choose)(s, shared_rule, start) for s in summed))
        words, counts = read_tally(_choose(b"".join(c[0] for c in chosen), rule, start)[0])
        if not words:
            raise rule.nothing_left(np.sum([c[1] for c in chosen], axis=0).tolist())
        # A row's distinct pairs grow about as the square root of its word's count.
        return words, self._bounds(np.sqrt(counts))

    def _bounds(self, sizes: np.ndarray) -> list[int]:
        marks = np.linspace(0, sizes.sum(), self.n_parts + 1)[1:-1]
        return np.unique([0, *np.searchsorted(sizes.cumsum(), marks), len(sizes)]).tolist()

    def _gather(self, ranges: list[Any]) -> tuple[sparse.csr_array, Totals]:
        *parts, totals = self.dask.compute(*ranges, self.totals)
        if not totals[0].any():
            raise self.reading.rule.no_match() if totals[1] else self.reading.rule.nothing_left()
        values, indices, indptr, n_words = borrow(sparse.vstack(parts, format="csr"))
        return to_csr((values, indices, indptr), n_words), totals


def _tally(documents: Any, reading: Reading, n_parts: int, start: Starter) -> list[bytes]:
    with start() as job:
        return reading.tokenize(documents, job, min_names=2).tallies(n_parts, job)


def _add_tallies(tallies: list[bytes]) -> bytes:
    return merge_tallies(tallies, Rule(), 2**60)[0]


def _choose(tally: bytes, rule: Rule, start: Starter) -> tuple[bytes, list[int]]:
    with start() as job:
        return merge_tallies([tally], rule, job.memory_limit)


def _count(
    documents: Any, reading: Reading, window: Window, bounds: list[int], start: Starter
) -> list[Any]:
    """One partition's counts for each range of rows, and then its totals."""
    words = reading.rule.fixed or Vocabulary(())
    with start() as job:
        encoder = reading.tokenize(documents, job, min_names=2)
        stream = encoder.finish(words, reading.rule.stop_words, job)
        values, indices, indptr = pairs.counts(stream, window, job)
    ranges = []
    for first, last in pairwise(bounds):
        span = slice(indptr[first], indptr[last])
        cells = (values[span] / _unit(window)).astype(np.uint64)
        pointers = indptr[first : last + 1] - indptr[first]
        ranges.append(to_csr((cells, indices[span].copy(), pointers), len(words)))
    return [*ranges, (stream.word_counts(), stream.n_tokens)]


def _unit(window: Window) -> float:
    """The count that a cell of 1 stands for."""
    return 1.0 if window.uniform else 2.0**-24


def _add_counts(parts: list[sparse.csr_array]) -> sparse.csr_array:
    if sum(part.data.astype(np.float64).sum() for part in parts) >= 2.0**63:
        sums = sum(part.astype(np.float64).sum(axis=1) for part in parts)
        if np.max(sums) >= 2.0**63:
            raise InputError("a word is too frequent for 64-bit counts; add it to stop_words")
    return sum(parts[1:], parts[0])


def _add_totals(totals: list[Totals]) -> Totals:
    return np.sum([counts for counts, _ in totals], axis=0), sum(n for _, n in totals)


def _as_floats(cells: sparse.csr_array, window: Window) -> sparse.csr_array:
    return to_csr((cells.data * _unit(window), *borrow(cells)[1:3]), cells.shape[1])


def _row_sums(cells: sparse.csr_array, window: Window) -> np.ndarray:
    return np.asarray(cells.sum(axis=1, dtype=np.uint64) * _unit(window))


def _weigh(
    cells: sparse.csr_array,
    first_row: int,
    row_sums: np.ndarray,
    window: Window,
    weights: Weights,
    start: Starter,
) -> sparse.csr_array:
    with start() as job:
        counts = borrow(_as_floats(cells, window))
        arrays = pairs.weigh(counts, first_row, row_sums.copy(), weights, job)
    return to_csr(arrays, cells.shape[1])
