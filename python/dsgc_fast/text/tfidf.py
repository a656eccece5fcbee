"""From texts to the rows of X: ``TextSettings`` say how, and ``Tfidf`` is what a fit finds."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from .._native.text import Tokens, Vocabulary
from ..io.archive import State, saved_array
from ..job import Job
from ..tables.readers.rich_text import VisibleTexts
from ..validation.matrices import Arrays
from ..validation.options import check_int
from . import stop_words
from .corpus import CorpusLike, EncodedCorpus, FileOptions, Reading, Tokenizer
from .repeats import Passages, first_copies
from .streamed import Streamed
from .vocabulary import Rule, ordered_words

NO_COLUMN = np.iinfo(np.uint32).max


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    """The options of ``TextFeatures``, which describes them. The defaults drop no word by rule."""

    max_features: int | None = 20_000
    min_df: int = 1
    stop_words: str | Iterable[str] | None = None
    tokenizer: Tokenizer | None = None
    keep_digits: bool = True
    keep_single_letters: bool = True
    sublinear_tf: bool = True
    use_idf: bool = True
    normalize: bool = True
    fold: bool | Literal["auto"] = "auto"
    discount_repeats: bool = True
    strip_html: bool = True

    def rule(self) -> Rule:
        """Which words may have a column."""
        most, segmented = self.max_features, self.tokenizer is not None
        stops = stop_words.resolve(self.stop_words, fold=bool(self.fold), segmented=segmented)
        return Rule(
            stop_words=Vocabulary(stops),
            drop_digits=not self.keep_digits,
            drop_single_letters=not self.keep_single_letters,
            min_documents=check_int("min_df", self.min_df, minimum=0),
            max_words=None if most is None else check_int("max_features", most),
        )

    def tokenize(self, corpus: CorpusLike, job: Job, *, min_names: int = 1) -> Tokens:
        """``min_names`` strings that all name files are taken for a mistake, not for documents."""
        reading = Reading(
            Rule(),
            self.tokenizer,
            whole_documents=True,
            fold=bool(self.fold),
            strip_html=bool(self.strip_html),
        )
        if not isinstance(corpus, str | os.PathLike):
            # Each item of a list is one row, whether it is a text or a path.
            reading = replace(reading, files=FileOptions("files"))
        return reading.tokenize(corpus, job, min_names=min_names).tokens(job)

    def visible(self, texts: Sequence[object]) -> Sequence[object]:
        """The texts as the tokeniser gets them, for an encoder or a person to read."""
        return VisibleTexts(texts) if self.strip_html else texts

    def to_state(self) -> State:
        """For a saved file, which cannot hold a function."""
        stops, splits = self.stop_words, self.tokenizer is str.split
        return vars(self) | {
            "stop_words": stops if isinstance(stops, str | None) else tuple(sorted(stops)),
            "whitespace": splits,
            "tokenizer": None if self.tokenizer is None or splits else "custom",
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        settings = cls(**{field.name: state[field.name] for field in fields(cls)})
        return replace(settings, tokenizer=str.split) if state["whitespace"] else settings


PAPER_TEXT = TextSettings(
    min_df=2,
    stop_words="english",
    keep_digits=False,
    keep_single_letters=False,
    fold=False,
    discount_repeats=False,
    strip_html=False,
)


class Thinning(NamedTuple):
    kept: np.ndarray
    """For each column, the probability that one of its tokens stays."""
    most: int
    """How many of a document's tokens are read."""


@dataclass(frozen=True)
class Tokenized:
    """Documents as tokens, matched with a fitted vocabulary."""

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


@dataclass(frozen=True)
class Tfidf:
    """A fitted vocabulary, with its weights."""

    settings: TextSettings
    vocabulary: Vocabulary
    idf: np.ndarray
    rare: np.ndarray
    """Whether each word is in just one document. A word of repeated passages alone is in none."""
    passages: Passages | None = None

    @classmethod
    def fit(
        cls, settings: TextSettings, corpus: CorpusLike, job: Job
    ) -> tuple[Self, Tokenized, Usage]:
        """Also returns the tokens of ``corpus``, and how it uses the vocabulary."""
        rule = settings.rule()
        tokens = settings.tokenize(corpus, job)
        fingerprints = tokens.fingerprints(job)
        rows, passages = np.arange(len(fingerprints), dtype=np.uintp), None
        if settings.discount_repeats:
            rows = rows[(first_copies(fingerprints) == rows) & (fingerprints != 0)]
            passages = Passages.find(tokens, rows, job)
        repeated = _discount(tokens, passages, job)
        vocabulary, removed, counts, documents = tokens.select(rows, rule, job.memory_limit, job)
        if not len(vocabulary):
            raise rule.nothing_left(removed)
        idf = inverse_frequency(len(rows), documents) if settings.use_idf else np.ones(len(counts))
        fitted = cls(settings, vocabulary, idf, documents == 1, passages)
        return fitted, fitted._match(tokens, fingerprints, repeated), Usage(rows, counts, documents)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The word of each column."""
        return self.vocabulary.words()

    @cached_property
    def columns(self) -> dict[str, int]:
        """The column of each word."""
        return {word: column for column, word in enumerate(self.words)}

    @cached_property
    def rule(self) -> Rule:
        return self.settings.rule()

    def tokenize(self, corpus: CorpusLike, job: Job) -> Tokenized:
        """The tokens of texts that arrive after fitting."""
        # One new document may well be the name of a file.
        tokens = self.settings.tokenize(corpus, job, min_names=2)
        repeated = _discount(tokens, self.passages, job)
        return self._match(tokens, tokens.fingerprints(job), repeated)

    def rows(self, documents: Tokenized, job: Job) -> Streamed:
        """X. Slicing it makes the rows."""
        switches = bool(self.settings.sublinear_tf), bool(self.settings.normalize)
        return documents.tfidf(documents.columns, self.idf, switches, job)

    def to_state(self) -> State:
        state = {"vocabulary": self.words, "idf": self.idf, "rare": self.rare}
        if self.passages is not None and len(self.passages.keys):
            state["passages"] = vars(self.passages)
        return state | self.settings.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        words, passages = Vocabulary(ordered_words(state["vocabulary"])), None
        if "passages" in state:
            keys = saved_array(state["passages"], "keys", None, dtype="u8")
            counts = saved_array(state["passages"], "counts", len(keys), dtype="u4")
            passages = Passages(keys, counts)
        idf = saved_array(state, "idf", len(words), dtype="f8")
        rare = saved_array(state, "rare", len(words), dtype="?")
        return cls(TextSettings.from_state(state), words, idf, rare, passages)

    def _match(self, tokens: Tokens, fingerprints: np.ndarray, repeated: "_Repeated") -> Tokenized:
        lexicon = tokens.lexicon()
        columns = self.vocabulary.find(lexicon)
        return Tokenized(tokens, lexicon, self.vocabulary, columns, fingerprints, *repeated)


_Repeated = tuple[np.ndarray, tuple[int, int, int] | None]


def _discount(tokens: Tokens, passages: Passages | None, job: Job) -> _Repeated:
    if passages is None or not len(passages.keys):
        return np.zeros((0, 3), np.uintp), None
    spans, example = tokens.discount(passages.keys, passages.counts, job)
    return spans.reshape(-1, 3), example
