"""``y`` whose rows may be lists of labels, or indicators."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from ..devices import to_host
from ..errors import InputError, InputTypeError
from ..progress import warn
from .cells import (
    indicator_classes,
    is_flag,
    joined_labels,
    listed,
    read_indicators,
    split_cells,
)
from .documents import as_list
from .frames import frame_columns
from .labels import (
    check_minus_one,
    class_texts,
    encode_labels,
    label_column,
    place_labels,
    printed_gaps,
    read_classes,
)

_LISTS = (list, tuple, set, frozenset, np.ndarray)


class Labelling(NamedTuple):
    classes: np.ndarray
    """Sorted."""
    codes: np.ndarray
    """For each row, its class's number, or with ``sets`` a row of those; -1 if it has no label."""
    sets: np.ndarray | None = None
    """Codes × classes. Row c, for each class c, is the set of just that class."""
    taught: np.ndarray | None = None
    """Whether each row's label is a teacher's, and not a person's; ``None`` if none is."""
    picked: bool = False
    """Whether most labels are known to be of rows that a model picked for being doubtful."""

    def take(self, rows: np.ndarray) -> Self:
        taught = None if self.taught is None else self.taught[rows]
        return self._replace(codes=self.codes[rows]).with_taught(taught)

    def with_taught(self, taught: np.ndarray | None) -> Self:
        """With the labels in the mask ``taught`` as a teacher's."""
        taught = None if taught is None else taught & (self.codes >= 0)
        return self._replace(taught=taught if taught is not None and taught.any() else None)

    def with_picked(self, n_picked: int) -> Self:
        """Given that ``n_picked`` of the labels are of such rows."""
        return self._replace(picked=bool(2 * n_picked > np.sum(self.codes >= 0)))

    def sizes(self) -> Counter[Any]:
        """How many rows have each class, for those that any row has."""
        n_codes = len(self.classes if self.sets is None else self.sets)
        counts = np.bincount(self.codes[self.codes >= 0], minlength=n_codes)
        counts = counts if self.sets is None else counts @ self.sets
        return +Counter(dict(zip(self.classes.tolist(), counts.tolist(), strict=True)))

    def to_list(self) -> list[frozenset[Any] | None]:
        """The set of each row's classes, or ``None`` if it has no label."""
        names = self.classes.tolist()
        members = ([name] for name in names)
        if self.sets is not None:
            members = (list(compress(names, row)) for row in self.sets)
        by_code = [*map(frozenset, members), None]
        return [by_code[code] for code in self.codes.tolist()]


class Answers(NamedTuple):
    """True labels, to set beside a model's decisions."""

    truth: np.ndarray
    """Rows × the model's classes."""
    known: np.ndarray
    """Whether each row has an answer, with no class that the model lacks."""
    given: np.ndarray
    """Whether it has an answer. Indicators that are all 0 are one."""


class LabelSets(NamedTuple):
    """The distinct rows of ``y``, or of a table's labels, each as a list of its labels."""

    lists: list[Sequence[Any]]
    places: np.ndarray
    """Each row's place among them."""
    zeros: np.ndarray
    """Whether each list is empty because its indicators are all 0."""
    columns: Sequence[Any] = ()
    """The classes of indicators, some of which may be in no list."""

    @classmethod
    def from_rows(cls, rows: list[tuple[str, ...]]) -> Self:
        place = {row: at for at, row in enumerate(dict.fromkeys(rows))}
        places = np.fromiter(map(place.__getitem__, rows), np.intp, len(rows))
        return cls(list(place), places, np.zeros(len(place), bool))


def read_labels(
    y: Any,
    *,
    multilabel: bool,
    unlabelled: Any,
    classes: Collection[Any] | None = None,
    min_classes: int = 2,
) -> Labelling:
    """The labels, among any ``classes``, whose order is that of any indicators."""
    named = None if classes is None else read_classes(classes).classes
    rows = _read_rows(y, multilabel, unlabelled, [] if classes is None else list(classes))
    return encode_sets(rows, multilabel, named, unlabelled=unlabelled, min_classes=min_classes)


