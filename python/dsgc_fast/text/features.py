"""``TextFeatures``: the document-word matrix X."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..io.archive import State, write_archive
from ..io.streams import FilePath
from ..job import start_job
from .corpus import CorpusLike, Tokenizer, with_column
from .tfidf import PAPER_TEXT, TextSettings, Tfidf


class TextFeatures(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Tf-idf rows for texts, as a float32 ``csr_array``.

    A word that occurs c times in a document, and in d of the n fitted documents, weighs
    (1 + ln c) · (1 + ln((1 + n) / (1 + d))), and each row is scaled to unit length. A document is
    a string, a list of tokens or the path of a file; a missing one gives a zero row. ``X`` may
    also be any corpus that ``ppmi_graph`` reads, such as a folder of shards, whose column of text
    is the keyword ``text_column`` of each method, or has a usual name.

    The defaults are the estimators'. :meth:`paper` gives the settings of the paper's method.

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
    fold
        Make the default tokeniser give one token for the ways that a word is written: ligatures,
        wide letters, soft and line-end hyphens, and any language's capitals. It also keeps ``C++``,
        ``C#`` and emoji, and gives pairs of characters for scripts with no spaces. "auto" does
        so, except in an estimator whose ``attribute_filter`` is a word graph from elsewhere.
    discount_repeats
        Count the copies of a document once in the vocabulary and the idf. Make a passage that many
        documents repeat word for word, such as a signature, count for next to nothing.
    strip_html
        Read a string that is HTML as its visible text. One that only mentions a tag stays whole.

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
    {'graphs': 0, 'of': 1, 'words': 2, 'and': 3, 'more': 4}
    """

    def __init__(
        self,
        *,
        max_features: int | None = 20_000,
        min_df: int = 1,
        stop_words: str | Iterable[str] | None = None,
        tokenizer: Tokenizer | None = None,
        keep_digits: bool = True,
        keep_single_letters: bool = True,
        sublinear_tf: bool = True,
        use_idf: bool = True,
        normalize: bool = True,
        fold: bool | Literal["auto"] = "auto",
        discount_repeats: bool = True,
        strip_html: bool = True,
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

    @classmethod
    def paper(cls, **options: Any) -> Self:
        """The paper's settings, with any ``options`` changed.

        They drop English stop words, tokens with digits, single letters and the words of one
        document. They do not fold, discount repeats or strip HTML.
        """
        return cls(**vars(PAPER_TEXT) | options)

    @classmethod
    def from_fitted(cls, tfidf: Tfidf, **options: Any) -> Self:
        """The features that an estimator or a saved file holds."""
        return cls(**vars(tfidf.settings) | options)._set_fitted(tfidf)

    @property
    def settings(self) -> TextSettings:
        """The options that decide the rows, as a value that needs no scikit-learn."""
        return TextSettings(**{f.name: getattr(self, f.name) for f in fields(TextSettings)})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def fit(self, X: CorpusLike, y: object = None, *, text_column: str | None = None) -> Self:
        """Choose the vocabulary and its idf."""
        X = with_column(X, text_column)
        with start_job(self.n_threads, self.progress) as job:
            return self._set_fitted(Tfidf.fit(self.settings, X, job)[0])

    def fit_transform(
        self, X: CorpusLike, y: object = None, *, text_column: str | None = None
    ) -> csr_array:
        """Fit, and return the rows of the same texts, which are read once."""
        X = with_column(X, text_column)
        with start_job(self.n_threads, self.progress) as job:
            tfidf, documents, _ = Tfidf.fit(self.settings, X, job)
            self._set_fitted(tfidf)
            return tfidf.rows(documents, job)[:]

    def transform(self, X: CorpusLike, *, text_column: str | None = None) -> csr_array:
        """The rows of any texts, in the fitted columns."""
        check_is_fitted(self)
        X = with_column(X, text_column)
        with start_job(self.n_threads, self.progress) as job:
            return self.tfidf_.rows(self.tfidf_.tokenize(X, job), job)[:]

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing, since a data frame would make the sparse result dense."""
        return self

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The word of each column."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def save(self, path: FilePath) -> None:
        """Write the fitted features to a file that ``dsgc_fast.load`` reads."""
        check_is_fitted(self)
        write_archive(path, "text_features", self.tfidf_.to_state())

    def _set_fitted(self, tfidf: Tfidf) -> Self:
        self.tfidf_, self.vocabulary_, self.idf_ = tfidf, tfidf.columns, tfidf.idf
        return self

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cls.from_fitted(Tfidf.from_state(state))
