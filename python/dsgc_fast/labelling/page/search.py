"""Finding the texts that hold some words, and the passage of each that shows them."""

import re
import unicodedata
from collections.abc import Iterable

_TERM = re.compile(r'["“”]([^"“”]*)["“”]?|([^\s"“”]+)')
# A passage's characters before the first match, and in all.
_BEFORE, _LENGTH = 80, 280


class Query:
    """Words and "quoted phrases", all of which a text must hold, in any case."""

    def __init__(self, query: str) -> None:
        terms = ((phrase or word).split() for phrase, word in _TERM.findall(query))
        self._terms = [" ".join(words) for words in terms if words]

    def find(self, texts: Iterable[str]) -> list[int]:
        """The rows that match."""
        terms = list(map(_folded, self._terms))
        words = {word for term in terms for word in term.split()}
        phrases = [term for term in terms if " " in term]

        def matches(text: str) -> bool:
            has_words = all(word in text for word in words)
            return has_words and all(phrase in " ".join(text.split()) for phrase in phrases)

        return [row for row, text in enumerate(map(_folded, texts)) if matches(text) and terms]

    def passage(self, text: str) -> list[str]:
        """``text`` around its first match, in pieces, of which every second one is a match."""
        text, longest_first = " ".join(text.split()), sorted(self._terms, key=len, reverse=True)
        pattern = re.compile(f"({'|'.join(map(re.escape, longest_first))})", re.IGNORECASE)
        first = match.start() if (match := pattern.search(text)) else 0
        start = max(0, min(first - _BEFORE, len(text) - _LENGTH))
        before, after = "…" * (start > 0), "…" * (start + _LENGTH < len(text))
        return pattern.split(before + text[start : start + _LENGTH] + after)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