def encode_sets(
    rows: LabelSets,
    multilabel: bool,
    named: np.ndarray | None,
    *,
    unlabelled: Any = None,
    min_classes: int = 0,
) -> Labelling:
    """Number the labels, and match their spelling to any ``named`` classes.

    Indicators that are all 0 say that a row has no class only if other rows are left empty.
    """
    least = min_classes if named is None else 0
    classes, owners, found = _encode(rows, multilabel, unlabelled, least)
    if least and not len(found):
        raise InputError("y has no labels; a row with no 1 in it counts as unlabelled")
    if min_classes and unlabelled == -1 and not multilabel:
        check_minus_one(_count(rows.lists, rows.places), classes.tolist())
    if named is not None:
        classes, found = named, place_labels(classes, named)[found]
    codes = np.full(len(rows.lists), -1)
    codes[owners] = found
    labelled = codes >= 0
    if multilabel and not (labelled | rows.zeros).all():
        labelled |= rows.zeros
    elif min_classes and rows.zeros.any():
        advice = "leave the unlabelled rows empty, as NaN" if multilabel else "give them a class"
        warn(
            f"rows of y with no 1 are read as unlabelled: {rows.zeros[rows.places].sum():,}. "
            f"If they are known to have none of the classes, {advice}"
        )
    if not multilabel:
        return Labelling(classes, codes[rows.places])
    members = np.zeros((len(rows.lists), len(classes)), bool)
    members[owners, found] = True
    mixed = labelled & (members.sum(axis=1) != 1)
    others, places = np.unique(members[mixed], axis=0, return_inverse=True)
    codes[mixed] = len(classes) + places.ravel()
    sets = np.vstack([np.eye(len(classes), dtype=bool), others])
    return Labelling(classes, codes[rows.places], sets)


def read_answers(
    y: Any, classes: np.ndarray, *, multilabel: bool, unlabelled: Any, named: Any = None
) -> Answers:
    """``y`` for a model of ``classes``. Indicators follow the option ``named``, as in its fit."""
    order = classes.tolist()
    if named is not None and set(listing := list(class_texts(named))) == set(order):
        order = listing
    rows = _read_rows(y, multilabel, unlabelled, order)
    labels, owners, found = _encode(rows, multilabel, unlabelled, 0)
    if unlabelled == -1 and not multilabel:
        check_minus_one(_count(rows.lists, rows.places), order, scoring=True)
    place = {name: at for at, name in enumerate(classes.tolist())}
    if len(labels) and place.keys().isdisjoint(labels.tolist()):
        raise InputError(
            f"no answer is one of the classes: one is {labels.tolist()[0]!r}, and a "
            f"class is {classes.tolist()[0]!r}"
        )
    # The last column stands for every class that the model lacks.
    members = np.zeros((len(rows.lists), len(classes) + 1), bool)
    members[owners, np.array([place.get(x, -1) for x in labels.tolist()], np.intp)[found]] = True
    members, given = members[rows.places], (members.any(axis=1) | rows.zeros)[rows.places]
    return Answers(members[:, :-1], given & ~members[:, -1], given)


