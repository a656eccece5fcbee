"""The sources that are finer than a word, and wider: character n-grams and word pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from .._native.text import Vocabulary, count_ngrams, spell
from ..job import Job
from ..linalg.rows import sample_rows
from ..text.streamed import Streamed
from ..text.tfidf import NO_COLUMN, Tfidf, Tokenized, Usage, inverse_frequency
from ..validation.matrices import to_csr
from .collection import Rows

# These sources read this many tokens of a document, which bounds their cost. They matter most in
# short texts, and a long one tends to open with its subject. X always reads the whole.
OPENING = 64
NGRAM_SIZES = (3, 4)
# The most n-grams of characters, or pairs of words, that are kept.
MAX_NGRAMS = 2**17
# Pairs are chosen from a sample of about this many tokens.
PAIR_SAMPLE = 300_000


@dataclass(frozen=True)
class NGrams:
    """A document's character n-grams, as the sum of its words' (Bojanowski et al., 2017).

    Its row is t C: t is the tf-idf of its words, and row w of C that of the n-grams of word w.
    Both have unit length.
    """

    sizes: tuple[int, int]
    keys: np.ndarray
    idf: np.ndarray
    unknown_idf: float | None
    """The idf of a word outside the vocabulary, or ``None`` in an old model that ignored those."""

    @classmethod
    def fit(
        cls,
        words: Vocabulary,
        word_documents: np.ndarray,
        n_documents: int,
        job: Job,
        *,
        most: int = MAX_NGRAMS,
        min_documents: int = 0,
    ) -> Self:
        """The commonest n-grams of ``words``, given how many of the documents have each word."""
        keys, counts = count_ngrams(words, word_documents.astype(np.uint32), NGRAM_SIZES, most, job)
        kept, unknown = counts >= min_documents, float(inverse_frequency(n_documents, np.array(1)))
        return cls(NGRAM_SIZES, keys[kept], inverse_frequency(n_documents, counts[kept]), unknown)

    def spell(self, words: Vocabulary, job: Job) -> sparse.csr_array:
        """C: words × n-grams."""
        return to_csr(spell(words, self.sizes, self.keys, self.idf, job), len(self.keys))

    def rows(self, documents: Tokenized, tfidf: Tfidf, job: Job) -> Rows:
        """A word outside the vocabulary counts too, unless a setting drops it by its form."""
        words = documents.tokens.opening_words(documents.opening, job)
        in_lexicon = documents.lexicon.find(words)
        columns = documents.columns[in_lexicon]
        known = columns != NO_COLUMN
        idf = words.admitted(tfidf.rule) * (self.unknown_idf or 0.0)
        idf[known] = tfidf.idf[columns[known]]
        places = np.full(len(documents.lexicon), NO_COLUMN, np.uint32)
        places[in_lexicon[idf != 0]] = np.flatnonzero(idf)
        return self.spelled(documents.tfidf(places, idf, (True, True), job), words, job)

    def spelled(self, terms: sparse.csr_array | Streamed, words: Vocabulary, job: Job) -> Rows:
        """The rows of documents whose ``terms`` are ``words``."""
        return Rows(terms, self.spell(words, job), (words,))


@dataclass(frozen=True)
class Pairs:
    """The tf-idf of a document's pairs of neighbouring words, at unit length."""

    keys: np.ndarray
    """The first word's column × 2³² + the second's."""
    idf: np.ndarray

    @classmethod
    def fit(cls, documents: Tokenized, usage: Usage, job: Job) -> Self:
        """The commonest of the pairs that two documents of a sample share."""
        size = int(PAIR_SAMPLE / min(usage.counts.sum() / len(usage.rows), OPENING))
        sample = sample_rows(usage.rows, max(size, 2), np.random.default_rng(0))
        part = sample, documents.opening
        keys, counts = documents.tokens.count_pairs(part, documents.columns, 2, MAX_NGRAMS, job)
        return cls(keys, inverse_frequency(len(sample), counts))

    def rows(self, documents: Tokenized, job: Job) -> Rows:
        return Rows(documents.pair_rows(self.keys, self.idf, job))

    def columns(self) -> Iterator[np.ndarray]:
        """The column of each pair's first word, and then of its second."""
        return (part.astype(np.intp) for part in np.divmod(self.keys, np.uint64(2**32)))
