"""Reading the rows of the table of documents: whole or in batches."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self, TypeAlias

from ..errors import InputError
from ..progress import Progress
from .columns import (
    ID,
    LABEL,
    TEXT,
    find_column,
    has_column,
    is_sheet_error,
    listing,
    named_column,
    require_column,
    warn_of_error,
)
from .documents import Documents, Origin
from .formats import read_batches, require_header
from .ids import Ids, bad_id
from .readers.base import Batch, ReadOptions, Table, join_typed, name_key
from .review_columns import LabelColumn, result_columns
from .sharded import ShardedTable, open_input
from .source import ALL_COLUMNS, NO_COLUMN, Source
from .texts import TextColumns, hold_texts, text_checks

Watch: TypeAlias = Callable[[int, int], None] | None
"""Hears how many rows, and characters of text, have been read so far."""

_ID_LIKE = re.compile(r"(id|\b(key|no|nr|number|index|ref|row)|#|^|unnamed 0|index level 0)$")


def find_texts(table: Table, names: Sequence[str]) -> list[int]:
    """The columns ``names``, or else the one with a usual name."""
    return [require_column(table, TEXT, name) for name in names] or [require_column(table, TEXT)]


def open_source(source: Source, expected: Sequence[str] = ()) -> Table:
    """Open NODES, and read its header, which may hold the names in ``expected``."""
    needed = source.text_column or (*expected, *TEXT.names)
    return require_header(open_input(source.nodes, node_options(source, expected), needed))


def node_options(source: Source, expected: Sequence[str] = ()) -> ReadOptions:
    """How to read NODES, whose header holds a usual name, an option's, or one of ``expected``."""
    named = [source.id_column, source.label_column, *source.text_column, *source.link_by, *expected]
    usual = *ID.names, *TEXT.names, *LABEL.names
    return replace(source.node_options, expected=(*filter(None, named), *usual))


