"""Finding a table's columns by their usual names, or by the name that the user gave."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import InputError
from ..progress import warn
from .readers.base import Batch, Table, as_list, name_key

Join = Callable[[Iterable[str]], str]

# In any language: #REF!, #¡VALOR!, #DIV/0!, #NAME?, and the spellings of #N/A. Then LibreOffice's.
_ERROR = re.compile(r"#[¡¿]?[^\W\d_]{3,}(?:/0)?[!?]|#(?:N/[ABD]|NV|Н/Д|GETTING_DATA)|Err:5\d\d")


class Role(NamedTuple):
    """What a column is for."""

    name: str
    """Also the name that wins over the ``synonyms``."""
    synonyms: tuple[str, ...]
    join: Join | None
    """Makes one cell of those of several columns that share a name, as in Jira's exports."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.synonyms


def _role(name: str, synonyms: str, join: Join | None = None) -> Role:
    return Role(name, tuple(synonyms.split(", ")), join)


ID = _role(
    "id",
    "node, node id, nodeid, doc id, docid, document id, paper id, article id, ticket id, "
    "message id, record id, row id, uid, uuid, identifier",
)
TEXT = _role(
    "text",
    "texts, body, content, contents, message, description, abstract, document, comment, review, "
    "sentence, tweet, full text, title, subject, summary",
    "\n".join,
)
LABEL = _role("label", "labels, class, category, topic, tag", as_list)
SOURCE = _role("source", "src, from, source id, from id, node1, node 1, citing")
TARGET = _role("target", "dst, to, destination, target id, to id, node2, node 2, cited")
WEIGHT = _role("weight", "weights, w, edge weight")


def named_column(table: Table, name: str, option: str, join: Join | None = as_list) -> int:
    """The position of the column ``name``: as written, or else in any case and spacing."""
    found = [at for at, column in enumerate(table.columns) if column == name]
    if not found and name_key(name) and name not in table.on_request:
        found = _positions(table, name_key(name))
    if len(found) > 1:
        if not (join and name and len({table.columns[at] for at in found}) == 1):
            raise InputError(
                f"{table.name} has {len(found)} columns named {name!r}; rename all but one"
            )
        _join(table, found, join)
    if found:
        return found[0]
    if (requested := _on_request(table, name)) or table.open_ended:
        table.columns.append(requested or name)
        if not requested:
            table.assumed.add(name)
        return len(table.columns) - 1
    raise InputError(f"{table.name} has no column {name!r} for {option}; {listing(table)}")


def has_column(table: Table, name: str) -> bool:
    """Whether a column has this name, in any case and spacing."""
    if name in table.columns or _on_request(table, name):
        return True
    return bool(name_key(name) and _positions(table, name_key(name)))


def find_column(table: Table, role: Role, name: str | None = None) -> int | None:
    """The column ``name``, or else the only one with a usual name for ``role``, or ``None``."""
    option = table.names.get(role.name)
    if name is None:
        found = _usual_positions(table, role)
        if not (names := list(dict.fromkeys(table.columns[at] for at in found))):
            return None
        if len(names) > 1:
            advice = f"choose with {option}" if option else "rename one"
            if role is TEXT and option not in (None, "text_column"):  # Which takes one column.
                advice += ", which can be repeated to join several"
            raise InputError(
                f"{table.name}: the {role.name} could be in {' or '.join(map(repr, names))}; "
                f"{advice}; {listing(table)}"
            )
        name = names[0]
    return named_column(table, name, option or f"the {role.name}", role.join)


def require_column(table: Table, role: Role, name: str | None = None) -> int:
    """As :func:`find_column`, for a column that must be there."""
    found = find_column(table, role, name)
    if found is None:
        option = table.names.get(role.name)
        raise InputError(
            f"{table.name} has no column with a usual name for the {role.name}; {listing(table)}. "
            + (f"Name one with {option}" if option else f"Call one {role.name!r}")
            + ("; if those are no header, add one above them" if table.header_number else "")
        )
    return found


def listing(table: Table, without: Container[str] = ()) -> str:
    """The table's columns, for a message."""
    distinct = [x for x in dict.fromkeys([*table.columns, *table.on_request]) if x not in without]
    names = [repr(name if len(name) <= 40 else f"{name[:37]}...") for name in distinct[:30]]
    return f"its columns are {', '.join(names)}{', ...' if len(distinct) > 30 else ''}"


def _usual_positions(table: Table, role: Role) -> list[int]:
    """Outputs quote the text, so a hidden column is the text only if the user names it."""
    found = _positions(table, role.name)
    if not found and role.name in table.usual:
        found = [table.columns.index(table.usual[role.name])]
    synonyms = _positions(table, *role.synonyms)
    found = found or synonyms
    if (shown := [at for at in found if at not in table.hidden]) or role is not TEXT:
        return shown or found
    shown = [at for at in synonyms if at not in table.hidden]
    if found and not shown:
        raise InputError(
            f"{table.name} hides the column {table.columns[found[0]]!r}, so it is not taken as "
            f"the text; unhide it, or name a column with {table.names.get(role.name)}; "
            f"{listing(table)}"
        )
    return shown


def _on_request(table: Table, name: str) -> str | None:
    """The nested field or header ``name``: as written, or else in any case."""
    if name in table.on_request:
        return name
    return next((one for one in table.on_request if one.casefold() == name.casefold()), None)


def _positions(table: Table, *keys: str) -> list[int]:
    return [at for at, column in enumerate(table.columns) if name_key(column[:256]) in keys]


def _join(table: Table, repeats: list[int], join: Join) -> None:
    """Move the cells of ``repeats`` into the first, and leave the others nameless and empty."""
    read_apart = table.read

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        needed = sorted({*positions, *repeats})
        for numbers, columns in read_apart(needed):
            cells = dict(zip(needed, columns, strict=True))
            rows = zip(*map(cells.__getitem__, repeats), strict=True)
            joined = [join(filter(None, row)) for row in rows]
            cells |= {at: [""] * len(joined) for at in repeats} | {repeats[0]: joined}
            yield Batch(numbers, [cells[at] for at in positions])

    table.read, table.joins[repeats[0]] = read, (repeats, join)
    if table.hidden.intersection(repeats):
        table.hidden.add(repeats[0])
    for at in repeats[1:]:
        table.columns[at] = ""


def is_sheet_error(cell: str) -> bool:
    """Whether a cell is an error of a formula, which a CSV export holds as text."""
    return _ERROR.fullmatch(cell) is not None and (cell.isupper() or cell[0] != "#")


def warn_of_error(table: str, column: str, cell: str) -> None:
    """Say that such a cell is read as empty."""
    warn(
        f"{table}: {cell} in the column {column!r} is a spreadsheet's error, and is read as "
        "empty; mend the formula, and export the table again"
    )
