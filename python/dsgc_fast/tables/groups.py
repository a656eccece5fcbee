"""Links between the rows that share a value, such as a thread, an author or a customer."""

import html
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from ..errors import InputError, InputTypeError
from ..validation.cells import listed
from ..validation.documents import as_list, check_same_order
from ..validation.labels import is_gap
from ..validation.options import check_int

Pairs = Iterator[tuple[np.ndarray, np.ndarray]]

# The cells that hold several values. A tuple is one value, made of parts.
_LISTS = (list, set, np.ndarray)


class Memberships(NamedTuple):
    """Row ``rows[i]`` of a column is in group ``groups[i]``."""

    n_rows: int
    rows: np.ndarray
    groups: np.ndarray


def link_by(
    *columns: Iterable[Any],
    fitted: Sequence[Iterable[Any]] | None = None,
    separator: str | None = "auto",
    max_links: int = 20,
    random_state: int = 0,
) -> sparse.csr_array:
    """Link the rows that share a value in any of ``columns``, at a cost linear in the rows.

    A group of up to ``max_links + 1`` rows is linked completely. In a larger one, each row is
    linked to at most ``max_links`` others, drawn at random, and the group stays connected: a few
    steps of a random walk still average over all of it. ``None``, NaN and ``""`` link nothing.

    Parameters
    ----------
    *columns
        A value for each row: lists, arrays, or pandas or Polars columns. A cell that is a list
        or a set has several values, such as a paper's authors, and each links by itself.
    fitted
        The same columns for the documents that a model was fitted on, or those of a loaded model's
        ``groups_``. The result then links the new rows to those, and serves as ``links`` in
        ``predict``.
    separator
        What divides a text into several values. ``"auto"`` finds the ``;`` or ``|`` of lists such
        as ``"Ng; Li"``. Text such as ``"['Ng', 'Li']"`` is a list too. ``None`` splits no text.

    Returns
    -------
    A float32 matrix of ones: symmetric and n x n, or new x fitted.

    Examples
    --------
    >>> link_by(["a", "b", "a"]).toarray()
    array([[0., 0., 1.],
           [0., 0., 0.],
           [1., 0., 0.]], dtype=float32)
    >>> link_by(["b"], fitted=[["a", "b", "a"]]).toarray()
    array([[0., 1., 0.]], dtype=float32)
    >>> link_by(["Li; Ng", "Ng"]).nnz
    2
    """
    max_links = check_int("max_links", max_links, minimum=2)
    rng = np.random.default_rng(check_int("random_state", random_state, minimum=0))
    if not columns:
        raise InputTypeError("link_by needs at least one column of values")
    if separator is not None and not (isinstance(separator, str) and separator):
        raise InputError(f"separator must be 'auto', None or text such as ','; got {separator!r}")
    if fitted is not None and not (
        isinstance(fitted, list | tuple) and len(fitted) == len(columns)
    ):
        raise InputError(
            f"fitted must be a list of {len(columns)} column(s), one for each that is given, "
            "as in link_by(new_threads, fitted=[old_threads])"
        )
    for name, side in ("columns", columns), ("fitted", fitted or ()):
        check_same_order(None, **{f"{name}[{at}]": column for at, column in enumerate(side)})
    read = [
        _read_groups([column] if fitted is None else [column, fitted[at]], separator)
        for at, column in enumerate(columns)
    ]
    n_rows = _row_count((new for new, _, _ in read), "columns")
    shape = n_rows, _row_count((old for _, old, _ in read), "fitted")
    pairs = [(np.empty(0, np.int32),) * 2]
    for new, old, n_groups in read:
        members = _Members(old, n_groups, rng)
        if fitted is None:
            pairs.extend(members.pairs_within(max_links))
        else:
            pairs.extend(members.pairs_from(new, max_links))
    ends = tuple(np.concatenate(side, dtype=np.int32) for side in zip(*pairs, strict=True))
    del pairs
    links = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=shape)
    return (links + links.T if fitted is None else links).astype(np.float32)


