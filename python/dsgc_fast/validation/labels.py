"""Labels and the ``classes`` option as people have them: strings or numbers, with gaps."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..devices import to_host
from ..errors import InputError, InputTypeError
from ..progress import warn
from .documents import as_list
from .frames import first_column
from .options import check_float

PRINTED_GAPS = frozenset(["nan", "NaN", "<NA>", "NaT"])
"""What NumPy and pandas make of a missing value when they convert a column to strings."""
# In an array of fixed width, every row takes the room of the longest class.
_MAX_FIXED_WIDTH = 32


def encode_labels(
    y: Any, *, unlabelled: Any = -1, min_classes: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's place among them, or -1 where it has no label.

    ``None``, NaN and ``""`` mean no label, and so does ``unlabelled``, also when NumPy has turned
    it into a string, as in ``np.array(["a", -1])``.
    """
    values, markers = label_column(y), markers_of(unlabelled)
    try:
        found = [value for value in set(values) - markers if not is_gap(value)]
    except TypeError as error:
        raise InputTypeError(f"y must hold one string or number for each row ({error})") from error
    ordered = _sorted_classes(found)
    if len(ordered) < min_classes:
        held = f"only one class, {ordered[0]!r}" if ordered else "no labels"
        raise InputError(
            f"y has {held}; label rows of at least two classes. None, NaN, '' and "
            f"unlabelled={unlabelled!r} mark the rows that have no label"
            + f"; if {unlabelled!r} is a class, pass unlabelled=None"
            * bool(markers & set(values))
        )
    place = {value: code for code, value in enumerate(ordered)}
    codes = np.fromiter((place.get(value, -1) for value in values), np.intp, len(values))
    is_long = any(isinstance(value, str) and len(value) > _MAX_FIXED_WIDTH for value in ordered)
    classes = np.array(ordered, dtype=object if is_long else None)
    # A fixed-width string array drops trailing NULs, and a float array rounds huge integers.
    return (classes if classes.tolist() == ordered else np.array(ordered, dtype=object)), codes


def markers_of(unlabelled: Any) -> set[Any]:
    """The ways that the option ``unlabelled`` may be spelt among the labels."""
    if not isinstance(unlabelled, str | Real | None):
        raise InputTypeError(f"unlabelled must be a string, a number or None; got {unlabelled!r}")
    markers = set() if unlabelled is None else {unlabelled, str(unlabelled)}
    return markers | {f"{unlabelled}.0"} if isinstance(unlabelled, int) else markers


def label_column(y: Any) -> list[Any]:
    """The rows of ``y``, as Python objects."""
    if y is None:
        raise InputError("fitting requires y to be passed, but the target y is None")
    y = to_host(y)
    if not isinstance(y, Iterable) and hasattr(y, "__array__"):
        y = np.asarray(y)
    if isinstance(y, str | bytes | Mapping | set) or not isinstance(y, Iterable):
        raise InputTypeError(
            f"y must be a sequence with a label for each row; got a {type(y).__name__}"
        )
    shape = getattr(y, "shape", (0,))
    if tuple(shape[1:]) == (1,):
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected"
        warn(message, DataConversionWarning)
        return as_list(first_column(y))
    if len(shape) != 1:
        raise InputError(
            f"y should be a 1d array, with one label for each row; got shape {shape}. "
            "For an indicator matrix, pass multilabel=True"
        )
    return as_list(y)


def _sorted_classes(found: list[Any]) -> list[Any]:
    values = [value.item() if isinstance(value, np.generic) else value for value in found]
    if all(isinstance(value, str) for value in values):
        return sorted(values)
    for value in values:
        if isinstance(value, complex):
            raise InputError(f"Complex data not supported: y holds {value!r}; use whole numbers")
        if not isinstance(value, str | int | float):
            raise InputTypeError(f"y must hold strings or whole numbers; got {value!r}")
    if any(isinstance(value, str) for value in values):
        number = min(value for value in values if not isinstance(value, str))
        raise InputTypeError(
            f"y mixes strings with the number {number!r}; use one type, "
            f"or pass unlabelled={number!r} if it marks rows with no label"
        )
    if odd := [value for value in values if not math.isfinite(value) or value != int(value)]:
        raise InputError(
            f"y holds continuous values such as {min(odd)!r}; "
            "classes must be strings or whole numbers"
        )
    return sorted(values)


def check_label_count(codes: np.ndarray, n_rows: int) -> None:
    """Refuse labels that are not one for each document."""
    if len(codes) != n_rows:
        raise InputError(
            f"y has {len(codes):,} labels, but X has {n_rows:,} rows; give one for each row, "
            "with None where it is unknown"
        )


