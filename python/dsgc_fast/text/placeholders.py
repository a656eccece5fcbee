"""``Placeholders``: stock phrases that stand beside a text, such as "[No abstract available]".

They are too short to be repeated passages, yet a large part of a title, so they would make a topic.
A placeholder is a line, as a cell is once columns are joined, or the first or last sentence or
bracket of a text. Many texts have it, and those have nothing else in common.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..job import Job
from ..linalg.rows import sample_rows
from .repeats import MIN_DOCUMENTS, MIN_SHARE
from .tfidf import TextSettings, Tfidf

# In characters: the longest placeholder, and the longest text in which one could matter.
MAX_PHRASE, MAX_TEXT = 80, 1_000
# Phrases that fill the same place in this share of the texts are a column of categories.
CATEGORY_SHARE = 0.9
# The least share of a text's words that could matter.
LEAST_PART = 0.05
# A phrase tells of a subject if its texts are this far from the others, plus some standard errors.
TOPICAL, SURE = 0.002, 3
# The texts that are searched, and those that are compared on each side.
SAMPLE, COMPARED = 2_000, 300

_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[\])。])\s*|\s*(?=[\[(])|\s[-–—|]\s|\n")
_TRIM = " \t\r.!?。:;,-–—|[](){}<>*_\"'"

# A line's number, or one of these.
_OPENING, _CLOSING = -1, -2


@dataclass(frozen=True)
class Placeholders:
    phrases: tuple[str, ...] = ()
    """Commonest first, in lower case and with no punctuation at the ends."""

    @classmethod
    def find(cls, texts: Sequence[Any], settings: TextSettings, job: Job) -> Self:
        """In a sample of ``texts``, if ``settings`` discount repeats."""
        if not settings.discount_repeats or settings.tokenizer is not None:
            return cls()
        rows = sample_rows(np.arange(len(texts)), SAMPLE, np.random.default_rng(0))
        drawn = settings.visible([texts[row] for row in rows])
        sample = list(dict.fromkeys(text for text in drawn if isinstance(text, str)))
        found = _stock_phrases(sample).items()
        holders = {phrase: rows for phrase, rows in found if _stands_alone(phrase, sample, rows)}
        stock = cls(tuple(sorted(holders, key=lambda phrase: (-len(holders[phrase]), phrase))))
        rests = [stock.removed_from(text) for text in sample] if holders else []
        return cls(
            tuple(p for p in stock.phrases if not _is_topical(p, sample, rests, holders[p], job))
        )

    def removed_from(self, text: str) -> str:
        """``text`` less its placeholders. One that has no other word stays whole."""
        if len(text) > MAX_TEXT or not any(map(text.lower().__contains__, self.phrases)):
            return text
        rest, before = text, None
        while rest != before:
            spans = [(a, b) for _, a, b in _pieces(rest) if _phrase(rest[a:b]) in self.phrases]
            start, end = spans[0] if spans else (0, 0)
            rest, before = (rest[:start] + rest[end:]).strip(), rest
        has_more = any(map(str.isalnum, rest)) and _phrase(rest) not in self.phrases
        return rest if has_more and rest != text.strip() else text

    def apply(self, texts: Sequence[Any], settings: TextSettings) -> Sequence[Any]:
        """The ``texts`` as ``settings`` read them, less their placeholders."""
        if not self.phrases:
            return texts
        read = settings.visible(texts)
        return [self.removed_from(text) if isinstance(text, str) else text for text in read]


def _pieces(text: str) -> Iterator[tuple[int, int, int]]:
    """The place, start and end of each part of ``text`` that could be a placeholder."""
    if "\n" in text:
        for number, line in enumerate(re.finditer("^.*$", text, re.MULTILINE)):
            yield number, *line.span()
    first, last = len(text) - len(text.lstrip(_TRIM)), len(text.rstrip(_TRIM))
    if breaks := list(_BREAK.finditer(text, first, last)):
        # One word and a full stop is an abbreviation.
        if not re.fullmatch(r"\s*\S+\.\s+", text[: breaks[0].end()]):
            yield _OPENING, 0, breaks[0].end()
        yield _CLOSING, breaks[-1].start(), len(text)


def _phrase(piece: str) -> str:
    return piece.strip(_TRIM + "\n").lower()


def _stock_phrases(sample: list[str]) -> dict[str, set[int]]:
    """The phrases that many of the texts have in one place, with the rows of those texts."""
    least = max(MIN_DOCUMENTS, MIN_SHARE * len(sample))
    found: dict[tuple[int, str], list[int]] = defaultdict(list)
    for row, text in enumerate(sample):
        for place, start, end in _pieces(text) if len(text) <= MAX_TEXT else ():
            if end - start <= MAX_PHRASE:
                found[place, _phrase(text[start:end])].append(row)
    by_place: dict[int, dict[str, list[int]]] = defaultdict(dict)
    for (place, phrase), rows in found.items():
        if len(rows) >= least and any(map(str.isalnum, phrase)):
            by_place[place][phrase] = rows
    holders: dict[str, set[int]] = defaultdict(set)
    categories: set[str] = set()
    for phrases in by_place.values():
        if len(phrases) > 1 and sum(map(len, phrases.values())) >= CATEGORY_SHARE * len(sample):
            categories.update(phrases)
        for phrase, rows in phrases.items():
            holders[phrase].update(rows)
    return {phrase: rows for phrase, rows in holders.items() if phrase not in categories}


def _stands_alone(phrase: str, sample: list[str], rows: set[int]) -> bool:
    """Whether it is a fair part of its texts, and no word of the subject that others use too."""
    sizes = [len(sample[row].split()) for row in rows]
    if len(phrase.split()) < LEAST_PART * np.median(sizes):
        return False
    used = re.compile(rf"(?<![a-z]){re.escape(phrase)}(?![a-z])")
    short = (text.lower() for text in sample if len(text) <= MAX_TEXT)
    return 2 * len(rows) > sum(phrase in text and bool(used.search(text)) for text in short)


def _is_topical(phrase: str, sample: list[str], rests: list[str], rows: set[int], job: Job) -> bool:
    """Whether the texts at ``rows`` share a subject, as those headed "Password reset" do.

    The measure is the squared distance between their mean and the others', less its sampling bias.
    The ``rests`` are the texts less every stock phrase. Each is cut to the same part, so that a
    title is compared with titles.
    """
    order = np.random.default_rng(0).permutation(len(rests)).tolist()
    holders = [rests[row] for row in order if row in rows][:COMPARED]
    others = [rests[row] for row in order if row not in rows][:COMPARED]
    if len(others) < MIN_DOCUMENTS:
        return False
    size = int(np.median([len(rest) for rest in holders]))
    opens = _phrase(sample[min(rows)]).startswith(phrase)
    parts = [rest[-size:] if opens else rest[:size] for rest in holders + others]
    plain = TextSettings(fold=False, discount_repeats=False, strip_html=False)
    # The phrase is one more text, so that there is always a word.
    tfidf, documents, _ = Tfidf.fit(plain, [*parts, phrase], job)
    X = tfidf.rows(documents, job)[:-1]
    cosines = (X @ X.T).toarray()
    np.fill_diagonal(cosines, np.nan)
    n = len(holders)
    within, across = np.nanmean(cosines[:n, :n]) + np.nanmean(cosines[n:, n:]), cosines[:n, n:]
    chance = across.std() * np.sqrt(2) * (1 / n + 1 / len(others))
    return bool(within - 2 * across.mean() > TOPICAL + SURE * chance)
