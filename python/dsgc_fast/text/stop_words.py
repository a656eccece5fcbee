"""Stop words, by language or as given."""

import re
import runpy
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

from .._native.text import tokenize
from ..errors import InputError, InputTypeError
from . import stop_lists


def for_languages(codes: Iterable[str], *, segmented: bool = False) -> frozenset[str]:
    """The stop words of languages, each named by its two-letter code or in English.

    ``segmented`` says that a tokenizer gives whole words of Chinese and Japanese.
    """
    return frozenset(word for code in codes for word in _language(code.strip().lower(), segmented))


def resolve(stop_words: Any, *, fold: bool = False, segmented: bool = False) -> frozenset[str]:
    """The tokens that a ``stop_words`` option drops. ``fold`` adds their folded forms."""
    words = _listed(stop_words, segmented)
    folded = (tokenize(word, fold=True) for word in words if fold)
    return words.union(tokens[0] for tokens in folded if len(tokens) == 1)


def _listed(stop_words: Any, segmented: bool) -> frozenset[str]:
    if stop_words is None:
        return frozenset()
    if isinstance(stop_words, str):
        return for_languages(stop_words.split(","), segmented=segmented)
    words = list(stop_words) if isinstance(stop_words, Iterable) else [stop_words]
    if not all(isinstance(word, str) for word in words):
        raise InputTypeError(
            "stop_words must be None, languages such as 'en,de', or a list of words"
        )
    if words and all(map(_is_language, words)):
        warnings.warn(
            f"stop_words={words!r} drops just those words; "
            f"for their languages' lists, pass the string {','.join(words)!r}",
            stacklevel=2,
        )
    return frozenset(token for word in words for token in (word, *_as_tokens(word)))


def _is_language(word: str) -> bool:
    from stop_words import LANGUAGE_MAPPING

    return word in LANGUAGE_MAPPING or word in LANGUAGE_MAPPING.values()


@cache
def _english() -> frozenset[str]:
    """scikit-learn's list, run from its own file, since importing the package takes a second."""
    from importlib.metadata import distribution

    path = distribution("scikit-learn").locate_file("sklearn/feature_extraction/_stop_words.py")
    return runpy.run_path(str(path))["ENGLISH_STOP_WORDS"]


def _language(code: str, segmented: bool) -> Iterable[str]:
    if code in ("en", "english"):
        return _english()
    from stop_words import LANGUAGE_MAPPING, get_stop_words

    code = {"no": "nb"}.get(code, code)
    if not _is_language(code):
        raise InputError(
            f"stop_words has no list for {code!r}; the languages are "
            f"{', '.join(sorted(LANGUAGE_MAPPING))}. Pass your own words as a list"
        )
    code = {name: short for short, name in LANGUAGE_MAPPING.items()}.get(code, code)
    if code in stop_lists.LONE_CHARACTERS and not segmented:
        warnings.warn(
            f"the stop list {code!r} drops only {stop_lists.LONE_CHARACTERS[code]}, since each "
            "character is a token, and the others are parts of words too; to drop them all, "
            "use a tokenizer that gives whole words",
            stacklevel=2,
        )
        return stop_lists.LONE_CHARACTERS[code].split()
    words = stop_lists.REPLACED.get(code, "").split() or get_stop_words(code)
    if page := stop_lists.CODE_PAGES.get(code):
        misread = {byte: bytes([byte]).decode(page) for byte in b"\xf0\xf5\xfb\xfd\xfe"}
        words = [word.translate(misread) for word in words]
    content = stop_lists.CONTENT_WORDS.get(code, "").split()
    words = [w for w in (*words, *stop_lists.ADDED.get(code, "").split()) if w not in content]
    return {token for word in words for token in (word, *_as_tokens(word))}.difference(content)


def _as_tokens(word: str) -> list[str]:
    """What the default tokeniser makes of a stop word: "The" is "the", and "don't" is two tokens.

    A phrase gives none, since its parts may carry meaning.
    """
    parts = [tokenize(part) for part in re.split("['’]", word)]
    return [] if any(len(tokens) > 1 for tokens in parts) else [t for ts in parts for t in ts]
