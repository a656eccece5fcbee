"""``Vectorizer``: from texts to the rows of X. ``TextFeatures`` is its face for scikit-learn."""

from dataclasses import fields
from typing import Any

from .._native.text import Tokens
from ..job import Job
from .corpus import Corpus, Tokenizer
from .streamed import Streamed
from .tfidf import TextSettings, Tfidf
from .tokenized import Tokenized, Usage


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

    @property
    def settings(self) -> TextSettings:
        return TextSettings(**{f.name: getattr(self, f.name) for f in fields(TextSettings)})

    def set_fitted(self, tfidf: Tfidf) -> None:
        self.tfidf_, self.vocabulary_, self.idf_ = tfidf, tfidf.columns, tfidf.idf

    def _read(self, X: Corpus, job: Job, *, min_names: int) -> Tokens:
        return self.settings.tokenize(X, job, min_names=min_names)

    def _fit(self, X: Corpus, job: Job) -> tuple[Tokenized, Usage]:
        tfidf, documents, usage = Tfidf.fit(self.settings, X, job)
        self.set_fitted(tfidf)
        return documents, usage

    def _rows(self, documents: Tokenized, job: Job) -> Streamed:
        return self.tfidf_.rows(documents, job)
