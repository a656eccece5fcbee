"""From texts to a collection, with one tokenising pass for every source and for F."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..graphs.counts import Weights, Window
from ..graphs.ppmi import DEFAULT_WINDOW, ppmi_from_tokens
from ..graphs.word_graph import WordGraph
from ..job import Job
from ..linalg.rows import sample_rows
from ..text.placeholders import Placeholders
from ..text.repeats import quote, without_repeats
from ..text.tfidf import TextSettings, Tfidf, Thinning, Tokenized, Usage
from .collection import LARGE, NGRAMS, PAIRS, X_SOURCE, Collection, Kind, Rows
from .embeddings import Embeddings
from .options import FeatureOptions, WordFilter
from .run import Run
from .subwords import OPENING, NGrams, Pairs

# Under attribute_filter="auto": the edges kept for each word, and how many of a word's tokens are
# counted, which is this number or this share of all the tokens.
AUTO_TOP_K = 160
MIN_TOKENS_KEPT, SHARE_KEPT = 500, 1e-4
# A long document is read up to its equal part of this many tokens, and at least its opening.
TOKENS_READ = 1_000_000
# The documents are a sample, if their openings hold more tokens than this.
MAX_TOKENS_READ = 8_000_000


@dataclass(frozen=True, kw_only=True)
class FeaturePlan:
    """What a method wants of the features, beside the user's options."""

    text: TextSettings = field(default_factory=TextSettings)
    """The settings if the user gives none."""
    ngrams: bool = False
    """Whether to add character n-grams."""
    streams: bool = False
    """Whether the sources of a large collection may be left ``Streamed``."""
    copies: bool = True
    """Whether to note the copies, so that they count once."""
    placeholders: bool = False
    """Whether to leave them out. A classifier does not: a tag such as "[Bug]" can be the class."""
    for_labels: bool = False
    """Whether the classes need not be topics, which changes what ``encoder="auto"`` is."""


class Remarks(NamedTuple):
    """What a summary should say of the encoder, the copies and the repeated passages."""

    full: str
    unquoted: str
    """The same with no passage quoted, for a file that must hold no document's text."""

    @classmethod
    def on_copies(cls, collection: Collection, noun: str) -> Self:
        n_copies = len(collection) - len(collection.distinct)
        text = f"Copies of a {noun} count once ({n_copies:,} of the rows)." if n_copies else ""
        return cls(text, text)

    def after(self, sentences: str) -> "Remarks":
        """``sentences``, and then these remarks."""
        return Remarks(*(f"{sentences} {text}".strip() for text in self))

    def before(self, sentences: str) -> "Remarks":
        """These remarks, and then ``sentences``."""
        return Remarks(*(f"{text} {sentences}".strip() for text in self))


