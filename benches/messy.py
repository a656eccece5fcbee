"""A clean collection as people really have it: signed, full of stock answers, or unevenly labelled.

Each function adds no information about the classes.
"""

from collections.abc import Sequence

import numpy as np

SIGNATURE_WORDS = 40
N_SIGNATURES = 8
STOCK_ANSWERS = ("n/a", "No comment.", "Nothing to add", "See above", "Thanks, all good!")


def signed(texts: Sequence[str], seed: int = 0) -> list[str]:
    """Each text with one of a few signatures, made of the collection's own words in any order."""
    rng = np.random.default_rng(seed)
    words = sorted({word for text in texts[:2_000] for word in text.split() if word.isalpha()})
    signatures = [" ".join(row) for row in rng.choice(words, (N_SIGNATURES, SIGNATURE_WORDS))]
    chosen = rng.choice(signatures, len(texts))
    return [f"{text}\n--\n{signature}" for text, signature in zip(texts, chosen, strict=True)]


def with_stock_answers(texts: Sequence[str], seed: int = 0) -> list[str]:
    """The texts, and then as many rows that are each one of a few stock answers."""
    return [*texts, *np.random.default_rng(seed).choice(STOCK_ANSWERS, len(texts)).tolist()]


def with_rare_class(labels: np.ndarray, code: int, share: float = 0.02) -> np.ndarray:
    """The rows that are left when one class is cut to a ``share`` of them."""
    others = np.flatnonzero(labels != code)
    return np.union1d(
        others, np.flatnonzero(labels == code)[: int(len(others) * share / (1 - share))]
    )


def uneven_labels(labels: np.ndarray, counts: Sequence[int], seed: int = 0) -> np.ndarray:
    """``counts[c]`` labels of each class c, and -1 elsewhere. A larger count adds to a smaller."""
    rng, given = np.random.default_rng(seed), np.full(len(labels), -1)
    for code, count in enumerate(counts):
        given[rng.permutation(np.flatnonzero(labels == code))[:count]] = code
    return given