def _encode(
    rows: LabelSets, multilabel: bool, unlabelled: Any, min_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted classes; and for each label in the lists, its list and its class."""
    # With one class a document, a class needs a label, and an empty column gives it none.
    labels = [label for some in rows.lists for label in some] + [*rows.columns] * multilabel
    classes, codes = encode_labels(labels, unlabelled=unlabelled, min_classes=min_classes)
    owners = np.repeat(np.arange(len(rows.lists)), [len(some) for some in rows.lists])
    kept = np.flatnonzero(codes[: len(owners)] >= 0)
    return classes, owners[kept], codes[kept]


def _count(lists: list[Sequence[Any]], places: np.ndarray) -> Counter[Any]:
    """How many rows have each label. ``None`` stands for an empty list."""
    counts: Counter[Any] = Counter()
    for some, size in zip(lists, np.bincount(places).tolist(), strict=True):
        counts.update(dict.fromkeys(some or [None], size))
    return counts


def _read_rows(y: Any, multilabel: bool, unlabelled: Any, classes: list[Any]) -> LabelSets:
    """``classes`` are those that are known already, in the order of any indicators."""
    if sparse.issparse(y := to_host(y)) and multilabel:
        y = y.toarray()
    table = frame_columns(y) or {}
    headings = list(table) if all(isinstance(name, str) for name in table) or not classes else []
    shape: tuple[int, ...] = getattr(y, "shape", ())
    is_matrix = len(shape) == 2 and shape[1] > 1
    if is_matrix and table:
        values = list(zip(*map(as_list, table.values()), strict=True))
    elif multilabel and len(shape) == 2:
        values = as_list(next(iter(table.values()))) if table else np.asarray(y).tolist()
    else:
        values = label_column(y)
    keys, places = _distinct(values, multilabel)
    if (flags := read_indicators(keys, classes, matrix=is_matrix)) is not None:
        width = max(len(some or ()) for some in flags.values())
        columns = (is_matrix and headings) or indicator_classes(width, classes)
        lists: list[Sequence[Any]] = [list(compress(columns, flags[key] or ())) for key in keys]
        zeros = np.array([flags[key] == (False,) * width for key in keys])
        rows = LabelSets(lists, places, zeros, columns)
    elif is_matrix and not all(map(is_flag, chain(*keys))) and np.asarray(y).dtype.kind in "fiu":
        raise InputError("y is a matrix, so it must hold 0 or 1 for each row and class")
    else:
        split = _split_texts([key for key in keys if isinstance(key, str)], multilabel, classes)
        lists = [key if isinstance(key, tuple) else split.get(key, [key]) for key in keys]
        gaps = printed_gaps(_count(lists, places), classes, unlabelled)
        lists = [[label for label in some if label not in gaps] for some in lists]
        rows = LabelSets(lists, places, np.zeros(len(keys), bool))
    for place, some in enumerate(() if multilabel else rows.lists):
        if len(set(some) - {None}) > 1:
            raise InputError(
                f"row {np.argmax(places == place)} of y has several labels, {list(some)!r:.80}; "
                "pass multilabel=True, or keep one"
            )
    return rows


def _distinct(values: list[Any], multilabel: bool) -> tuple[list[Any], np.ndarray]:
    """The distinct rows, with lists as tuples, and each row's place among them."""
    places: dict[Any, int] = {}
    has_keys = set(map(type, values)) <= {str, int, type(None)}
    try:
        found = [
            places.setdefault(x, len(places)) for x in (values if has_keys else map(_key, values))
        ]
    except TypeError as error:
        wanted = "a list of labels" if multilabel else "one string or number"
        raise InputTypeError(f"y must hold {wanted} for each row ({error})") from error
    return list(places), np.array(found, np.intp)


def _split_texts(texts: list[str], multilabel: bool, classes: list[Any]) -> dict[str, list[str]]:
    """The labels in ``texts``. Without ``multilabel``, only a list as Python prints it is split."""
    if multilabel:
        return split_cells(texts, classes=[name for name in classes if isinstance(name, str)])
    if joined := joined_labels(set(texts)):
        warn(f"{min(joined)!r} is read as one class; pass multilabel=True if it is several")
    # Text such as "[0, 10]" may well name a class, unless an empty list stands beside it.
    printed = texts if "[]" in texts else [text for text in texts if "'" in text or '"' in text]
    return {text: labels for text in printed if (labels := listed(text)) is not None}


def _key(value: Any) -> Hashable:
    """Lists as tuples, and NaN as ``None``, so that equal rows are one key."""
    if isinstance(value, _LISTS):
        items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        return tuple(None if isinstance(item, float) and item != item else item for item in items)
    return None if isinstance(value, float) and value != value else value
