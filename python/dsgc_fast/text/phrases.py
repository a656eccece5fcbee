"""Phrases such as ``new_york``: finding them, and making each one token."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from .._native import text
from ..errors import InputError, InputTypeError
from ..io.streams import FilePath
from ..job import Job, start_job
from ..validation.options import check_float, check_int
from .corpus import CorpusLike, EncodedCorpus, FileOptions, Reading, Tokenizer
from .vocabulary import Rule

Pair: TypeAlias = tuple[str, str]
Phrases: TypeAlias = bool | Iterable[Pair]

MIN_COUNT, THRESHOLD = 5, 10.0


def find_phrases(
    corpus: CorpusLike,
    *,
    min_count: int = MIN_COUNT,
    threshold: float = THRESHOLD,
    tokenizer: Tokenizer | None = None,
    documents: str | None = None,
    text_column: str | None = None,
    encoding: str = "utf-8",
    memory_limit: float | str | None = None,
    temp_dir: FilePath | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> dict[Pair, float]:
    """The pairs of neighbouring words whose score is above ``threshold``, highest first.

    The score is (c_ab − ``min_count``) · V / (c_a · c_b), where V counts the distinct words and
    pairs (Mikolov et al., 2013; the default of gensim's ``Phrases``). The other options are those
    of :func:`ppmi_graph`, which takes the result as ``phrases``.

    Examples
    --------
    >>> list(find_phrases(["in new york", "new york is in", "it is"], min_count=1, threshold=1))
    [('new', 'york')]
    """
    min_count = check_int("min_count", min_count)
    threshold = check_float("threshold", threshold, minimum=0)
    reading = Reading(Rule(), tokenizer, FileOptions(documents, text_column, encoding))
    with start_job(n_threads, progress, memory_limit, temp_dir) as job:
        whole = _every_word(corpus, reading, job)
        found = text.find_phrases(whole.stream, min_count, threshold, job)
    words = whole.vocabulary.words()
    found.sort(key=lambda phrase: -phrase[2])
    return {(words[first], words[second]): score for first, second, score in found}


def check_phrases(phrases: Phrases) -> bool | list[Pair]:
    """The option as a flag, or as a list of pairs."""
    if isinstance(phrases, bool):
        return phrases
    pairs = list(phrases) if isinstance(phrases, Iterable) else [phrases]
    for pair in pairs:
        if not isinstance(pair, tuple | list) or [isinstance(w, str) for w in pair] != [True] * 2:
            raise InputTypeError(
                "phrases must be True, False, or pairs of words such as [('new', 'york')]; "
                f"got {pair!r:.80}"
            )
    return pairs


def encode_with_phrases(
    corpus: CorpusLike, reading: Reading, phrases: Literal[True] | list[Pair], job: Job
) -> EncodedCorpus:
    """Read the corpus, join its phrases, and only then choose its vocabulary."""
    whole, rule = _every_word(corpus, reading, job), reading.rule
    if phrases is True:
        pairs = [found[:2] for found in text.find_phrases(whole.stream, MIN_COUNT, THRESHOLD, job)]
    else:
        named = text.Vocabulary(word for pair in phrases for word in pair)
        row_of = dict(zip(named.words(), whole.vocabulary.find(named).tolist(), strict=True))
        pairs = [(row_of[first], row_of[second]) for first, second in phrases]
    stream, words, removed = text.join_phrases(
        whole.stream, whole.vocabulary, pairs, rule, rule.fixed, job
    )
    if not stream.word_counts().any():
        raise rule.no_match() if rule.fixed else rule.nothing_left(removed)
    return EncodedCorpus(stream, words)


def _every_word(corpus: CorpusLike, reading: Reading, job: Job) -> EncodedCorpus:
    """A dropped word would make neighbours of the two beside it."""
    if hasattr(corpus, "__dask_graph__"):
        raise InputTypeError(
            "phrases are found in files or in an iterable of texts, on one machine"
        )
    rule = Rule()
    encoder = reading.tokenize(corpus, job)
    try:
        words, removed = encoder.select(rule, job)
    except InputError as error:  # Its only refusal advises max_vocab, which does not apply here.
        raise InputError(
            "phrases need every distinct word of the corpus in memory; raise memory_limit"
        ) from error
    if not len(words):
        raise rule.nothing_left(removed)
    return EncodedCorpus(encoder.finish(words, rule.stop_words, job), words)
