"""``TextFeatures``: the document-word matrix X."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..io.archive import State, write_archive
from ..io.streams import FilePath
from .corpus import Corpus
from .encoding import EncodedCorpus
from .resources import Resources
from .tfidf import Tfidf
from .vectorizer import Vectorizer


class TextFeatures(TransformerMixin, BaseEstimator, Vectorizer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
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
    fold
        Make the default tokeniser give one token for the ways that a word is written: ligatures,
        wide letters, soft and line-end hyphens, and any language's capitals. It also keeps ``C++``,
        ``C#`` and emoji, and gives pairs of characters for scripts with no spaces.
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
    {'graphs': 0, 'words': 1}
    """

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
        with Resources(self.n_threads, self.progress).job() as job:
            return self._rows(self._fit(X, job)[0], job)[:]

    def fit_encode(self, X: Corpus) -> tuple[csr_array, EncodedCorpus]:
        """As ``fit_transform``, with the tokens too, so that ``ppmi_graph`` need not read again."""
        with Resources(self.n_threads, self.progress).job() as job:
            documents, usage = self._fit(X, job)
            return self._rows(documents, job)[:], documents.encoded(usage.rows, job)

    def transform(self, X: Corpus) -> csr_array:
        """The rows of any texts, in the fitted columns."""
        check_is_fitted(self)
        with Resources(self.n_threads, self.progress).job() as job:
            return self._rows(self.tfidf_.tokenize(X, job), job)[:]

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

    @classmethod
    def from_fitted(cls, tfidf: Tfidf, **options: Any) -> Self:
        """The features of a fit that was made elsewhere."""
        features = cls(**vars(tfidf.settings), **options)
        features.set_fitted(tfidf)
        return features

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cls.from_fitted(Tfidf.from_state(state))
