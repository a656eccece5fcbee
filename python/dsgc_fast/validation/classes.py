"""The ``classes`` option: the classes' names, and what is said of each."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, InputTypeError
from ..progress import warn
from .documents import as_list
from .labels import encode_labels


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
    said = [
        (text, code)
        for (name, texts), code in zip(about.items(), codes, strict=True)
        for text in [re.sub("[_-]", " ", name) if isinstance(name, str) else "", *texts]
        if text.strip()
    ]
    if not said:
        raise InputError("classes that are numbers need descriptions; give a dict from each to one")
    return Descriptions([t for t, _ in said], np.array([c for _, c in said], np.intp), classes)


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
    if about is None or (isinstance(about, float) and about != about):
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
