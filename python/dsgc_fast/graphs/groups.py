"""Links between the rows that share a value, such as a thread, an author or a customer."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..validation.options import check_int

Pairs = Iterator[tuple[np.ndarray, np.ndarray]]


def link_by(
    *columns: Iterable[Hashable],
    fitted: Sequence[Iterable[Hashable]] | None = None,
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
        A value for each row: lists, arrays, or pandas or Polars columns.
    fitted
        The same columns for the documents that a model was fitted on. The result then links the
        new rows to those, and serves as ``links`` in ``predict``.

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
    """
    max_links = check_int("max_links", max_links, minimum=2)
    rng = np.random.default_rng(check_int("random_state", random_state, minimum=0))
    if not columns:
        raise TypeError("link_by needs at least one column of values")
    if fitted is not None and not (
        isinstance(fitted, list | tuple) and len(fitted) == len(columns)
    ):
        raise ValueError(
            f"fitted must be a list of {len(columns)} column(s), one for each that is given, "
            "as in link_by(new_threads, fitted=[old_threads])"
        )
    codes: list[dict[Hashable, int]] = [{} for _ in columns]
    new = _encode_all(columns, codes, "columns")
    old = new if fitted is None else _encode_all(fitted, codes, "fitted")
    shape = len(new[0]), len(old[0])
    pairs = [(np.empty(0, np.int32),) * 2]
    for groups, members, known in zip(new, old, codes, strict=True):
        listed = _Members(members, len(known), rng)
        if fitted is None:
            pairs.extend(listed.pairs_within(max_links))
        else:
            pairs.extend(listed.pairs_from(groups, max_links))
    ends = tuple(np.concatenate(side, dtype=np.int32) for side in zip(*pairs, strict=True))
    del pairs
    links = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=shape)
    return (links + links.T if fitted is None else links).astype(np.float32)


class _Members:
    """Each group's rows, side by side and in random order, so that file order plays no part."""

    def __init__(self, groups: np.ndarray, n_groups: int, rng: np.random.Generator) -> None:
        rows = rng.permutation(np.flatnonzero(groups >= 0))
        # Building CSR rows is a counting sort.
        entries = rows, (groups[rows], np.arange(len(rows)))
        listed = sparse.csr_array(entries, shape=(max(n_groups, 1), max(len(rows), 1)))
        self.rows, self.starts = listed.data.astype(np.int32), listed.indptr[:-1]
        self.sizes, self.rng = np.diff(listed.indptr), rng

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
            own = groups[seats]
            yield self.rows[seats], self._at(own, seats - self.starts[own] + distances[own])

    def pairs_from(self, groups: np.ndarray, max_links: int) -> Pairs:
        """Link each new row to the first ``max_links`` members of its group."""
        rows = np.flatnonzero(groups >= 0)
        for seat in range(min(max_links, self.sizes.max())):
            rows = rows[self.sizes[groups[rows]] > seat]
            yield rows, self._at(groups[rows], seat)

    def _at(self, groups: np.ndarray, seats: np.ndarray | int) -> np.ndarray:
        return self.rows[self.starts[groups] + seats % self.sizes[groups]]


def _encode_all(
    columns: Sequence[Any], codes: Sequence[dict[Hashable, int]], name: str
) -> list[np.ndarray]:
    encoded = [_encode(*pair, name) for pair in zip(columns, codes, strict=True)]
    if len(lengths := set(map(len, encoded))) > 1:
        raise ValueError(
            f"{name} must have one length, a value for each row; got {sorted(lengths)}"
        )
    return encoded


def _encode(column: Any, codes: dict[Hashable, int], name: str) -> np.ndarray:
    """Each row's group number, or -1 where its value is missing. New values extend ``codes``."""
    advice = f"each of {name} must hold one value for each row, such as table['thread']"
    if isinstance(column, str | bytes | dict | set) or len(getattr(column, "shape", [0])) != 1:
        raise TypeError(f"{advice}; got a {type(column).__name__}")
    try:
        values = list(column.to_pylist() if hasattr(column, "to_pylist") else column)
        numbers = (-1 if _is_missing(v) else codes.setdefault(v, len(codes)) for v in values)
        return np.fromiter(numbers, np.int64, len(values))
    except TypeError as error:
        raise TypeError(f"{advice}; {error}") from error


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    hash(value)
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True