class _Members:
    """Each group's rows, side by side and in random order, so that file order plays no part."""

    def __init__(self, column: Memberships, n_groups: int, rng: np.random.Generator) -> None:
        order = rng.permutation(len(column.rows))
        # Building CSR rows is a counting sort.
        entries = column.rows[order], (column.groups[order], np.arange(len(order)))
        table = sparse.csr_array(entries, shape=(max(n_groups, 1), max(len(order), 1)))
        self.rows, self.starts = table.data.astype(np.int32), table.indptr[:-1]
        self.sizes, self.rng = np.diff(table.indptr), rng

    def pairs_within(self, max_links: int) -> Pairs:
        """Seat each group in a circle, and link every row to those a few distances ahead."""
        groups = np.repeat(np.arange(len(self.sizes)), self.sizes)
        seats = np.arange(len(groups))
        large = self.sizes > max_links + 1
        n_steps = np.where(large, max_links // 2, self.sizes // 2)
        for step in range(1, n_steps.max() + 1):
            # A distance of 1 keeps a large group connected, and random ones make it mix fast.
            drawn = self.rng.integers(1, np.maximum(self.sizes, 2))
            distances = np.where(large & (step > 1), drawn, step)
            seats = seats[n_steps[groups[seats]] >= step]
            group = groups[seats]
            yield self.rows[seats], self._at(group, seats - self.starts[group] + distances[group])

    def pairs_from(self, column: Memberships, max_links: int) -> Pairs:
        """Link each new row to the first ``max_links`` members of its group."""
        _, rows, groups = column
        for seat in range(min(max_links, self.sizes.max())):
            filled = self.sizes[groups] > seat
            rows, groups = rows[filled], groups[filled]
            yield rows, self._at(groups, seat)

    def _at(self, groups: np.ndarray, seats: np.ndarray | int) -> np.ndarray:
        return self.rows[self.starts[groups] + seats % self.sizes[groups]]


def _row_count(columns: Iterable[Memberships], name: str) -> int:
    if len(lengths := {column.n_rows for column in columns}) > 1:
        raise InputError(
            f"{name} must have one length, a value for each row; got {sorted(lengths)}"
        )
    return lengths.pop()


def _read_groups(sides: list[Any], separator: str | None) -> tuple[Memberships, Memberships, int]:
    """The groups of the new rows and of the fitted ones, and their count. One side may be both."""
    if len(sides) == 2 and isinstance(hashed := sides[1], HashedColumn):
        return hashed.read_new(sides[0], separator), hashed.members, len(hashed.hashes)
    columns, distinct = zip(*map(_read_cells, sides), strict=True)
    lists = _lists_among(dict.fromkeys(chain.from_iterable(distinct)), separator)
    codes: dict[Hashable, int] = {}
    members = [_memberships(cells, lists, codes) for cells in columns]
    return members[0], members[-1], len(codes)


@dataclass(frozen=True)
class _List:
    """A cell of several values, in a form that can be a key."""

    values: tuple[Hashable, ...]


def _read_cells(column: Any) -> tuple[list[Any], Collection[Any]]:
    """The cells of ``column``, and the distinct ones."""

    def frozen(cell: Any) -> _List:
        return _List(tuple(sorted(cell, key=repr) if isinstance(cell, set) else cell))

    advice = "each column must hold one value for each row, or a list, such as table['thread']"
    if isinstance(column, str | bytes | dict | set) or len(getattr(column, "shape", [0])) != 1:
        raise InputTypeError(f"{advice}; got a {type(column).__name__}")
    try:
        cells = as_list(column)
        if any(issubclass(kind, _LISTS) for kind in set(map(type, cells))):
            cells = [frozen(cell) if isinstance(cell, _LISTS) else cell for cell in cells]
        return cells, dict.fromkeys(cells)
    except TypeError as error:
        raise InputTypeError(f"{advice}; {error}") from error


def _lists_among(cells: Collection[Any], separator: str | None) -> dict[Any, Collection[Any]]:
    """The values of each cell that is a list."""
    lists: dict[Any, Any] = {cell: cell.values for cell in cells if isinstance(cell, _List)}
    if separator is not None:
        printed = (cell for cell in cells if isinstance(cell, str) and cell.startswith("["))
        lists |= {text: values for text in printed if (values := listed(text)) is not None}
        texts = _plain_texts(cells)
        if mark := guess_separator(texts) if separator == "auto" else separator:
            lists |= {text: [part.strip() for part in text.split(mark)] for text in texts}
    return {cell: dict.fromkeys(values) for cell, values in lists.items()}


def _plain_texts(cells: Collection[Any]) -> list[str]:
    """The ``cells`` that a separator may divide: texts that are not printed lists."""
    texts = (cell for cell in cells if isinstance(cell, str))
    return [text for text in texts if not text.startswith("[") or listed(text) is None]


def guess_separator(texts: Collection[str]) -> str | None:
    """Keys such as ``shop;17`` and ``oauth|17`` are no lists, and nor is ``AT&amp;T``."""
    texts = list(map(html.unescape, texts))
    if len({text.count(";") for text in texts if text}) > 1 or any("; " in text for text in texts):
        return ";"
    parts = {part.strip() for text in texts if "|" in text for part in text.split("|")} - {""}
    return None if parts.isdisjoint(texts) else "|"


def _memberships(
    cells: list[Any], lists: dict[Any, Collection[Any]], codes: dict[Hashable, int]
) -> Memberships:
    """``codes`` numbers the groups, and gains those that are new."""
    rows, values = np.arange(len(cells)), cells
    if lists:
        several = [lists.get(cell, (cell,)) for cell in cells]
        rows, values = rows.repeat(list(map(len, several))), list(chain.from_iterable(several))
    for value in dict.fromkeys(values):
        if value.strip() if isinstance(value, str) else not is_gap(value):
            codes.setdefault(value, len(codes))
    groups = np.fromiter(map(codes.get, values, repeat(-1)), np.int64, len(values))
    return Memberships(len(cells), rows[groups >= 0], groups[groups >= 0])


@dataclass(frozen=True, eq=False)
class HashedColumn:
    """What a saved model holds of a column of ``groups``. ``link_by`` takes it in ``fitted``."""

    members: Memberships
    hashes: np.ndarray
    """For each group, 64 bits of the BLAKE2b hash of its value's text."""
    salt: bytes
    separator: str | None
    """What the cells were split at, if anything."""

    @classmethod
    def from_values(cls, column: Any, separator: str | None) -> Self:
        (cells, distinct), codes = _read_cells(column), dict[Hashable, int]()
        mark = guess_separator(_plain_texts(distinct)) if separator == "auto" else separator
        members = _memberships(cells, _lists_among(distinct, mark or separator), codes)
        # A salt that only the whole column gives keeps files repeatable, and unlike each other.
        salt = blake2b(_bytes(list(map(str, cells))), digest_size=16).digest()
        hashes, groups = np.unique(_hashes(codes, salt), return_inverse=True)
        return cls(members._replace(groups=groups[members.groups]), hashes, salt, mark)

    def __len__(self) -> int:
        return self.members.n_rows

    def __iter__(self) -> Iterator[str]:
        raise InputTypeError(
            "a saved model holds hashes of its groups' values, and not the values; "
            "give the column to link_by in fitted="
        )

    def read_new(self, column: Any, separator: str | None) -> Memberships:
        """Which of these groups the rows of a new ``column`` are in."""
        (cells, distinct), codes = _read_cells(column), dict[Hashable, int]()
        if separator == "auto":
            separator = self.separator or self._guess_separator(_plain_texts(distinct)) or separator
        lists = _lists_among(distinct, separator)
        # A cell that is a value of this column was not split there.
        lists = {cell: lists[cell] for cell in lists.keys() - self._known(_plain_texts(lists))}
        _, rows, groups = _memberships(cells, lists, codes)
        groups = self._groups(codes)[groups]
        return Memberships(len(cells), rows[groups >= 0], groups[groups >= 0])

    def _guess_separator(self, texts: list[str]) -> str | None:
        """From the new ``texts``, and those of their parts that are values of this column."""
        parts = {part.strip() for text in texts for mark in ";|" for part in text.split(mark)}
        return guess_separator([*texts, *self._known(parts)])

    def _known(self, values: Collection[str]) -> set[str]:
        groups = self._groups(values)
        return {value for value, group in zip(values, groups, strict=True) if group >= 0}

    def _groups(self, values: Iterable[Hashable]) -> np.ndarray:
        """Each value's group, or -1."""
        hashes = _hashes(values, self.salt)
        return np.where(np.isin(hashes, self.hashes), np.searchsorted(self.hashes, hashes), -1)


def _hashes(values: Iterable[Hashable], salt: bytes) -> np.ndarray:
    digests = (blake2b(_bytes(value), digest_size=8, salt=salt).digest() for value in values)
    return np.frombuffer(b"".join(digests), "<u8")


def _bytes(value: object) -> bytes:
    return str(value).encode(errors="surrogatepass")
