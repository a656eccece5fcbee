"""Links between the rows that share a value, such as a thread, an author or a customer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InputError, InputTypeError
from ..validation.documents import check_same_order
from ..validation.options import check_int
from .group_values import HashedColumn, Memberships, read_groups

Pairs = Iterator[tuple[np.ndarray, np.ndarray]]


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
    both = [columns] if fitted is None else [columns, fitted]
    for name, side in zip(("columns", "fitted"), both, strict=False):
        check_same_order(None, **{f"{name}[{at}]": column for at, column in enumerate(side)})
    read = [_read(sides, separator) for sides in zip(*both, strict=True)]
    new, old = ([sides[at] for sides, _ in read] for at in (0, -1))
    shape = _row_count(new, "columns"), _row_count(old, "fitted")
    pairs = [(np.empty(0, np.int32),) * 2]
    for groups, members, (_, n_groups) in zip(new, old, read, strict=True):
        seated = _Members(members, n_groups, rng)
        if fitted is None:
            pairs.extend(seated.pairs_within(max_links))
        else:
            pairs.extend(seated.pairs_from(groups, max_links))
    ends = tuple(np.concatenate(side, dtype=np.int32) for side in zip(*pairs, strict=True))
    del pairs
    links = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=shape)
    return (links + links.T if fitted is None else links).astype(np.float32)


def _read(sides: Sequence[Any], separator: str | None) -> tuple[list[Memberships], int]:
    if len(sides) == 2 and isinstance(sides[1], HashedColumn):
        return sides[1].read_new(sides[0], separator)
    return read_groups(sides, separator)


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
