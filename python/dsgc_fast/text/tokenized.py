"""Documents as tokens, matched with a fitted vocabulary."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._native.text import Tokens, Vocabulary
from ..job import Job
from ..validation.matrices import Arrays
from .corpus import EncodedCorpus
from .streamed import Streamed

NO_COLUMN = 2**32 - 1


class Thinning(NamedTuple):
    kept: np.ndarray
    """For each column, the probability that one of its tokens stays."""
    most: int
    """How many of a document's tokens are read."""


@dataclass(frozen=True)
class Tokenized:
    tokens: Tokens
    lexicon: Vocabulary
    """Every distinct word of these documents."""
    vocabulary: Vocabulary
    columns: np.ndarray
    """The place in ``vocabulary`` of each word of ``lexicon``, or ``NO_COLUMN``."""
    fingerprints: np.ndarray
    """For each document, a hash of its tokens; 0 if it has none."""
    repeated: np.ndarray
    """For each repeated passage, in order: its row, and the tokens at which it starts and ends."""
    example: tuple[int, int, int] | None
    """The one that covers the most text in all."""
    opening: int = sys.maxsize
    """How many of a document's tokens are read. Those of repeated passages come free."""

    def tfidf(
        self, columns: np.ndarray, idf: np.ndarray, switches: tuple[bool, bool], job: Job
    ) -> Streamed:
        """``switches`` say whether counts are sublinear, and whether rows have unit length."""
        tokens, most = self.tokens, self.opening
        return self._streamed(
            lambda rows, job: tokens.tfidf((rows, most), columns, idf, *switches, job), idf, job
        )

    def share_outside(self, words: np.ndarray, job: Job) -> np.ndarray:
        """The share of each document's tokens that are none of ``words``, a mask of the columns."""
        inside = np.append(words, False)[np.minimum(self.columns, len(words))]
        counts = self.tfidf(inside.astype(np.uint32), np.ones(2), (False, False), job)[:].toarray()
        return counts[:, 0] / counts.sum(axis=1).clip(1)

    def pair_rows(self, keys: np.ndarray, idf: np.ndarray, job: Job) -> Streamed:
        tokens, most, columns = self.tokens, self.opening, self.columns
        return self._streamed(
            lambda rows, job: tokens.pair_rows((rows, most), columns, keys, idf, job), idf, job
        )

    def _streamed(
        self, make: Callable[[np.ndarray, Job], Arrays], idf: np.ndarray, job: Job
    ) -> Streamed:
        return Streamed(make, (len(self.fingerprints), len(idf)), job)

    def encoded(
        self, rows: np.ndarray, job: Job, thinning: Thinning | None = None
    ) -> EncodedCorpus:
        """The documents at ``rows``, less their repeated passages, as ``ppmi_graph`` takes them."""
        thinning = thinning or Thinning(np.ones(len(self.vocabulary)), sys.maxsize)
        arguments = rows.astype(np.uintp), self.columns, thinning, job.memory_limit, job.temp_dir
        return EncodedCorpus(self.tokens.stream(*arguments, job), self.vocabulary)


@dataclass(frozen=True)
class Usage:
    """How the fitted documents use the vocabulary."""

    rows: np.ndarray
    """The documents that were counted: all, or the first copy of each."""
    counts: np.ndarray
    """For each word, its tokens in those documents."""
    documents: np.ndarray
    """For each word, how many of them have it outside a repeated passage."""


def inverse_frequency(n_documents: int, counts: np.ndarray) -> np.ndarray:
    """The smoothed idf, 1 + ln((1 + n) / (1 + d)), of terms that are in d of n documents."""
    return 1 + np.log((1 + n_documents) / (1.0 + np.minimum(counts, n_documents)))