def class_weights(option: Any, classes: np.ndarray) -> np.ndarray | None:
    """A weight for each class, or ``None`` for ``"balanced"``."""
    if isinstance(option, str) and option == "balanced":
        return None
    if not isinstance(option, Mapping | None):
        raise InputError(
            f"class_weight must be None, 'balanced' or a dict from class to weight; got {option!r}"
        )
    weights = dict.fromkeys(classes.tolist(), 1.0)
    option = option or {}
    unknown = [label for label in option if label not in weights]
    # A fold may lack a class, so a surplus key is a slip only beside a class that has no key.
    if unknown and not weights.keys() <= option.keys():
        raise InputError(f"class_weight names {unknown[0]!r}, which is not among the labels in y")
    for label in weights.keys() & option.keys():
        weights[label] = check_float(f"class_weight[{label!r}]", option[label], minimum=0)
    if weights and not any(weights.values()):
        raise InputError("class_weight is 0 for every class; give one a positive weight")
    return np.array(list(weights.values()))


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
    warn(f"the string 'None' is read as {reading}")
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
        warn(message)


def is_gap(label: Any) -> bool:
    """Whether ``label`` is ``None``, empty, or NaN or pandas' NA, which do not equal themselves."""
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same) or label == ""


def _whole_number(label: Any) -> int | None:
    if isinstance(label, str):
        return int(float(label)) if re.fullmatch(r"[-+]?[0-9]{1,15}(\.0)?", label) else None
    return int(label) if isinstance(label, int | float | np.number) and not is_gap(label) else None


class Descriptions(NamedTuple):
    """Texts that stand for classes: names, descriptions, keywords and examples."""

    texts: list[str]
    codes: np.ndarray
    """The place of each one's class among ``classes``."""
    classes: np.ndarray
    """Sorted."""


def read_classes(option: Any) -> Descriptions:
    """A name stands for its class too, with ``_`` and ``-`` read as spaces."""
    about = class_texts(option)
    try:
        classes, codes = encode_labels(list(about), unlabelled=None, min_classes=0)
    except (TypeError, ValueError) as error:
        raise InputTypeError(
            "the names in classes must be all strings or all whole numbers"
        ) from error
    if len(classes) < 2 or codes.min() < 0:
        raise InputError("classes must name two classes or more, and no name may be empty")
    texts, text_codes = [], []
    for (name, descriptions), code in zip(about.items(), codes, strict=True):
        as_words = re.sub("[_-]", " ", name) if isinstance(name, str) else ""
        for text in filter(str.strip, [as_words, *descriptions]):
            texts.append(text)
            text_codes.append(code)
    if not texts:
        raise InputError("classes that are numbers need descriptions; give a dict from each to one")
    return Descriptions(texts, np.array(text_codes, np.intp), classes)


def class_texts(option: Any) -> dict[Any, list[str]]:
    """A list of names, or a mapping from each to a text or to several, in the last form."""
    named_rows = hasattr(option, "iloc") and all(isinstance(key, str) for key in option.index)
    if isinstance(option, Mapping) or (named_rows and option.ndim == 1):
        return {name: _texts(name, about) for name, about in option.items()}
    if isinstance(option, Collection) and not isinstance(option, str | bytes):
        with suppress(TypeError):
            return {name: [] for name in as_list(option)}
    raise InputTypeError(
        "classes must be a list of names, or a dict from each name to a description or a "
        f"list of keywords and examples; got {option!r:.80}"
    )


def _texts(name: object, about: object) -> list[str]:
    if about is None or (isinstance(about, float) and math.isnan(about)):
        return []
    several = isinstance(about, Collection) and not isinstance(about, str | Mapping)
    texts: list[Any] = as_list(about) if several else [about]
    if not all(isinstance(text, str) for text in texts):
        raise InputTypeError(
            f"classes[{name!r}] must be a string or a list of strings; got {about!r}"
        )
    return texts


def place_labels(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The place of each of ``labels`` among ``classes``, whatever its case and its spacing."""
    exact = {name: place for place, name in enumerate(classes.tolist())}
    alike: dict[str, list[object]] = {}
    for name in exact:
        alike.setdefault(plain_name(name), []).append(name)
    read_as = {}
    for label in (label for label in labels.tolist() if label not in exact):
        if len(found := alike.get(plain_name(label), [])) != 1:
            close = get_close_matches(plain_name(label)[:100], alike, n=1, cutoff=0.7)
            guess = f" if it means {alike[close[0]][0]!r}" if close else ""
            raise InputError(
                f"the label {label!r} is not one of the classes; correct it{guess}, "
                "add it to the classes, or name it as the value for unlabelled"
            )
        read_as[label] = found[0]
    if read_as:
        shown = ", ".join(f"{label!r} as {name!r}" for label, name in list(read_as.items())[:5])
        more = f", and {len(read_as) - 5:,} more" if len(read_as) > 5 else ""
        warn(f"read the label {shown}{more}")
    return np.array([exact[read_as.get(label, label)] for label in labels.tolist()], np.intp)


def plain_name(name: object) -> str:
    """Without case, or separators between letters. In ``-1``, ``A-`` and ``1-2`` they matter."""
    text = unicodedata.normalize("NFKC", str(name)).casefold().strip()
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])", "", text)
