"""JSON Lines, and a JSON array of objects."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from ..streams import FilePath, format_suffix, iter_lines
from .base import BATCH_CHARS, BATCH_ROWS, Batch, ReadOptions, Table, as_text, encodable, in_batches

Record = tuple[int, dict[str, Any]]


def open_json(path: FilePath, options: ReadOptions) -> Table:
    """The columns are the keys of the first few thousand records."""
    name = os.fspath(path)
    lines = iter_lines(path, options.encoding)
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if size >= BATCH_CHARS or len(head) >= BATCH_ROWS:
            break
    start = next((line.lstrip() for line in head if line.strip()), "")
    is_array = format_suffix(path) == ".json" and start.startswith("[")
    unit = "record" if is_array else "line"
    rest: Iterable[Record] = ()
    if is_array:
        items = _decode("".join(chain(head, lines)), name, 1)
        first = [_as_record(item, name, unit, at) for at, item in enumerate(items, 1)]
    else:
        first, rest = list(_records(head, name, 1)), _records(lines, name, len(head) + 1)
    columns = list(dict.fromkeys(key for _, record in first for key in record))

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        keys = [columns[at] for at in positions]
        unseen = set(keys)

        def cells(record: dict[str, Any]) -> list[str]:
            if unseen:
                unseen.difference_update(record)
            return [encodable(as_text(record.get(key))) for key in keys]

        yield from in_batches(((n, cells(r)) for n, r in chain(first, rest)), range(len(keys)))
        if unseen:
            raise ValueError(
                f"no record of {name} has the key {min(unseen)!r}; its keys are "
                + ", ".join(repr(key) for key in columns[:30] if key not in unseen)
            )

    more = not is_array and (size >= BATCH_CHARS or len(head) >= BATCH_ROWS)
    return Table(name=name, columns=columns, read=read, unit=unit, open_ended=more)


def _records(lines: Iterable[str], name: str, start: int) -> Iterator[Record]:
    for number, line in enumerate(lines, start):
        if not line.isspace():
            yield _as_record(_decode(line.rstrip(), name, number), name, "line", number)


def _decode(text: str, name: str, number: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError):
            number, cause = number + error.lineno - 1, f"{error.msg}: column {error.colno}"
        else:
            cause = "too deep, or a number is too long"
        raise ValueError(
            f"{name}, line {number}: not valid JSON ({cause}); the file should hold one object a "
            "line, or be named .json and hold one array of objects"
        ) from error


def _as_record(item: Any, name: str, unit: str, number: int) -> Record:
    if not isinstance(item, dict):
        raise ValueError(
            f'{name}, {unit} {number}: not a JSON object; write each row as {{"column": value}}'
        )
    return number, item
