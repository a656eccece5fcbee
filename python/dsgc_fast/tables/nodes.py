"""Reading the table of documents."""

import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from ..errors import InputError
from ..io.streams import FilePath
from ..progress import Progress
from ..validation.cells import listed
from .columns import (
    ID,
    LABEL,
    TEXT,
    find_column,
    is_sheet_error,
    listing,
    named_column,
    require_column,
    warn_of_error,
)
from .formats import open_table, read_batches, require_header
from .ids import RowOf
from .readers.base import Batch, ReadOptions, Table, join_typed, name_key
from .review_columns import LabelColumn, result_columns
from .texts import text_checks

ROW_NUMBERS = ""
"""As the id column, it asks for row numbers even where a column has a usual name."""

Keeper = Callable[[Iterable[list[str]]], Sequence[Any]]
"""Takes the batches of texts as they are read, and gives what stands for them."""

_ID_LIKE = re.compile(r"(id|\b(key|no|nr|number|index|ref|row)|#|^|unnamed 0|index level 0)$")


@dataclass(kw_only=True)
class Nodes:
    """Documents in the order of their file. Each text is held once."""

    name: str
    row_of: RowOf = field(default_factory=RowOf)
    texts: Sequence[Any] = ()
    checks: "array[int]" = field(default_factory=lambda: array("H"))
    """The texts' checksums, where the ids are row numbers."""
    labels: list[str | None] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    """The columns whose shared values link rows."""
    kept: dict[str, list[str]] = field(default_factory=dict)
    """The columns to copy to the output."""
    typed: dict[str, Any] = field(default_factory=dict)
    """From JSON and Parquet, the kept columns' own values: a list, or an Arrow ``ChunkedArray``."""
    hidden: set[str] = field(default_factory=set)
    """Those of the kept columns and the id column that a workbook hides."""
    id_column: str | None = None
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    n_predicted: int = 0
    """Rows whose label was an earlier prediction, and so was not taken as given."""

    def __len__(self) -> int:
        return len(self.row_of)

    @property
    def ids(self) -> list[str]:
        return list(self.row_of)


def open_nodes(path: FilePath, options: ReadOptions, named: Collection[str] = ()) -> Table:
    """Open a table whose header holds a usual name or one of ``named``."""
    expected = [*named, *ID.names, *TEXT.names, *LABEL.names]
    return require_header(open_table(path, replace(options, expected=expected)))


def find_texts(table: Table, names: Sequence[str]) -> list[int]:
    """The columns ``names``, or else the one with a usual name."""
    return [require_column(table, TEXT, name) for name in names] or [require_column(table, TEXT)]


