"""The options that decide which words get a row."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from .._native.text import Vocabulary
from ..errors import InputError, InputTypeError
from ..validation.options import check_int
from . import stop_words


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A fixed vocabulary, or the way to choose one. Stop words are dropped in both cases."""

    fixed: Vocabulary | None = None
    stop_words: Vocabulary = field(default_factory=lambda: Vocabulary(()))
    drop_digits: bool = False
    drop_single_letters: bool = False
    min_count: int = 1
    min_documents: int = 1
    max_words: int | None = None

    def nothing_left(self, removed: Sequence[int] = ()) -> InputError:
        """The error for a corpus with no word. ``removed`` counts the words each option cut."""
        causes = (
            ("stop_words", "pass other stop_words, or None"),
            ("keep_digits=False", "pass keep_digits=True"),
            ("keep_single_letters=False", "pass keep_single_letters=True"),
            (f"min_count={self.min_count}", "lower min_count"),
            (f"min_df={self.min_documents}", "lower min_df, or add documents"),
        )
        found = [(n, *cause) for n, cause in zip(removed, causes, strict=False) if n]
        if not found:
            return InputError("the corpus holds no words; check that it is not empty")
        parts = ", ".join(f"{option} removed {n:,}" for n, option, _ in found)
        return InputError(f"no word is left: {parts}; {found[-1][2]}")

    def no_match(self) -> InputError:
        """The error for a corpus that has tokens, but none in the fixed vocabulary."""
        besides = " and outside stop_words" if len(self.stop_words) else ""
        return InputError(
            f"no token of the corpus is in vocabulary{besides}; the default tokenizer gives lower "
            "case and no punctuation, so pass words in that form, or a tokenizer that matches them"
        )


def counting_rule(
    vocabulary: Any, min_count: int, max_vocab: int | None, stops: Any, tokenizer: object
) -> Rule:
    """The rule for the options of ``ppmi_graph`` and its kin."""
    min_count = check_int("min_count", min_count, minimum=0)
    if vocabulary is not None and min_count > 1:
        raise InputError("min_count chooses words, but vocabulary is given; pass only one of them")
    return Rule(
        fixed=None if vocabulary is None else Vocabulary(ordered_words(vocabulary)),
        stop_words=Vocabulary(sorted(stop_words.resolve(stops, segmented=tokenizer is not None))),
        min_count=max(min_count, 1),
        max_words=None if max_vocab is None else check_int("max_vocab", max_vocab),
    )


def ordered_words(vocabulary: Any) -> tuple[str, ...]:
    """Distinct words in row order, from a sequence or a mapping to rows. A set is sorted."""
    if isinstance(vocabulary, str | bytes | PathLike) or not isinstance(vocabulary, Iterable):
        raise InputTypeError(
            f"vocabulary must be a list of words or a mapping from word to row; got {vocabulary!r}"
        )
    words = tuple(vocabulary)
    if not words:
        raise InputError("vocabulary is empty; pass at least one word, or None")
    if set(map(type, words)) != {str}:
        if others := [word for word in words if not isinstance(word, str)]:
            raise InputTypeError(f"vocabulary must hold strings; got {others[0]!r}")
        words = tuple(map(str, words))
    if isinstance(vocabulary, Mapping):
        by_row = dict(zip(vocabulary.values(), words, strict=True))
        if by_row.keys() != set(range(len(words))):
            raise InputError(
                f"a vocabulary mapping must give the rows 0 to {len(words) - 1} once each; "
                "to number its words in their own order, pass list(vocabulary)"
            )
        return tuple(map(by_row.__getitem__, range(len(words))))
    if isinstance(vocabulary, set | frozenset):
        return tuple(sorted(words))
    if not isinstance(vocabulary, Set) and len(set(words)) < len(words):
        repeated = Counter(words).most_common(1)[0][0]
        raise InputError(f"vocabulary repeats the word {repeated!r}; list each word once")
    return words