@dataclass(frozen=True, kw_only=True)
class ColumnChoice:
    """What each column of a table is read as, by position."""

    id_at: int | None
    text: TextColumns
    labels: LabelColumn | None
    group_at: list[int]
    kept_at: list[int]
    id_like_at: list[int]
    """Columns that could be the ids, where row numbers stand in and other files name them."""
    origin: Origin

    @classmethod
    def from_header(
        cls,
        table: Table,
        source: Source,
        text_at: Sequence[int],
        labels: LabelColumn | None,
        *,
        referenced: bool = False,
    ) -> Self:
        """``referenced`` says that other files name the ids, so that a wrong guess would matter."""
        id_at = None if source.id_column == NO_COLUMN else find_column(table, ID, source.id_column)
        link_by = [name for name in source.link_by or table.link_by if name != NO_COLUMN]
        group_at = [named_column(table, name, table.names["link"]) for name in link_by]
        for role, positions in ("link", group_at), ("text", text_at):
            if labels and (both := set(labels.label_at).intersection(positions)):
                raise InputError(
                    f"{table.columns[min(both)]!r} holds the labels, so as "
                    f"{table.names[role]} it would give them away and make the estimate of "
                    f"accuracy false; name another column, or another {table.names['label']}"
                )
        kept_at = _kept_columns(table, source, text_at, id_at, labels)
        table.keeps_all = ALL_COLUMNS in source.keep_columns and not source.keep_text
        if isinstance(table, ShardedTable):
            table.text_at = text_at
        names, in_doubt = table.columns, referenced and id_at is None and source.id_column is None
        origin = Origin(
            name=table.name,
            paths=source.local_nodes,
            id_column=None if id_at is None else names[id_at],
            text_columns=tuple(names[at] for at in text_at),
            label_column=labels.name if labels else None,
            link_separator=source.link_separator,
        )
        id_like = (at for at, name in enumerate(names) if _ID_LIKE.search(name_key(name)))
        return cls(
            id_at=id_at,
            text=TextColumns(table, text_at),
            labels=labels,
            group_at=group_at,
            kept_at=kept_at,
            id_like_at=list(id_like) if in_doubt else [],
            origin=origin,
        )

    @property
    def text_at(self) -> Sequence[int]:
        return self.text.positions

    @property
    def positions(self) -> list[int]:
        """The columns that are read. There is always one, to count the rows."""
        label_at = self.labels.positions if self.labels else []
        others = *self.text_at, *label_at, *self.group_at, *self.kept_at, *self.id_like_at
        return sorted({self.id_at or 0, *others})

    def read(
        self, table: Table, progress: bool | None = False, watch: Watch = None
    ) -> tuple[Documents, list[str | None]]:
        """The documents of a table, and each one's cell of labels, unparsed."""
        with Progress(progress) as bar:
            return self._collect(table, self._batches(table), 0, bar, watch)

    def read_in_batches(self, table: Table) -> Iterator[Documents]:
        first_row = 0
        for batch in self._batches(table):
            yield self._collect(table, [batch], first_row, Progress(False))[0]
            first_row += len(batch.numbers)

    def _batches(self, table: Table) -> Iterator[Batch]:
        if table.typed is not None:
            table.typed.update({at: [] for at in self.kept_at})
        return read_batches(table, self.positions)

    def _collect(
        self,
        table: Table,
        batches: Iterable[Batch],
        first_row: int,
        bar: Progress,
        watch: Watch = None,
    ) -> tuple[Documents, list[str | None]]:
        ids, checks, positions = Ids(), array("H"), self.positions
        labels: list[str | None] = []
        groups: dict[int, list[str]] = {at: [] for at in self.group_at}
        kept: dict[int, list[str]] = {at: [] for at in self.kept_at}
        id_like: dict[int, set[str]] = {at: set() for at in self.id_like_at}
        interned: dict[str, str] = {}

        def read_texts() -> Iterator[list[str]]:
            n_characters = 0
            for batch in batches:
                cells, n_rows = dict(zip(positions, batch.columns, strict=True)), len(batch.numbers)
                texts = self.text.join(cells)
                if self.id_at is None:
                    start = first_row + len(ids)
                    named = table.last_ids() if isinstance(table, ShardedTable) else None
                    ids.table.extend(named or map(str, range(start, start + n_rows)))
                    checks.extend(text_checks(texts))
                else:
                    _add_ids(ids, cells[self.id_at], batch, table)
                labels.extend(self.labels.given(cells) if self.labels else [None] * n_rows)
                for at, values in groups.items():
                    values.extend(map(interned.setdefault, cells[at], cells[at]))
                for at, values in kept.items():
                    values.extend(cells[at])
                for at, seen in id_like.items():
                    seen.update(cells[at])
                bar("Reading documents", len(ids), 0)
                if watch is not None:
                    watch(len(ids), n_characters := n_characters + sum(map(len, texts)))
                yield texts

        is_kept = len(self.text_at) == 1 and self.text_at[0] in kept  # Then it is in memory anyway.
        texts = list(chain.from_iterable(read_texts())) if is_kept else hold_texts(read_texts())
        names = table.columns
        if distinct := [names[at] for at, seen in id_like.items() if len(seen) == len(ids) > 0]:
            raise InputError(
                f"{table.name}: the ids could be in {distinct[0]!r}, or be row numbers from 0; "
                "name a column with --id-column, or pass --id-column= for row numbers; "
                f"{listing(table)}"
            )
        cells, columns = {}, {}
        hidden = {names[at] for at in table.hidden if at == self.id_at}
        for at, values in kept.items():
            pieces = table.typed[at] if table.typed else []
            if names[at] or any(values):
                name = names[at] if names[at] and names[at] not in cells else f"column {at + 1}"
                cells[name], columns[name] = values, join_typed(pieces) if pieces else values
                if at in table.hidden:
                    hidden.add(name)
            pieces.clear()
        origin = replace(
            self.origin,
            groups={names[at]: _without_errors(table, at, values) for at, values in groups.items()},
            hidden=frozenset(hidden),
        )
        documents = Documents(
            texts=texts if self.text_at else None,
            ids=ids,
            columns=columns,
            cells=cells,
            text_checks=checks,
            origin=origin,
        )
        return documents, labels


def _without_errors(table: Table, at: int, cells: list[str]) -> list[str]:
    for cell in sorted(errors := set(filter(is_sheet_error, set(cells)))):
        warn_of_error(table.name, table.columns[at], cell)
    return ["" if cell in errors else cell for cell in cells] if errors else cells


def _kept_columns(
    table: Table,
    source: Source,
    text_at: Sequence[int],
    id_at: int | None,
    labels: LabelColumn | None,
) -> list[int]:
    if source.keep_text:  # Beside a matrix, a reviewer still needs a text, if there is one.
        names = [table.columns[at] for at in text_at]
        names = names or [name for name in TEXT.names if has_column(table, name)]
    elif ALL_COLUMNS in source.keep_columns:
        return _other_columns(table, id_at, labels)
    else:
        lists = [[x] if has_column(table, x) else x.split(",") for x in source.keep_columns]
        names = [name.strip() for some in lists for name in some if name.strip()]
    return [named_column(table, name, table.names["keep"]) for name in names]


def _other_columns(table: Table, id_at: int | None, labels: LabelColumn | None) -> list[int]:
    """All but the columns that the output writes afresh."""
    keys = list(map(name_key, table.columns))
    replaced = (
        {at for at in labels.positions if table.columns[at] == labels.name} if labels else set()
    )
    if id_at is not None and keys[id_at] == ID.name:
        replaced.add(id_at)
    replaced.update(result_columns(table.columns))
    return [at for at in range(len(keys)) if at not in replaced]


def _add_ids(known: Ids, ids: list[str], batch: Batch, table: Table) -> None:
    first = len(known)
    known.table.extend(ids)
    if (at := len(known) - first) < len(ids):
        raise bad_id(table, batch.numbers[at], ids[at])
