"""From texts to a collection, with one tokenising pass for every source and for F."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..graphs.ppmi import ppmi_graph
from ..graphs.word_graph import WordGraph
from ..linalg.rows import sample_rows
from ..progress import Progress
from ..text.placeholders import Placeholders
from ..text.repeats import quote, without_repeats
from ..text.resources import Job
from ..text.tokenized import Thinning, Tokenized, Usage
from ..text.vectorizer import Vectorizer
from .collection import LARGE, NGRAMS, PAIRS, X_SOURCE, Collection, Kind, Rows
from .embeddings import Embeddings
from .run import Run
from .subwords import OPENING, NGrams, Pairs

WordFilter: TypeAlias = (
    Literal["auto", "ppmi"] | WordGraph | Callable[[tuple[str, ...]], WordGraph] | None
)

# Under attribute_filter="auto": the edges kept for each word, and how many of a word's tokens are
# counted, which is this number or this share of all the tokens.
AUTO_TOP_K = 160
MIN_TOKENS_KEPT, SHARE_KEPT = 500, 1e-4
# A long document is read up to its equal part of this many tokens, and at least its opening.
TOKENS_READ = 1_000_000
# The documents are a sample, if their openings hold more tokens than this.
MAX_TOKENS_READ = 8_000_000


def everyday_options(*, fold: bool = True) -> dict[str, object]:
    """What ``features=None`` stands for, outside the paper's method. No word is dropped by rule."""
    kept = {"min_df": 1, "stop_words": None, "keep_digits": True, "keep_single_letters": True}
    return kept | {"fold": fold, "discount_repeats": True, "strip_html": True}


