"""``Vectorizer``: from texts to the rows of X. ``TextFeatures`` is its face for scikit-learn."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._native.text import Tokens, Vocabulary
from ..errors import InputError
from ..io.archive import State, saved_array
from ..tables.readers.rich_text import VisibleTexts
from ..validation.options import check_int
from . import stop_words
from .corpus import Corpus, Tokenizer
from .encoding import Reading
from .files import FileOptions
from .read_ahead import ReadAhead
from .repeats import Passages, first_copies
from .resources import Job
from .streamed import Streamed
from .tokenized import Tokenized, Usage, inverse_frequency
from .vocabulary import Rule, ordered_words

_SWITCHES = ("keep_digits", "keep_single_letters", "sublinear_tf", "use_idf", "normalize")
# A file that lacks one of these is older than it, and has it off.
_NEWER_SWITCHES = ("fold", "discount_repeats", "strip_html")

_Repeated = tuple[np.ndarray, tuple[int, int, int] | None]


class Vectorizer:
    """It has the options of ``TextFeatures``."""

    def __init__(
        self,
        *,
        max_features: int | None = 20_000,
        min_df: int = 2,
        stop_words: Any = "english",
        tokenizer: Tokenizer | None = None,
        keep_digits: bool = False,
        keep_single_letters: bool = False,
        sublinear_tf: bool = True,
        use_idf: bool = True,
        normalize: bool = True,
        fold: bool = False,
        discount_repeats: bool = False,
        strip_html: bool = False,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.max_features = max_features
        self.min_df = min_df
        self.stop_words = stop_words
        self.tokenizer = tokenizer
        self.keep_digits = keep_digits
        self.keep_single_letters = keep_single_letters
        self.sublinear_tf = sublinear_tf
        self.use_idf = use_idf
        self.normalize = normalize
        self.fold = fold
        self.discount_repeats = discount_repeats
        self.strip_html = strip_html
        self.n_threads = n_threads
        self.progress = progress

    def _read(self, X: Corpus, job: Job, *, min_names: int) -> Tokens:
        if isinstance(X, ReadAhead):
            return X.tokens
        reading = Reading(
            Rule(),
            self.tokenizer,
            whole_documents=True,
            fold=bool(self.fold),
            strip_html=bool(self.strip_html),
        )
        if not isinstance(X, str | os.PathLike):
            # Each item of a list is one row, whether it is a text or a path.
            reading = replace(reading, files=FileOptions("files"))
        return reading.tokenize(X, job, min_names=min_names).tokens(job)

    def _as_read(self, texts: Sequence[Any]) -> Sequence[Any]:
        """The texts as the tokeniser gets them, for an encoder or a person to read."""
        return VisibleTexts(texts) if self.strip_html else texts

    def _fit(self, X: Corpus, job: Job) -> tuple[Tokenized, Usage]:
        most = self.max_features
        segmented = self.tokenizer is not None
        stops = stop_words.resolve(self.stop_words, fold=bool(self.fold), segmented=segmented)
        rule = Rule(
            stop_words=Vocabulary(stops),
            drop_digits=not self.keep_digits,
            drop_single_letters=not self.keep_single_letters,
            min_documents=check_int("min_df", self.min_df, minimum=0),
            max_words=None if most is None else check_int("max_features", most),
        )
        tokens = self._read(X, job, min_names=1)
        fingerprints = tokens.fingerprints(job)
        rows, passages = np.arange(len(fingerprints), dtype=np.uintp), None
        if self.discount_repeats:
            rows = rows[(first_copies(fingerprints) == rows) & (fingerprints != 0)]
            passages = Passages.find(tokens, rows, job)
        repeated = _discount(tokens, passages, job)
        vocabulary, removed, counts, documents = tokens.select(rows, rule, job.memory_limit, job)
        if not len(vocabulary):
            raise rule.nothing_left(removed)
        idf = inverse_frequency(len(rows), documents)
        self._set_fitted(vocabulary, idf if self.use_idf else np.ones_like(idf), passages)
        # Whether each word is in just one document. A word of repeated passages alone counts 0.
        self._rare = documents == 1
        return self._matched(tokens, fingerprints, repeated), Usage(rows, counts, documents)

    def _tokenize(self, X: Corpus, job: Job) -> Tokenized:
        # One new document may well be the name of a file.
        tokens = self._read(X, job, min_names=2)
        repeated = _discount(tokens, self._passages, job)
        return self._matched(tokens, tokens.fingerprints(job), repeated)

    def _matched(self, tokens: Tokens, fingerprints: np.ndarray, repeated: _Repeated) -> Tokenized:
        lexicon = tokens.lexicon()
        columns = self._lookup.find(lexicon)
        return Tokenized(tokens, lexicon, self._lookup, columns, fingerprints, *repeated)

    def _set_fitted(
        self, vocabulary: Vocabulary, idf: np.ndarray, passages: Passages | None
    ) -> None:
        self._lookup, self._passages = vocabulary, passages
        self.vocabulary_ = dict(zip(vocabulary.words(), range(len(idf)), strict=True))
        self.idf_ = idf

    def _rows(self, documents: Tokenized, job: Job) -> Streamed:
        switches = bool(self.sublinear_tf), bool(self.normalize)
        return documents.tfidf(documents.columns, self.idf_, switches, job)

    def _options_state(self) -> State:
        """The options, for a saved file."""
        named, splits = isinstance(self.stop_words, str | None), self.tokenizer is str.split
        return {
            "max_features": self.max_features,
            "min_df": self.min_df,
            "stop_words": self.stop_words if named else tuple(sorted(self.stop_words)),
            "whitespace": splits,
            "tokenizer": None if self.tokenizer is None or splits else "custom",
        } | {name: bool(getattr(self, name)) for name in _SWITCHES + _NEWER_SWITCHES}

    def _state(self) -> State:
        state = {"vocabulary": tuple(self.vocabulary_), "idf": self.idf_, "rare": self._rare}
        state |= self._options_state()
        if (passages := self._passages) is not None and len(passages.keys):
            state["passages"] = {"keys": passages.keys, "counts": passages.counts}
        return state

    @classmethod
    def _from_options(cls, state: State) -> Self:
        options = {
            name: state[name] for name in ("max_features", "min_df", "stop_words", *_SWITCHES)
        }
        options |= {name: bool(state.get(name)) for name in _NEWER_SWITCHES}
        return cls(tokenizer=str.split if state["whitespace"] else state["tokenizer"], **options)

    @classmethod
    def _from_state(cls, state: State) -> Self:
        features, passages = cls._from_options(state), None
        idf = np.asarray(state["idf"], np.float64)
        if idf.ndim != 1 or not np.isfinite(idf).all():
            raise InputError("the idf must be one finite number for each word")
        if "passages" in state:
            keys = saved_array(state["passages"], "keys", None, dtype="u8")
            passages = Passages(
                keys, saved_array(state["passages"], "counts", len(keys), dtype="u4")
            )
        features._set_fitted(Vocabulary(ordered_words(state["vocabulary"])), idf, passages)
        features._rare = saved_array(state, "rare", len(idf), dtype="?")
        return features


def _discount(tokens: Tokens, passages: Passages | None, job: Job) -> _Repeated:
    if passages is None or not len(passages.keys):
        return np.zeros((0, 3), np.uintp), None
    spans, example = tokens.discount(passages.keys, passages.counts, job)
    return spans.reshape(-1, 3), example
