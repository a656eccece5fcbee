"""Documents as tokens, matched with a fitted vocabulary."""

import sys
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._native.text import Tokens, Vocabulary
from .encoding import EncodedCorpus
from .resources import Job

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

    def openings(self, most: int, job: Job) -> "Tokenized":
        """The first ``most`` tokens of each document. Those of repeated passages come free."""
        if (tokens := self.tokens.openings(most, job)) is None:
            return self
        lexicon = tokens.lexicon()
        return replace(self, tokens=tokens, lexicon=lexicon, columns=self.vocabulary.find(lexicon))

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
