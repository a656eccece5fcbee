"""About how much memory a fit will take, so that one which cannot fit ends before it starts.

The factors are rounded from the peaks that ``python -m benches.scale`` measures.
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from ..memory import available_memory
from ..text.read_ahead import ReadAhead
from ..text.resources import parse_memory
from .collection import LARGE

CHARACTERS_PER_TOKEN = 6
# Python, the libraries, and all that is fitted on samples.
FIXED = 400_000_000
# The columns of the views that come from words, and from an encoder.
WORD_COLUMNS, ENCODER_COLUMNS = 144, 128
SAMPLE_THEN_PREDICT = "fit on the labelled rows and a sample, and predict the rest in parts"


class Size(NamedTuple):
    documents: int
    tokens: int
    """Or, for a matrix, its entries."""
    links: int = 0
    """In both directions."""
    encoded: bool = False


def count_tokens(texts: Sequence[object]) -> int:
    """An estimate, from the lengths of some of the texts."""
    if isinstance(texts, ReadAhead):
        return texts.tokens.n_tokens
    sample = texts[:: 1 + len(texts) // 1_000]
    sizes = (
        len(text) / CHARACTERS_PER_TOKEN if isinstance(text, str) else len(text)
        for text in sample
        if isinstance(text, str | list | tuple)
    )
    return int(sum(sizes) * len(texts) / max(len(sample), 1))


def classifier_bytes(
    size: Size, n_classes: int, *, streams: bool = True, saved: bool = False
) -> int:
    """``streams`` says whether a large collection is streamed, as texts are by the default head.
    If it is to be ``saved``, its rows are then made whole."""
    views = (WORD_COLUMNS + ENCODER_COLUMNS * size.encoded) * (3 if size.links else 1)
    each = 250 + 16 * n_classes + 8 * ENCODER_COLUMNS * size.encoded
    if streams and size.documents > LARGE:
        each, token = each + views * 4 // 3 + 70 * saved, 4 + 12 * saved
        return FIXED + size.documents * each + token * size.tokens + 8 * size.links
    return FIXED + size.documents * (each + 5 * views) + 16 * size.tokens + 24 * size.links


def projection_bytes(size: Size, columns: int) -> int:
    """For clusters or an embedding, whose points have so many ``columns``."""
    each = 150 + 20 * columns + 8 * ENCODER_COLUMNS * size.encoded
    return FIXED + size.documents * each + 12 * size.tokens + 24 * size.links


def check_memory(needed: int, size: Size, limit: float | str | None, remedy: str) -> None:
    """Refuse a fit past ``limit``. With no limit, warn of one past the free memory."""
    about = f"a fit on {size.documents:,} documents needs about {needed / 1e9:.1f} GB"
    if limit is not None and needed > (most := parse_memory(limit)):
        raise MemoryError(
            f"{about}, but memory_limit is {most / 1e9:.2g} GB; raise it, or {remedy}"
        )
    if limit is None and needed > 2 * FIXED and needed - FIXED > (free := available_memory()):
        message = f"{about}, but {free / 1e9:.1f} GB is free; if it fails, {remedy}"
        warnings.warn(message, stacklevel=5)