@dataclass(frozen=True)
class TextSources:
    """The fitted sources that turn texts into rows."""

    features: Vectorizer
    ngrams: NGrams | None = None
    pairs: Pairs | None = None
    opening: int = OPENING
    """How many of a document's tokens those two read."""
    embeddings: Embeddings | None = None
    placeholders: Placeholders = field(default_factory=Placeholders)

    def read(self, texts: Sequence[object], graph: sparse.csr_array, run: Run) -> Collection:
        """The collection of texts that arrive after fitting, before any embeddings."""
        texts = self.placeholders.apply(texts, self.features)
        with run.job() as job:
            documents = self.features._tokenize(texts, job)
            return self.collect(documents, graph, ~self.features._rare, job).whole()

    def collect(
        self, documents: Tokenized, graph: sparse.csr_array, familiar: np.ndarray, job: Job
    ) -> Collection:
        """The collection, with ``Streamed`` sources. ``familiar`` is a mask of the vocabulary."""
        job = replace(job, progress=Progress(False))
        sources = {X_SOURCE: Rows(self.features._rows(documents, job))}
        openings = replace(documents, opening=self.opening)
        if self.ngrams is not None:
            sources[NGRAMS] = self.ngrams.rows(openings, self.features.idf_, job)
        if self.pairs is not None:
            sources[PAIRS] = self.pairs.rows(openings, job)
        collection = Collection(sources, Kind.COUNTS, graph, documents.fingerprints)
        unfamiliar = openings.share_outside(familiar, job)
        return replace(collection, repeated=documents.repeated, unfamiliar=unfamiliar)

    def as_read(self, texts: Sequence[object]) -> Sequence[object]:
        """The ``texts`` as the tokeniser gets them."""
        return self.features._as_read(self.placeholders.apply(texts, self.features))

    def own_words(self, texts: Sequence[object], collection: Collection) -> Sequence[object]:
        """What an encoder should read: the collection's ``texts`` without their signatures."""
        texts = self.as_read(texts)
        if self.features.tokenizer is not None:
            return texts
        return without_repeats(texts, collection.repeated, fold=bool(self.features.fold))

    def single_words(self, run: Run) -> dict[str, Rows]:
        """The rows of documents that are each one word of the vocabulary."""
        sources = {X_SOURCE: Rows.identity(len(self.features.idf_))}
        X = sparse.csr_array(sources[X_SOURCE].terms)
        if self.ngrams is not None:
            with run.job() as job:
                sources[NGRAMS] = self.ngrams.spelled(X, self.features._lookup, job)
        return sources

    def by_word(
        self, collection: Collection, terms: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Words, and for each the sum of values given by source and term. A pair's is halved."""
        columns = terms[X_SOURCE].copy()
        if self.pairs is not None and PAIRS in terms:
            for side in self.pairs.columns():
                np.add.at(columns, side, terms[PAIRS] / 2)
        named = [(tuple(self.features.vocabulary_), columns)]
        if NGRAMS in terms:
            words = (word for part in collection.sources[NGRAMS].words for word in part.words())
            named.append((tuple(words), terms[NGRAMS]))
        sums: dict[str, float] = {}
        for names, values in named:
            for place in np.flatnonzero(values):
                sums[names[place]] = sums.get(names[place], 0.0) + float(values[place])
        return np.array(list(sums), object), np.array(list(sums.values()))


@dataclass(frozen=True)
class TextPlan:
    """How to read the texts of a fit."""

    features: Vectorizer
    """Unfitted; :meth:`fit` fits it."""
    word_filter: WordFilter
    subwords: bool
    """Whether to add character n-grams and word pairs, and to stream a large collection."""
    any_word: bool
    """Whether a word outside the vocabulary counts, through its n-grams."""
    copies: bool
    """Whether to note the copies, so that they count once."""
    placeholders: bool
    """Whether to leave them out. A classifier does not: a tag such as "[Bug]" can be the class."""

    def fit(
        self, texts: Sequence[object], graph: sparse.csr_array, run: Run
    ) -> tuple[TextSources, Collection, str]:
        """The fitted sources, the collection, and what a summary should say of its repeats."""
        with run.job() as job:
            placeholders = Placeholders()
            if self.placeholders:
                placeholders = Placeholders.find(texts, self.features, job)
                texts = placeholders.apply(texts, self.features)
            documents, usage = self.features._fit(texts, job)
            sources = TextSources(self.features, placeholders=placeholders)
            if self.subwords:
                openings = replace(documents, opening=OPENING)
                ngrams = NGrams.fit(documents, usage, job, any_word=self.any_word)
                sources = replace(sources, ngrams=ngrams, pairs=Pairs.fit(openings, usage, job))
            graph_of_words = self._word_graph(documents, usage, job, run)
            # A fitted document counts toward its own words, so they need a third.
            collection = sources.collect(documents, graph, usage.documents > 2, job)
        if not (self.subwords and len(collection) > LARGE):
            run.progress("Weighting words", 0, 0)
            collection = collection.whole()
        fingerprints = collection.fingerprints * np.uint64(self.copies)
        words, rare = tuple(self.features.vocabulary_), np.flatnonzero(usage.documents < 2)
        F = None if graph_of_words is None else graph_of_words.filter(words)
        if graph_of_words is not None and not isinstance(self.word_filter, str):
            # A graph from elsewhere knows more of its own words than these documents do.
            rare = rare[[words[column] not in graph_of_words for column in rare]]
        collection = replace(collection, fingerprints=fingerprints, F=F, rare=rare)
        return (
            sources,
            collection,
            self._describe_repeats(texts, placeholders, documents, collection),
        )

    def _word_graph(
        self, documents: Tokenized, usage: Usage, job: Job, run: Run
    ) -> WordGraph | None:
        option, words = self.word_filter, tuple(self.features.vocabulary_)
        if option is None:
            return None
        if not isinstance(option, str):
            graph = option(words) if callable(option) else option
            if not isinstance(graph, WordGraph):
                raise InputError(
                    f"the attribute_filter function must return a WordGraph; got {graph!r}"
                )
            return graph
        # Thinning the commonest words does the work of a stop list in any language. A word of one
        # document is left out, since it would seem related to every word that stands beside it.
        most = max(MIN_TOKENS_KEPT, SHARE_KEPT * usage.counts.sum())
        kept = np.minimum(1, most / usage.counts) * (usage.documents > 1)
        auto = option == "auto"
        thinning = Thinning(kept, max(OPENING, TOKENS_READ // len(usage.rows)))
        size = int(MAX_TOKENS_READ / min(usage.counts.sum() / len(usage.rows), OPENING))
        rows = sample_rows(usage.rows, size, np.random.default_rng(0)) if auto else usage.rows
        corpus = documents.encoded(rows, job, thinning if auto else None)
        if not corpus.stream.word_counts().any():
            return None
        return ppmi_graph(
            corpus,
            weighting="uniform" if auto else "inverse_distance",
            top_k=AUTO_TOP_K if auto else None,
            n_threads=run.n_threads,
            progress=run.progress.enabled,
            memory_limit=run.memory_limit,
        )

    def _describe_repeats(
        self,
        texts: Sequence[object],
        placeholders: Placeholders,
        documents: Tokenized,
        collection: Collection,
    ) -> str:
        sentences = []
        if n_copies := len(collection) - len(collection.distinct):
            sentences.append(f"Copies of a text count once ({n_copies:,} of the rows).")
        if placeholders.phrases:
            example = "".join(filter(str.isprintable, placeholders.phrases[0]))
            sentences.append(f"Placeholders are left out, such as '{example}'.")
        if documents.example is not None:
            row, start, end = documents.example
            text, example = self.features._as_read(texts)[row], ""
            n_rows = len(np.unique(documents.repeated[:, 0]))
            if isinstance(text, str) and self.features.tokenizer is None:
                example = f', such as "{quote(text, start, end, fold=self.features.fold)}"'
            sentences.append(f"Repeated passages in {n_rows:,} documents are discounted{example}.")
        return " ".join(sentences)


def without_quote(summary: str) -> str:
    """``summary`` less the passage that it quotes, for a file that must hold no document's text."""
    return re.sub(r'(?<=are discounted), such as ".*"', "", summary)
