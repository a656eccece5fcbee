"""``ppmi_graph`` and ``cooccurrence``: from a corpus of any size to its related words."""

from functools import partial
from typing import Any

from .._native import pairs
from .._native.text import Stream
from ..io.streams import FilePath
from ..job import Job, start_job
from ..text.corpus import CorpusLike, EncodedCorpus, FileOptions, Reading, Tokenizer
from ..text.phrases import Phrases, check_phrases, encode_with_phrases
from ..text.vocabulary import counting_rule
from ..validation.matrices import to_csr
from .bags import BagCounter
from .counts import CooccurrenceCounts, CountSettings, Weights, Window
from .word_graph import WordGraph

DEFAULT_WINDOW = 20
DEFAULT_MAX_VOCAB = 100_000


def ppmi_graph(
    corpus: CorpusLike,
    *,
    window: int | None = DEFAULT_WINDOW,
    weighting: str = "inverse_distance",
    vocabulary: Any = None,
    min_count: int = 1,
    max_vocab: int | None = DEFAULT_MAX_VOCAB,
    stop_words: Any = None,
    tokenizer: Tokenizer | None = None,
    phrases: Phrases = False,
    top_k: int | None = None,
    smoothing: float = 1.0,
    shift: float = 1.0,
    normalized: bool = False,
    min_pair_count: float = 0.0,
    documents: str | None = None,
    text_column: str | None = None,
    encoding: str = "utf-8",
    memory_limit: float | str | None = None,
    temp_dir: FilePath | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> WordGraph:
    """The graph of positive pointwise mutual information between the words of a corpus.

    Tokens outside the vocabulary are dropped first. Then each ordered pair of positions i ≠ j in
    one document with |i − j| ≤ ``window`` adds 1/|i − j| to C[tᵢ, tⱼ]. With row sums r and total
    N, an edge weighs max(0, ln(C[a, b] · N / (r[a] · r[b]))). The result has the same bytes at any
    number of threads and any memory limit.

    Parameters
    ----------
    corpus
        The path, glob or URL of text files (a document a line), a folder (a document a file), or
        tables such as shards of JSON Lines or Parquet; any iterable of strings, token lists or
        ``pathlib.Path``, read once; or a ``dask.bag.Bag`` of those. Files may end in ``.gz``,
        ``.zst`` or ``.bz2``.
    window
        The greatest distance within a pair, or ``None`` for the whole document. The work is the
        tokens times the window, or with ``None`` about the tokens times their document's words.
    weighting
        ``"inverse_distance"``, or ``"uniform"`` to add 1 for each pair.
    vocabulary
        The words in row order, or a mapping from word to row. ``max_vocab`` does not cut it.
    min_count, max_vocab
        Otherwise, keep the ``max_vocab`` most frequent words that occur ``min_count`` times.
    stop_words
        Languages such as ``"english"`` or ``"de,fr"``, or a list of words to drop. Without a
        ``tokenizer``, ``"zh"`` and ``"ja"`` drop only a few characters, as most are inside words.
    tokenizer
        A function from a text to its tokens. The default takes lower-case runs of letters, marks,
        numbers and ``_``, and each Han or Hiragana character alone.
    phrases
        ``True`` joins the pairs that :func:`find_phrases` finds, as in ``new_york``, before the
        vocabulary is chosen. Or give the pairs. A stop word is in none.
    top_k
        Keep an edge only if it is among the k strongest of either end.
    smoothing
        The exponent α on the context's row sum, usually 0.75; the larger direction is kept.
    shift
        Subtract ln(``shift``) from each PMI.
    normalized
        Divide each weight by −ln(C[a, b] / N).
    min_pair_count
        Give no edge to a pair with a smaller C[a, b]. It still counts in r and N.
    documents
        ``"lines"`` or ``"files"``, to override what a document of a file or folder is.
    text_column
        The column to read from CSV, TSV, JSONL, Parquet or Excel, if it has no usual name; or
        that of a data frame, a ``datasets.Dataset`` or any other records.
    encoding
        The encoding of the files.
    memory_limit
        Bytes, or text such as ``"2GB"``, for the work and the result together. The default is
        three quarters of what is free. A result that cannot fit is refused early.
    temp_dir
        Where the ids go that do not fit in memory, at 4 to 8 bytes a token.

    Examples
    --------
    >>> graph = ppmi_graph(["new york", "new york", "old town"])
    >>> [word for word, weight in graph.neighbors("new")]
    ['york']
    """
    span = Window(window, weighting)
    weights = Weights(smoothing, shift, normalized, min_pair_count, top_k)
    rule = counting_rule(vocabulary, min_count, max_vocab, stop_words, tokenizer)
    reading = Reading(rule, tokenizer, FileOptions(documents, text_column, encoding))
    start = partial(start_job, n_threads, memory_limit=memory_limit, temp_dir=temp_dir)
    joined = check_phrases(phrases)
    if _is_bag(corpus) and not joined:
        return BagCounter(corpus, reading, span, start).ppmi(weights)
    with start(progress=progress) as job:
        if joined:
            encoded = encode_with_phrases(corpus, reading, joined, job)
        else:
            encoded = _encode(corpus, reading, span, weights, job)
        return ppmi_from_tokens(encoded, span, weights, job)


def ppmi_from_tokens(
    encoded: EncodedCorpus, window: Window, weights: Weights, job: Job
) -> WordGraph:
    """:func:`ppmi_graph` for a corpus that has been tokenised."""
    stream, words = encoded.stream, encoded.vocabulary
    adjacency = to_csr(pairs.ppmi(stream, window, weights, job), len(words))
    return WordGraph._counted(adjacency, words.words(), stream.n_tokens, stream.word_counts())


def cooccurrence(
    corpus: CorpusLike,
    *,
    window: int | None = DEFAULT_WINDOW,
    weighting: str = "inverse_distance",
    vocabulary: Any = None,
    min_count: int = 1,
    max_vocab: int | None = None,
    stop_words: Any = None,
    tokenizer: Tokenizer | None = None,
    documents: str | None = None,
    text_column: str | None = None,
    encoding: str = "utf-8",
    memory_limit: float | str | None = None,
    temp_dir: FilePath | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> CooccurrenceCounts:
    """The counts C of :func:`ppmi_graph`, with its options, but with no word cut by default.

    They can be saved, added to the counts of more documents, and weighted with ``.ppmi()``. They
    are float64, which is exact up to 2²⁹ for inverse distances, and 2⁵³ for uniform weights.

    Examples
    --------
    >>> cooccurrence(["a a b"]).counts.toarray()
    array([[2. , 1.5],
           [1.5, 0. ]])
    """
    rule = counting_rule(vocabulary, min_count, max_vocab, stop_words, tokenizer)
    reading = Reading(rule, tokenizer, FileOptions(documents, text_column, encoding))
    span = Window(window, weighting)
    start = partial(start_job, n_threads, memory_limit=memory_limit, temp_dir=temp_dir)
    if _is_bag(corpus):
        return BagCounter(corpus, reading, span, start).counts()
    with start(progress=progress) as job:
        encoded = _encode(corpus, reading, span, None, job)
        stream, words = encoded.stream, encoded.vocabulary
        counts = to_csr(pairs.counts(stream, span, job), len(words))
    settings = CountSettings.from_options(span, reading)
    return CooccurrenceCounts(
        counts, words.words(), stream.word_counts(), stream.n_tokens, settings
    )


def _encode(
    corpus: CorpusLike, reading: Reading, window: Window, weights: Weights | None, job: Job
) -> EncodedCorpus:
    """Tokenise, and refuse a large corpus as soon as its start shows that it cannot fit."""

    def trial(prefix: Stream) -> None:
        if prefix.word_counts().any():
            pairs.check_prefix(prefix, window, weights, job)

    n_words = len(reading.rule.fixed) if reading.rule.fixed else reading.rule.max_words
    is_safe = n_words is not None and pairs.always_fits(n_words, weights, job.memory_limit)
    return reading.encode(corpus, job, trial=None if is_safe else trial)


def _is_bag(corpus: object) -> bool:
    return hasattr(corpus, "__dask_graph__")