def read_nodes(
    table: Table,
    *,
    id_column: str | None = None,
    referenced: bool = False,
    text_at: Sequence[int],
    labels: LabelColumn | None = None,
    link_by: Sequence[str] = (),
    keep: Sequence[str] | None = (),
    keeper: Keeper | None = None,
    progress: bool | None = None,
) -> Nodes:
    """Stream ``table``. Several text columns are joined; ``keep=None`` keeps all other columns.

    ``referenced`` says that other files name the ids, so that a wrong guess at them would matter.
    """
    id_at = None if id_column == ROW_NUMBERS else find_column(table, ID, id_column)
    in_doubt = referenced and id_at is None and id_column is None
    rivals: dict[int, set[str]] = {
        at: set()
        for at, column in enumerate(table.columns)
        if in_doubt and _ID_LIKE.search(name_key(column))
    }
    group_at = [named_column(table, name, "--link-by") for name in link_by]
    if keep is None:
        kept_at = _other_columns(table, id_at, labels)
    else:
        kept_at = [named_column(table, name, "--keep-columns") for name in keep]
    label_at = labels.positions if labels else []
    # One column is always read, to count the rows.
    positions = sorted({*text_at, *label_at, *group_at, *kept_at, *rivals} | {id_at or 0})
    names = table.columns
    nodes = Nodes(
        name=table.name,
        id_column=None if id_at is None else names[id_at],
        text_columns=tuple(names[at] for at in text_at),
        label_column=labels.name if labels else None,
        hidden={names[at] for at in table.hidden if at == id_at},
    )
    groups: dict[int, list[str]] = {at: [] for at in group_at}
    kept: dict[int, list[str]] = {at: [] for at in kept_at}
    shared: dict[str, str] = {}
    text = TextColumns(table, text_at)
    if table.typed is not None:
        table.typed.update({at: [] for at in kept_at})

    def texts(bar: Progress) -> Iterator[list[str]]:
        for batch in read_batches(table, positions):
            cells = dict(zip(positions, batch.columns, strict=True))
            _add_ids(nodes.row_of, None if id_at is None else cells[id_at], batch, table)
            nodes.labels.extend(labels.given(cells) if labels else [None] * len(batch.numbers))
            for at, values in groups.items():
                values.extend(map(shared.setdefault, cells[at], cells[at]))
            for at, values in kept.items():
                values.extend(cells[at])
            for at, seen in rivals.items():
                seen.update(cells[at])
            bar("Reading documents", len(nodes), 0)
            joined = text.join(cells)
            if id_at is None:
                nodes.checks.extend(text_checks(joined))
            yield joined

    with Progress(progress) as bar:
        nodes.texts = keeper(texts(bar)) if keeper else list(chain.from_iterable(texts(bar)))
    if not nodes:
        raise InputError(f"{table.name} has a header but no rows; it needs a row for each document")
    if distinct := [names[at] for at, seen in rivals.items() if len(seen) == len(nodes)]:
        raise InputError(
            f"{table.name}: the ids could be in {distinct[0]!r}, or be row numbers from 0; name a "
            f"column with --id-column, or pass --id-column= for row numbers; {listing(table)}"
        )
    for at, values in groups.items():
        for cell in sorted(errors := set(filter(is_sheet_error, set(values)))):
            warn_of_error(table.name, names[at], cell)
        nodes.groups[names[at]] = ["" if v in errors else v for v in values] if errors else values
    for at, values in kept.items():
        name = names[at] if names[at] and names[at] not in nodes.kept else f"column {at + 1}"
        if names[at] or any(values):
            nodes.kept[name] = values
            if table.typed and (pieces := table.typed.pop(at)):
                nodes.typed[name] = join_typed(pieces)
            if at in table.hidden:
                nodes.hidden.add(name)
    nodes.n_predicted = labels.n_predicted if labels else 0
    return nodes


class TextColumns:
    """The columns at ``positions``, which together hold each row's text."""

    def __init__(self, table: Table, positions: Sequence[int]) -> None:
        self.positions = positions
        self._nested = {at for at in positions if table.columns[at] in table.on_request}

    def join(self, cells: Mapping[int, list[str]]) -> list[str]:
        """The texts of one batch, whose columns are keyed by position."""
        parts = [
            list(map(_as_lines, cells[at])) if at in self._nested else cells[at]
            for at in self.positions
        ]
        return parts[0] if len(parts) == 1 else list(map("\n".join, zip(*parts, strict=True)))


def _as_lines(cell: str) -> str:
    """The texts that a field has in each of a list of objects, such as a chat's turns."""
    return cell if (texts := listed(cell)) is None else "\n".join(texts)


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


def _add_ids(row_of: RowOf, ids: list[str] | None, batch: Batch, table: Table) -> None:
    first = len(row_of)
    row_of.ids.extend(ids or map(str, range(first, first + len(batch.numbers))))
    if ids and (at := len(row_of) - first) < len(ids):
        fault = f"the id {ids[at]!r} is on an earlier row too" if ids[at] else "the id is empty"
        if ids[at] and {"annotation_id", "annotator"} <= set(table.columns):
            raise InputError(
                f"{table.place(batch.numbers[at])}: {fault}, as Label Studio writes a row for each "
                "annotation; export the project as JSON, which has a record for each task"
            )
        raise InputError(
            f"{table.place(batch.numbers[at])}: {fault}; give each row an id of its own, name "
            "another column with --id-column, or pass --id-column= for row numbers"
        )
