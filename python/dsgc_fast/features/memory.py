"""About how much memory a fit will take, so that one which cannot fit ends before it starts.

The factors are rounded from the peaks that ``python -m benches.scale`` measures.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..job import available_memory, parse_memory
from .collection import LARGE

CHARACTERS_PER_TOKEN = 6
# Python, the libraries, and all that is fitted on samples.
FIXED = 400_000_000
# Importing torch, which the network and the paper's head need.
TORCH = 500_000_000
# The columns of the views that come from words, and from each of an encoder's models.
WORD_COLUMNS, ENCODER_COLUMNS = 144, 128
# The stack's fits with and without each fold, and the most rows that each scores as unlabelled and
# as held out.
FITS, REFERENCE_ROWS, HELD_OUT_ROWS = 6, 1_000, 3_000
# The most words and n-grams that have weights, and the most tokens that they are fitted to.
MAX_FEATURES, MAX_FITTED_TOKENS = 155_000, 30_000_000
# Labels past this many inputs in all are left out of the network's training.
MAX_NETWORK_INPUTS = 2**27
SAMPLE_THEN_PREDICT = "fit on the labelled rows and a sample, and predict the rest in parts"


class Size(NamedTuple):
    documents: int
    tokens: int
    """Or, for a matrix, its entries."""
    links: int = 0
    """In both directions."""
    encoded: bool = False
    columns: int | None = None
    """Of a matrix."""


class Targets(NamedTuple):
    """What a fit tells apart."""

    classes: int = 0
    """Or clusters."""
    labels: int = 0
    named: bool = False
    """Whether the classes' names pick documents to learn from too."""


NO_TARGETS = Targets()


def count_tokens(texts: Sequence[object]) -> int:
    """An estimate, from the lengths of some of the texts."""
    sample = texts[:: 1 + len(texts) // 1_000]
    sizes = (
        len(text) / CHARACTERS_PER_TOKEN if isinstance(text, str) else len(text)
        for text in sample
        if isinstance(text, str | list | tuple)
    )
    return int(sum(sizes) * len(texts) / max(len(sample), 1))


def classifier_bytes(
    size: Size, targets: Targets, *, streams: bool = True, saved: bool = False
) -> int:
    """``streams`` says whether a large collection is streamed, as texts are by the default head.
    If it is to be ``saved``, its rows are then made whole."""
    encoded = 2 * ENCODER_COLUMNS * size.encoded  # The default for English has two models.
    views, each = (WORD_COLUMNS + encoded) * (3 if size.links else 1), 250 + 8 * encoded
    fixed = FIXED + targets.classes * _class_bytes(size, targets)
    if streams and size.documents > LARGE:
        each, token = each + views * 4 // 3 + 70 * saved, 4 + 12 * saved
        return fixed + size.documents * each + token * size.tokens + 8 * size.links
    return fixed + size.documents * (each + 5 * views) + 16 * size.tokens + 24 * size.links


def network_bytes(size: Size, targets: Targets) -> int:
    """What the network adds to that: torch, two more depths, the votes, and the labels' inputs."""
    columns = min(size.columns or WORD_COLUMNS, WORD_COLUMNS) + 2 * ENCODER_COLUMNS * size.encoded
    inputs = min(targets.labels * 5 * (columns + targets.classes), MAX_NETWORK_INPUTS)
    return TORCH + size.documents * (8 * columns + 60 * targets.classes) + 10 * inputs


def _class_bytes(size: Size, targets: Targets) -> int:
    """A class's probabilities, its features' weights, and its scores in each of the fits."""
    seeds = min(size.documents // 2, 300 * targets.classes) * targets.named
    length = max(size.tokens / max(size.documents, 1), 1)
    rows = min(targets.labels + seeds, MAX_FITTED_TOKENS / length)
    # By Heaps' law, the features grow as the root of the tokens.
    features = size.columns or min(200 * (rows * length) ** 0.5, MAX_FEATURES)
    has_folds = targets.labels > (0 if targets.named else targets.classes)
    scored = min(size.documents, REFERENCE_ROWS + min(targets.labels, HELD_OUT_ROWS))
    # Links add scorers, and the rows of a matrix are linked to those like them.
    scores = scored * (170 if size.links or size.columns else 36)
    fits = FITS if has_folds else 1
    return int(16 * size.documents + 8 * features + fits * max(scores, 8 * rows))


def projection_bytes(size: Size, columns: int, n_clusters: int) -> int:
    """For clusters or an embedding, whose points have so many ``columns``."""
    each = 150 + 20 * columns + 8 * ENCODER_COLUMNS * size.encoded
    # A cluster has weights for the words, and a distance from each document.
    clusters = n_clusters * (500_000 + 16 * size.documents)
    return FIXED + clusters + size.documents * each + 12 * size.tokens + 24 * size.links


def lack_of_memory(needed: int, size: Size, limit: float | str | None) -> str:
    """Says so if ``needed`` is past ``limit``, or with no limit, past the memory that is free."""
    about = f"a fit on {size.documents:,} documents needs about {needed / 1e9:.1f} GB"
    if limit is not None and needed > (most := parse_memory(limit)):
        return f"{about}, but memory_limit is {most / 1e9:.2g} GB"
    if limit is None and needed > 2 * FIXED and needed - FIXED > (free := available_memory()):
        return f"{about}, but {free / 1e9:.1f} GB is free"
    return ""


def check_memory(needed: int, size: Size, limit: float | str | None, remedy: str) -> None:
    """Refuse a fit past ``limit``. With no limit, warn of one past the free memory."""
    if lack := lack_of_memory(needed, size, limit):
        if limit is not None:
            raise MemoryError(f"{lack}; raise it, or {remedy}")
        warnings.warn(f"{lack}; if it fails, {remedy}", stacklevel=5)


class Budget(NamedTuple):
    """The room for a fit, for a caller that can read less. It answers as ``lack_of_memory``."""

    estimate: Callable[[Size, Targets], int]
    limit: float | str | None
    encoded: bool = False

    def lack(self, size: Size, targets: Targets, *, holds_texts: bool) -> str:
        """``holds_texts`` says that the caller keeps them in memory during the fit."""
        size = size._replace(encoded=self.encoded)
        held = CHARACTERS_PER_TOKEN * size.tokens * holds_texts
        return lack_of_memory(self.estimate(size, targets) + held, size, self.limit)

    def lack_so_far(self, n_texts: int, n_characters: int, *, holds_texts: bool) -> str:
        """For a table that is still being read, whatever the rest of it is like."""
        size = Size(n_texts, n_characters // CHARACTERS_PER_TOKEN, encoded=self.encoded)
        # A collection that turns out to be large takes less for each document.
        sizes = size, size._replace(documents=max(n_texts, LARGE + 1))
        needed = min(self.estimate(each, NO_TARGETS) for each in sizes)
        return lack_of_memory(needed + n_characters * holds_texts, size, self.limit)
