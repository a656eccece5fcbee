"""Counts of pairs of words: their options, and ``CooccurrenceCounts``, which keeps them."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._native import pairs
from ..errors import InputError
from ..io.archive import State, write_archive
from ..io.streams import FilePath
from ..job import start_job
from ..text.corpus import Reading
from ..text.vocabulary import ordered_words
from ..validation.matrices import borrow, to_csr
from ..validation.options import check_choice, check_float, check_int
from .word_graph import WordGraph, symmetric_matrix


class Window:
    """The checked options of counting pairs. The kernels read ``reach`` and ``uniform``."""

    def __init__(self, window: int | None, weighting: str) -> None:
        self.reach = None if window is None else check_int("window", window)
        self.weighting = check_choice("weighting", weighting, ("inverse_distance", "uniform"))
        self.uniform = weighting == "uniform"


class Weights:
    """The checked options of turning counts into PPMI, which the kernels read."""

    def __init__(
        self,
        smoothing: float = 1.0,
        shift: float = 1.0,
        normalized: bool = False,
        min_pair_count: float = 0.0,
        top_k: int | None = None,
    ) -> None:
        self.smoothing = check_float("smoothing", smoothing, minimum=0.01, maximum=1)
        self.shift = check_float("shift", shift, minimum=1)
        self.normalized = bool(normalized)
        self.min_pair_count = check_float("min_pair_count", min_pair_count, minimum=0)
        self.top_k = None if top_k is None else check_int("top_k", top_k)


@dataclass(frozen=True)
class CountSettings:
    """What two sets of counts must share to be added."""

    window: int | None
    weighting: str
    stop_words: tuple[str, ...]
    tokenizer_name: str
    words: str
    """Either "fixed" for a given vocabulary, "all" for an uncut one, or "cut" for another."""

    @classmethod
    def from_options(cls, window: Window, reading: Reading) -> Self:
        rule, tokenizer = reading.rule, reading.tokenizer
        uncut = rule.min_count == 1 and rule.max_words is None
        name = getattr(tokenizer, "__qualname__", type(tokenizer).__qualname__)
        return cls(
            window.reach,
            window.weighting,
            rule.stop_words.words(),
            "default" if tokenizer is None else name,
            "fixed" if rule.fixed else "all" if uncut else "cut",
        )


@dataclass(frozen=True, eq=False, repr=False)
class CooccurrenceCounts:
    """The result of ``cooccurrence``. ``a + b`` equals the counts of both corpora together."""

    counts: sparse.csr_array
    """The symmetric float64 matrix C."""
    vocabulary: tuple[str, ...]
    """The words in row order."""
    word_counts: np.ndarray
    """How often each word occurs."""
    n_tokens: int
    """The tokens read, including the dropped ones."""
    _settings: CountSettings

    @property
    def dropped_share(self) -> float:
        """The share of tokens that were stop words or outside the vocabulary."""
        return 1 - int(self.word_counts.sum()) / self.n_tokens

    def __repr__(self) -> str:
        return (
            f"<CooccurrenceCounts: {len(self.vocabulary):,} words, {self.counts.nnz:,} pairs, "
            f"{self.dropped_share:.1%} of {self.n_tokens:,} tokens dropped>"
        )

    def ppmi(
        self,
        *,
        smoothing: float = 1.0,
        shift: float = 1.0,
        normalized: bool = False,
        min_pair_count: float = 0.0,
        top_k: int | None = None,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> WordGraph:
        """The graph that ``ppmi_graph`` gives for the same corpus and options."""
        weights = Weights(smoothing, shift, normalized, min_pair_count, top_k)
        counts, size = borrow(self.counts), len(self.vocabulary)
        with start_job(n_threads, progress) as job:
            arrays = pairs.weigh(counts, 0, pairs.row_sums(counts, job), weights, job)
            if top_k is not None:
                arrays = pairs.symmetrize((*arrays, size), job)
        return WordGraph._counted(
            to_csr(arrays, size), self.vocabulary, self.n_tokens, self.word_counts
        )

    def __add__(self, other: object) -> Self:
        if not isinstance(other, CooccurrenceCounts):
            return NotImplemented
        self._check_addable(other)
        a, b = self, other
        words_kept = "all" if a._settings.words == b._settings.words == "all" else "fixed"
        if words_kept == "all":
            totals = dict(zip(a.vocabulary, a.word_counts.tolist(), strict=True))
            for word, count in zip(b.vocabulary, b.word_counts.tolist(), strict=True):
                totals[word] = totals.get(word, 0) + count
            words = sorted(totals, key=lambda word: (-totals[word], word))
            rows = {word: row for row, word in enumerate(words)}
            a, b = self._renumbered(rows), other._renumbered(rows)
        return replace(
            a,
            counts=a.counts + b.counts,
            word_counts=a.word_counts + b.word_counts,
            n_tokens=a.n_tokens + b.n_tokens,
            _settings=replace(a._settings, words=words_kept),
        )

    def __radd__(self, other: object) -> Self:
        """Lets ``sum`` start from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def _check_addable(self, other: "CooccurrenceCounts") -> None:
        ours, theirs = self._settings, other._settings
        for name in ("window", "weighting", "stop_words", "tokenizer_name"):
            if getattr(ours, name) != getattr(theirs, name):
                option = name.removesuffix("_name")
                raise InputError(
                    f"cannot add counts that differ in {option}; count both with the same {option}"
                )
        same_fixed = "fixed" in (ours.words, theirs.words) and self.vocabulary == other.vocabulary
        if not (same_fixed or ours.words == theirs.words == "all"):
            raise InputError(
                "cannot add counts whose vocabularies were chosen apart, since each dropped other "
                "tokens; count the second with vocabulary=first.vocabulary, or count both with "
                "no vocabulary, min_count or max_vocab"
            )

    def _renumbered(self, rows: dict[str, int]) -> Self:
        """The same counts in a larger vocabulary."""
        moved = np.array([rows[word] for word in self.vocabulary], np.int32)
        entries, word_counts = self.counts.tocoo(), np.zeros(len(rows), np.int64)
        word_counts[moved] = self.word_counts
        ends = moved[entries.row], moved[entries.col]
        counts = sparse.csr_array((entries.data, ends), shape=(len(rows),) * 2)
        return replace(self, counts=counts, vocabulary=tuple(rows), word_counts=word_counts)

    def save(self, path: FilePath) -> None:
        """Write the counts to a file that ``dsgc_fast.load`` reads."""
        write_archive(path, "counts", self._state())

    def _state(self) -> State:
        names = ("counts", "vocabulary", "word_counts", "n_tokens")
        return {name: getattr(self, name) for name in names} | {"settings": asdict(self._settings)}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        words, given = ordered_words(state["vocabulary"]), state["settings"]
        Window(given["window"], given["weighting"])
        check_choice("words", given["words"], ("fixed", "all", "cut"))
        word_counts: Any = state["word_counts"].astype(np.int64).reshape(len(words))
        counts = symmetric_matrix(state["counts"], "counts", len(words), np.float64)
        n_tokens = check_int("n_tokens", state["n_tokens"])
        return cls(counts, words, word_counts, n_tokens, CountSettings(**given))
