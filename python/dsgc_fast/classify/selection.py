"""Telling labels that were picked for their doubt, as ``suggest`` does, from typical ones."""

import numpy as np

from ..linalg.rows import top_two

# The share of the pairs of a labelled row and an unlabelled one in which the label is the more
# doubtful. Labels drawn at random or by class give 0.45 to 0.58, and picked ones up to 0.9.
MOST_TYPICAL = 0.6
# The standard errors by which it must be exceeded.
SURE = 2


def are_picked(held_out: np.ndarray, unlabelled: np.ndarray) -> bool:
    """From the logits of each kind of row, by Mann and Whitney's test on their margins."""
    if not (len(held_out) and len(unlabelled)):
        return False
    margins, others = _margins(held_out), np.sort(_margins(unlabelled))
    share = 1 - np.searchsorted(others, margins, "right").mean() / len(others)
    error = np.sqrt((1 / len(margins) + 1 / len(others)) / 12)
    return bool(share > MOST_TYPICAL + SURE * error)


def _margins(logits: np.ndarray) -> np.ndarray:
    second, best = top_two(logits)
    return best - second
