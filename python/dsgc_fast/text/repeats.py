"""Text that a collection repeats: copies of whole documents, and passages within them."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from .._native.text import Tokens, tokenize, without_spans
from ..job import Job

# A passage is repeated if it is in this many of a sample of the distinct documents, and this share.
SAMPLE = 4_000
MIN_DOCUMENTS, MIN_SHARE = 10, 0.005
QUOTED_CHARACTERS = 70
# This many fingerprints are searched for sooner than a table of the keys is made.
FEW_ROWS = 2_000


@dataclass(frozen=True)
class Passages:
    """The hashes of the repeated passages' shingles, and how many sampled documents had each."""

    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def find(cls, tokens: Tokens, rows: np.ndarray, job: Job) -> "Passages":
        """The passages that the documents at ``rows`` repeat."""
        sample = np.random.default_rng(0).permutation(rows)[:SAMPLE].astype(np.uintp)
        least = max(MIN_DOCUMENTS, round(MIN_SHARE * len(sample)))
        return cls(*tokens.count_shingles(sample, least, job))


def first_copies(fingerprints: np.ndarray) -> np.ndarray:
    """For each document, the first row with its fingerprint. An empty one, with 0, is no copy."""
    ordered, first = np.sort(fingerprints), np.arange(len(fingerprints))
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    rows = rows_among(fingerprints, repeated)
    _, places, group = np.unique(fingerprints[rows], return_index=True, return_inverse=True)
    first[rows] = rows[places[group]]
    return first


def rows_among(fingerprints: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The rows whose fingerprint is one of the sorted ``keys``, in less time than ``np.isin``."""
    rows = np.arange(len(fingerprints) if len(keys) else 0)
    if len(rows) > FEW_ROWS:
        # Fingerprints are hashes, so their first bits rule out most rows.
        shift, marked = np.uint64(44), np.zeros(2**20, bool)
        marked[keys >> shift] = True
        rows = np.flatnonzero(marked[fingerprints >> shift])
    places = np.searchsorted(keys, fingerprints[rows]).clip(max=len(keys) - 1)
    return rows[keys[places] == fingerprints[rows]]


def without_repeats(texts: Sequence[object], repeated: np.ndarray, *, fold: bool) -> list[object]:
    """The ``texts`` less their ``repeated`` passages. One that has no other word stays whole."""
    cut = list(texts)
    for row, spans in groupby(repeated.tolist(), lambda span: span[0]):
        if isinstance(text := cut[row], str):
            rest = without_spans(text, [(start, end) for _, start, end in spans], fold)
            cut[row] = rest if any(map(str.isalnum, rest)) else text
    return cut


def quote(text: str, start: int, end: int, *, fold: bool) -> str:
    """The opening of the part of ``text`` from its token ``start`` up to its token ``end``."""

    def where(token: int) -> int:
        places = range(1, len(text) + 1)
        return bisect_left(places, token + 1, key=lambda i: len(tokenize(text[:i], fold)))

    passage = " ".join(text[where(start) : where(end)].split())
    passage = "".join(filter(str.isprintable, passage))
    return passage if len(passage) <= QUOTED_CHARACTERS else f"{passage[:QUOTED_CHARACTERS]}..."
