"""Whether a collection is in English, which decides the encoder that ``"auto"`` stands for."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from .._native.text import tokenize
from ..text.stop_words import for_languages

SAMPLE = 500
# The English model is the better one for English, but is lost in any other language.
MAX_FOREIGN_SHARE = 0.15
MAX_NON_ASCII_WORDS = 0.25
# Those that may be written in ASCII alone. A list of function words gives each away.
_LANGUAGES = "ca,cs,da,de,es,fi,fr,hu,id,it,nb,nl,pl,pt,ro,sk,sv,tr"


def is_english(texts: Sequence[str]) -> bool:
    """Whether few of the texts show another language."""
    sample = [text[:1000] for text in texts[:: 1 + len(texts) // SAMPLE] if text]
    leads = [_languages_ahead(text) for text in sample]
    clear = sum(max(lead.values(), default=0) > 1 for lead in leads)
    # One word may be a lookalike, as "car" and "hat" are. Those seldom agree on a language.
    faint = Counter(code for lead in leads if max(lead.values(), default=0) == 1 for code in lead)
    return clear + max(faint.values(), default=0) / 2 <= MAX_FOREIGN_SHARE * len(sample)


def _languages_ahead(text: str) -> dict[str, int]:
    """The languages that have more of the text's words than English has, and how many."""
    words = [word for word in tokenize(text) if word[0].isalpha()]
    hits = Counter(code for word in set(words) for code in _function_words().get(word, ()))
    if (non_ascii := sum(not word.isascii() for word in words)) > MAX_NON_ASCII_WORDS * len(words):
        # A script with no spaces may give one long word.
        hits["any other"] = non_ascii + (non_ascii == len(words))
    return {code: count for code, count in hits.items() if count > hits["en"]}


@cache
def _function_words() -> dict[str, list[str]]:
    """For each function word of two letters or more, the languages that have it."""
    languages: dict[str, list[str]] = {}
    for code in ("en", *_LANGUAGES.split(",")):
        for word in for_languages([code]):
            if len(word) > 1:
                languages.setdefault(word, []).append(code)
    return languages
