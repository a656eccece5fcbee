"""``TextFeatures``: the document-word matrix X."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._native.text import Stream, Vocabulary
from ..io.archive import State, write_archive
from ..io.streams import FilePath
from ..validation.options import check_int
from . import stop_words
from .corpus import Corpus, Tokenizer
from .encoding import EncodedCorpus, Reading
from .files import FileOptions
from .resources import Job, Resources
from .rows import to_csr
from .vocabulary import Rule, ordered_words

_SWITCHES = ("keep_digits", "keep_single_letters", "sublinear_tf", "use_idf", "normalize")


class TextFeatures(TransformerMixin, BaseEstimator):
    """Tf-idf rows for texts, as a float32 ``csr_array``.

    A word that occurs c times in a document, and in d of the n fitted documents, weighs
    (1 + ln c) · (1 + ln((1 + n) / (1 + d))), and each row is scaled to unit length. A document is
    a string, a list of tokens or the path of a file; a missing one gives a zero row.

    Parameters
    ----------
    max_features
        Keep this many of the most frequent words, or with ``None`` all.
    min_df
        Keep only words that are in at least this many documents.
    stop_words
        Languages such as ``"english"`` or ``"de,fr"``, a list of words, or ``None``.
    tokenizer
        A function from a text to its tokens. The default takes lower-case runs of letters, marks,
        numbers and ``_``, and each Han or Hiragana character alone.
    keep_digits, keep_single_letters
        Keep the tokens with a digit, such as error codes, and the single Latin letters.
    sublinear_tf, use_idf, normalize
        Turn off the logarithm of c, the second factor, or the scaling of rows.

    Attributes
    ----------
    vocabulary_ : dict
        Each word's column, by falling count.
    idf_ : numpy.ndarray
        Each column's second factor.

    Examples
    --------
    >>> features = TextFeatures().fit(["Graphs of words", "graphs and more graphs of words"])
    >>> features.vocabulary_
    {'graphs': 0, 'words': 1}
    """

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
        self.n_threads = n_threads
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def fit(self, X: Corpus, y: object = None) -> Self:
        """Choose the vocabulary and its idf."""
        with Resources(self.n_threads, self.progress).job() as job:
            self._fit(X, job)
        return self

    def fit_transform(self, X: Corpus, y: object = None) -> csr_array:
        """Fit, and return the rows of the same texts, which are read once."""
        return self.fit_encode(X)[0]

    def fit_encode(self, X: Corpus) -> tuple[csr_array, EncodedCorpus]:
        """As ``fit_transform``, with the tokens too, so that ``ppmi_graph`` need not read again."""
        with Resources(self.n_threads, self.progress).job() as job:
            corpus = self._fit(X, job)
            return self._rows(corpus.stream, job), corpus

    def transform(self, X: Corpus) -> csr_array:
        """The rows of any texts, in the fitted columns."""
        check_is_fitted(self)
        with Resources(self.n_threads, self.progress).job() as job:
            # One new document may well be the name of a file.
            encoder = self._reading(X, Rule()).tokenize(X, job, min_names=2)
            return self._rows(encoder.finish(self._lookup, Vocabulary(()), job), job)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The word of each column."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def save(self, path: FilePath) -> None:
        """Write the fitted features to a file that ``dsgc_fast.load`` reads."""
        write_archive(path, "text_features", self._state())

    def _reading(self, X: Corpus, rule: Rule) -> Reading:
        reading = Reading(rule, self.tokenizer, whole_documents=True)
        is_path = isinstance(X, str | os.PathLike)
        # Each item of a list is one row, whether it is a text or a path.
        return reading if is_path else replace(reading, files=FileOptions("files"))

    def _fit(self, X: Corpus, job: Job) -> EncodedCorpus:
        most = self.max_features
        rule = Rule(
            stop_words=Vocabulary(stop_words.resolve(self.stop_words)),
            drop_digits=not self.keep_digits,
            drop_single_letters=not self.keep_single_letters,
            min_documents=check_int("min_df", self.min_df, minimum=0),
            max_words=None if most is None else check_int("max_features", most),
        )
        corpus = self._reading(X, rule).encode(X, job)
        stream = corpus.stream
        idf = 1 + np.log((1 + stream.n_documents) / (1 + stream.document_counts()))
        self._set_fitted(corpus.vocabulary, idf if self.use_idf else np.ones_like(idf))
        return corpus

    def _set_fitted(self, vocabulary: Vocabulary, idf: np.ndarray) -> None:
        self._lookup = vocabulary
        self.vocabulary_ = dict(zip(vocabulary.words(), range(len(idf)), strict=True))
        self.idf_ = idf

    def _rows(self, stream: Stream, job: Job) -> csr_array:
        arrays = stream.tfidf(self.idf_, bool(self.sublinear_tf), bool(self.normalize), job)
        return to_csr(arrays, len(self.idf_))

    def _state(self) -> State:
        check_is_fitted(self)
        named, splits = isinstance(self.stop_words, str | None), self.tokenizer is str.split
        return {
            "vocabulary": tuple(self.vocabulary_),
            "idf": self.idf_,
            "max_features": self.max_features,
            "min_df": self.min_df,
            "stop_words": self.stop_words if named else tuple(sorted(self.stop_words)),
            "whitespace": splits,
            "tokenizer": None if self.tokenizer is None or splits else "custom",
        } | {name: bool(getattr(self, name)) for name in _SWITCHES}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        names = ("max_features", "min_df", "stop_words", *_SWITCHES)
        tokenizer = str.split if state["whitespace"] else state["tokenizer"]
        features = cls(tokenizer=tokenizer, **{name: state[name] for name in names})
        idf = np.asarray(state["idf"], np.float64)
        if idf.ndim != 1 or not np.isfinite(idf).all():
            raise ValueError("the idf must be one finite number for each word")
        features._set_fitted(Vocabulary(ordered_words(state["vocabulary"])), idf)
        return features
