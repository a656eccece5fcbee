"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from ..streams import FilePath, format_suffix, name_of
from .annotations import Exports, Record
from .base import BATCH_CHARS, BATCH_ROWS, Batch, ReadOptions, Table, as_text, encodable, in_batches

# Unlike json.loads, it adds nothing to the cost of the parser.
_decode_start = json.JSONDecoder().raw_decode


def open_json(path: FilePath, options: ReadOptions) -> Table:
    """The columns are the keys of the first few thousand records."""
    name, lines = name_of(path), options.lines(path)
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if size >= BATCH_CHARS or len(head) >= BATCH_ROWS:
            break
    start = next((line.lstrip() for line in head if line.strip()), "")
    is_array = format_suffix(path) not in (".jsonl", ".ndjson") and start.startswith("[")
    unit, exports = "record" if is_array else "line", Exports(name)
    rest: Iterable[Record] = ()
    if is_array:
        items = _decode("".join(chain(head, lines)), name, 1)
        records = (_as_record(item, name, unit, at) for at, item in enumerate(items, 1))
        first = list(exports.flatten(records))
    else:
        first = list(exports.flatten(_records(head, name, 1)))
        rest = exports.flatten(_records(lines, name, len(head) + 1))
    columns = list(dict.fromkeys(key for _, record in first for key in record))

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        keys = [columns[at] for at in positions]
        unseen = set(keys)

        def cells(record: dict[str, Any]) -> list[str]:
            if unseen:
                unseen.difference_update(record)
            return [
                value if type(value) is str and value.isascii() else encodable(as_text(value))
                for value in map(record.get, keys)
            ]

        yield from in_batches(((n, cells(r)) for n, r in chain(first, rest)), range(len(keys)))
        if unseen:
            raise ValueError(
                f"no record of {name} has the key {min(unseen)!r}; its keys are "
                + ", ".join(repr(key) for key in columns[:30] if key not in unseen)
            )
        exports.warn()

    more = not is_array and (size >= BATCH_CHARS or len(head) >= BATCH_ROWS)
    usual = {"label": min(exports.choices)} if len(exports.choices) == 1 else {}
    return Table(name=name, columns=columns, read=read, unit=unit, open_ended=more, usual=usual)


def _records(lines: Iterable[str], name: str, start: int) -> Iterator[Record]:
    for number, line in enumerate(lines, start):
        try:
            item, end = _decode_start(line)
        except (ValueError, RecursionError):
            item, end = None, 0
        if type(item) is dict and not line[end:].strip():
            yield number, item
        elif not line.isspace():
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
