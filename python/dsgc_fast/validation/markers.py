"""Values that mark a row as unlabelled, and yet could be a class."""

import re
import warnings
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from ..errors import InputError

PRINTED_GAPS = frozenset(["nan", "NaN", "<NA>", "NaT"])
"""What NumPy and pandas make of a missing value when they convert a column to strings."""


def printed_gaps(counts: Counter[Any], classes: Collection[Any], unlabelled: Any) -> set[str]:
    """The labels among ``counts`` that are gaps turned into strings, and none of ``classes``.

    ``"None"`` can be a class too. It is one beside a real gap, since such a conversion leaves none.
    Otherwise it is a gap if most rows have it, or another printed gap shows the conversion.
    """
    gaps = set(PRINTED_GAPS.intersection(counts).difference(classes))
    in_doubt = "None" in counts and "None" not in classes and unlabelled not in (None, "None")
    if not in_doubt or any(is_gap(label) or label == unlabelled for label in counts):
        return gaps
    if gaps or 2 * counts["None"] > counts.total():
        gaps.add("None")
        reading = "no label; if it is a class, pass unlabelled=None"
    else:
        reading = "a class; pass unlabelled='None' if it is no label, or else unlabelled=None"
    warnings.warn(f"the string 'None' is read as {reading}", stacklevel=6)
    return gaps


def check_minus_one(
    counts: Counter[Any], classes: Collection[Any], *, scoring: bool = False
) -> None:
    """Say so if -1, which is read as no label, looks like a class by the labels' ``counts``.

    As a marker it is the only kind of gap, and is usually on most rows. A score that left out a
    class would be false, so ``scoring`` refuses the clear cases: another marker, another negative
    class, or the scale -1, 0, 1.
    """
    numbers = list(map(_whole_number, classes))
    if not numbers or None in numbers:
        return
    if not (n_marked := sum(size for x, size in counts.items() if _whole_number(x) == -1)):
        return
    is_minority = 2 * n_marked < counts.total()
    is_clear = (
        any(map(is_gap, counts))
        or any(number and number < 0 for number in numbers)
        or (is_minority and set(numbers) == {0, 1})
    )
    message = (
        f"-1 is read as no label (rows: {n_marked:,} of {counts.total():,}), but could be a "
        "class. If it is one, fit with unlabelled=None; if not, mark those rows with None or NaN"
    )
    if is_clear and scoring:
        raise InputError(message)
    if is_clear or is_minority:
        warnings.warn(message, stacklevel=5)


def is_gap(label: Any) -> bool:
    """Whether ``label`` is ``None``, empty, or NaN or pandas' NA, which do not equal themselves."""
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same) or label == ""


def _whole_number(label: Any) -> int | None:
    if isinstance(label, str):
        return int(float(label)) if re.fullmatch(r"[-+]?[0-9]{1,15}(\.0)?", label) else None
    return int(label) if isinstance(label, int | float | np.number) and not is_gap(label) else None
