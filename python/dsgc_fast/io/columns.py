"""Finding a table's columns by their usual names, or by the name that the user gave."""

from typing import NamedTuple

from .readers.base import Table, name_key


class Role(NamedTuple):
    """What a column is for."""

    name: str
    """Also the name that wins over the ``synonyms``."""
    synonyms: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.synonyms

    @property
    def option(self) -> str:
        return f"--{self.name}-column"


def _role(name: str, synonyms: str) -> Role:
    return Role(name, tuple(synonyms.split(", ")))


ID = _role(
    "id",
    "node, node id, nodeid, doc id, docid, document id, paper id, article id, ticket id, "
    "message id, record id, row id, uid, uuid, identifier",
)
TEXT = _role(
    "text",
    "texts, body, content, contents, message, description, abstract, document, comment, review, "
    "sentence, tweet, full text, title, subject, summary",
)
LABEL = _role("label", "labels, class, category, topic, tag")
SOURCE = _role("source", "src, from, source id, from id, node1, node 1, citing")
TARGET = _role("target", "dst, to, destination, target id, to id, node2, node 2, cited")
WEIGHT = _role("weight", "weights, w, edge weight")


def named_column(table: Table, name: str, option: str) -> int:
    """The position of the column ``name``: as written, or else in any case and spacing."""
    found = [at for at, column in enumerate(table.columns) if column == name]
    if not found and name_key(name):
        found = _positions(table, name_key(name))
    if len(found) > 1:
        raise ValueError(
            f"{table.name} has {len(found)} columns named {name!r}; rename all but one"
        )
    if found:
        return found[0]
    if table.open_ended:
        table.columns.append(name)
        return len(table.columns) - 1
    raise ValueError(f"{table.name} has no column {name!r} for {option}; {listing(table)}")


def has_column(table: Table, name: str) -> bool:
    """Whether a column has this name, in any case and spacing."""
    return name in table.columns or bool(name_key(name) and _positions(table, name_key(name)))


def find_column(table: Table, role: Role, name: str | None = None) -> int | None:
    """The column ``name``, or else the only one with a usual name for ``role``, or ``None``."""
    if name is not None:
        return named_column(table, name, role.option)
    found = _positions(table, role.name) or _positions(table, *role.synonyms)
    if len(found) > 1:
        candidates = " or ".join(repr(table.columns[at]) for at in found)
        repeat = ", which can be repeated to join several" if role is TEXT else ""
        raise ValueError(
            f"{table.name}: the {role.name} could be in {candidates}; choose with "
            f"{role.option}{repeat}; {listing(table)}"
        )
    return found[0] if found else None


def require_column(table: Table, role: Role, name: str | None = None) -> int:
    """As :func:`find_column`, for a column that must be there."""
    found = find_column(table, role, name)
    if found is None:
        raise ValueError(
            f"{table.name} has no column with a usual name for the {role.name}; {listing(table)}. "
            f"Name one with {role.option}"
            + ("; if those are no header, add one above them" if table.header_number else "")
        )
    return found


def listing(table: Table) -> str:
    """The table's columns, for a message."""
    names = [repr(name if len(name) <= 40 else f"{name[:37]}...") for name in table.columns[:30]]
    return f"its columns are {', '.join(names)}{', ...' if len(table.columns) > 30 else ''}"


def _positions(table: Table, *keys: str) -> list[int]:
    return [at for at, column in enumerate(table.columns) if name_key(column[:256]) in keys]