@dataclass(frozen=True)
class TextSources:
    """The fitted sources that turn texts into rows."""

    tfidf: Tfidf
    ngrams: NGrams | None = None
    pairs: Pairs | None = None
    """Only a classifier from a file of format 2 has them."""
    opening: int = OPENING
    """How many of a document's tokens those two read."""
    embeddings: Embeddings | None = None
    placeholders: Placeholders = field(default_factory=Placeholders)

    def read(self, texts: Sequence[object], graph: sparse.csr_array, run: Run) -> Collection:
        """The collection of texts that arrive after fitting, before any embeddings."""
        texts = self.placeholders.apply(texts, self.tfidf.settings)
        with run.job() as job:
            documents = self.tfidf.tokenize(texts, job)
            return self.collect(documents, graph, ~self.tfidf.rare, job).whole()

    def collect(
        self, documents: Tokenized, graph: sparse.csr_array, familiar: np.ndarray, job: Job
    ) -> Collection:
        """The collection, with ``Streamed`` sources. ``familiar`` is a mask of the vocabulary."""
        job = job.quiet()
        sources = {X_SOURCE: Rows(self.tfidf.rows(documents, job))}
        openings = replace(documents, opening=self.opening)
        if self.ngrams is not None:
            sources[NGRAMS] = self.ngrams.rows(openings, self.tfidf, job)
        if self.pairs is not None:
            sources[PAIRS] = self.pairs.rows(openings, job)
        collection = Collection(sources, Kind.COUNTS, graph, documents.fingerprints)
        # Only the default classifier measures novelty, and only it has n-grams.
        unfamiliar = None if self.ngrams is None else openings.share_outside(familiar, job)
        return replace(collection, repeated=documents.repeated, unfamiliar=unfamiliar)

    def as_read(self, texts: Sequence[object]) -> Sequence[object]:
        """The ``texts`` as the tokeniser gets them."""
        return self.tfidf.settings.visible(self.placeholders.apply(texts, self.tfidf.settings))

    def for_encoder(self, texts: Sequence[object], collection: Collection) -> Sequence[object]:
        """What an encoder should read: the collection's ``texts`` without their signatures."""
        texts, settings = self.as_read(texts), self.tfidf.settings
        if settings.tokenizer is not None:
            return texts
        return without_repeats(texts, collection.repeated, fold=bool(settings.fold))

    def single_words(self, run: Run) -> dict[str, Rows]:
        """The rows of documents that are each one word of the vocabulary."""
        sources = {X_SOURCE: Rows.identity(len(self.tfidf.idf))}
        X = sparse.csr_array(sources[X_SOURCE].terms)
        if self.ngrams is not None:
            with run.job() as job:
                sources[NGRAMS] = self.ngrams.spelled(X, self.tfidf.vocabulary, job)
        return sources

    def by_word(
        self, collection: Collection, terms: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Words, and for each the sum of values given by source and term. A pair's is halved."""
        columns = terms[X_SOURCE].copy()
        if self.pairs is not None and PAIRS in terms:
            for side in self.pairs.columns():
                np.add.at(columns, side, terms[PAIRS] / 2)
        named = [(self.tfidf.words, columns)]
        if NGRAMS in terms:
            words = (word for part in collection.sources[NGRAMS].words for word in part.words())
            named.append((tuple(words), terms[NGRAMS]))
        sums: dict[str, float] = {}
        for names, values in named:
            for place in np.flatnonzero(values):
                sums[names[place]] = sums.get(names[place], 0.0) + float(values[place])
        return np.array(list(sums), object), np.array(list(sums.values()))


def fit_texts(
    texts: Sequence[object],
    graph: sparse.csr_array,
    options: FeatureOptions,
    plan: FeaturePlan,
    run: Run,
) -> tuple[TextSources, Collection, Remarks]:
    """The fitted sources, but for any embeddings, and the collection that has their rows."""
    settings, word_filter = options.text_settings(plan.text), options.word_filter()
    with run.job() as job:
        placeholders = Placeholders()
        if plan.placeholders:
            placeholders = Placeholders.find(texts, settings, job)
            texts = placeholders.apply(texts, settings)
        tfidf, documents, usage = Tfidf.fit(settings, texts, job)

        def collect() -> tuple[TextSources, Collection]:
            ngrams, quiet = None, job.quiet()
            if plan.ngrams:
                ngrams = NGrams.fit(tfidf.vocabulary, usage.documents, len(usage.rows), quiet)
            sources = TextSources(tfidf, ngrams, placeholders=placeholders)
            # A word is familiar if two other documents have it, which makes three in all.
            return sources, sources.collect(documents, graph, usage.documents > 2, quiet)

        with run.aside(collect) as wait:
            word_graph = _word_graph(word_filter, documents, usage, job, run)
            F = None if word_graph is None else word_graph.filter(tfidf.words)
            sources, collection = wait()
    if not (plan.streams and len(collection) > LARGE):
        run.progress("Weighting words", 0, 0)
        collection = collection.whole()
    fingerprints = collection.fingerprints * np.uint64(plan.copies)
    rare = np.flatnonzero(usage.documents < 2)
    if word_graph is not None and not isinstance(word_filter, str):
        # A graph from elsewhere knows more of its words than these documents do.
        rare = rare[[tfidf.words[column] not in word_graph for column in rare]]
    collection = replace(collection, fingerprints=fingerprints, F=F, rare=rare)
    remarks = _remarks(sources, texts, documents, collection)
    return sources, collection, remarks.after(_on_settings(options.features, plan.text))


def _word_graph(
    option: WordFilter, documents: Tokenized, usage: Usage, job: Job, run: Run
) -> WordGraph | None:
    if option is None:
        return None
    if not isinstance(option, str):
        graph = option(documents.vocabulary.words()) if callable(option) else option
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
    window = Window(DEFAULT_WINDOW, "uniform" if auto else "inverse_distance")
    weights = Weights(top_k=AUTO_TOP_K if auto else None)
    with run.job() as counting:  # A new job, whose limit is what is free now.
        return ppmi_from_tokens(corpus, window, weights, counting)


def _remarks(
    sources: TextSources, texts: Sequence[object], documents: Tokenized, collection: Collection
) -> Remarks:
    remarks, settings = Remarks("", ""), sources.tfidf.settings
    if documents.example is not None:
        (row, start, end), example = documents.example, ""
        text = settings.visible(texts)[row]
        if isinstance(text, str) and settings.tokenizer is None:
            example = f', such as "{quote(text, start, end, fold=bool(settings.fold))}"'
        n_rows = len(np.unique(documents.repeated[:, 0]))
        sentence = f"Repeated passages in {n_rows:,} documents are discounted"
        remarks = Remarks(f"{sentence}{example}.", f"{sentence}.")
    if phrases := sources.placeholders.phrases:
        example = "".join(filter(str.isprintable, phrases[0]))
        remarks = remarks.after(f"Placeholders are left out, such as '{example}'.")
    return remarks.after(Remarks.on_copies(collection, "text").full)


def _on_settings(given: TextSettings | None, usual: TextSettings) -> str:
    """A remark, if the user's settings keep defaults that the method itself changes."""
    changed = [name for name, value in vars(TextSettings()).items() if value != vars(usual)[name]]
    kept = given and [n for n in changed if str(vars(given)[n]) == str(getattr(TextSettings, n))]
    if not kept:
        return ""
    return (
        f"The given features differ from the paper's in {', '.join(kept)}; "
        "TextFeatures.paper() has the paper's."
    )
