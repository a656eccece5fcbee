"""JSON Lines and JSON arrays of objects, including the exports of annotation tools."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from ..._native import records as native
from ...errors import InputError
from ...io.streams import MAX_CELL_CHARS, FilePath, TooLongError, format_suffix
from ...progress import warn
from ..cells import JsonValues
from ..fields import MAX_DEPTH, MAX_STRUCT_FIELDS, FieldPath, dotted, pick, to_json
from ..strings import Strings
from .base import (
    BATCH_ROWS,
    PEEKED_COLUMNS,
    PEEKED_ROWS,
    Batch,
    Parsed,
    ReadOptions,
    Request,
    Table,
    as_list,
    as_text,
    read_records,
)
from .headers import n_expected
from .text_stream import BLOCK_BYTES, BLOCK_ROWS, Piece, TextRecords, TextStream

_ANNOTATIONS = {"annotations", "completions"}
# A record with both keys of a pair may be an annotation tool's, so it comes to ``_Exports``.
_MARKS = [*(("data", key) for key in _ANNOTATIONS), ("_input_hash", "answer")]
_N_WARNED = 10
_TOO_DEEP = "too deep, or a number is too long"
_SURROGATE = re.compile("[\ud800-\udfff]")

_encode = json.JSONEncoder(ensure_ascii=False).encode

_Field = tuple[str, FieldPath, bool]
"""A key, the path to try in a record that lacks it, and whether its values are wanted as JSON."""


def open_json(path: FilePath, options: ReadOptions) -> Table:
    """The columns are the keys of the first few thousand records."""
    text, may_be_whole = TextStream(path, options), format_suffix(path) not in (".jsonl", ".ndjson")
    name, start = text.name, _first_line(text) if may_be_whole else ""
    is_array = start.startswith("[") or start.rstrip() == "{"
    unit, exports = "record" if is_array else "line", _Exports(name)
    pieces = _array_as_lines(text) if is_array else text.pieces(native.Cutter(1))
    file = _File(text, unit, exports, set(), set())
    first = [next(pieces)]
    if is_array or (len(first[0].spans) < BATCH_ROWS and not text.fault):
        first += islice(pieces, None if is_array else 1)
    head = [_Lines.from_piece(piece, text, file=file) for piece in first]

    # All of an array is in memory, so all its keys are columns.
    paths, n_rows, faults = dict[FieldPath, None](), 0, list[str]()
    for lines in head:
        if not is_array:
            lines = lines.part(0, max(BATCH_ROWS - n_rows, 0))
        _, found, damage = lines.extract([], MAX_DEPTH if n_rows < BATCH_ROWS else 1)
        paths |= dict.fromkeys(found)
        n_rows, faults = n_rows + len(lines), [*faults, *damage.values()]
    columns = [path[0] for path in paths if len(path) == 1]
    if faults and not columns:
        raise InputError(faults[0])
    has_more = n_rows >= BATCH_ROWS or not text.is_spent
    if may_be_whole and n_rows == 1 and not (has_more or start.startswith("[")):
        _refuse_columns(json.loads(head[0].text(0)), name)
    top_level = set(columns)
    nested = {key: path for key, path in dotted(paths).items() if key not in top_level}
    file.known.update(columns)
    file.seen.update(columns, nested)
    typed: dict[int, list[Any]] = {}

    def field(key: str, is_typed: bool) -> _Field:
        return key, (key,) if key in top_level else nested.get(key, (*key.split("."),)), is_typed

    def peek() -> dict[str, list[str]]:
        keys = [*(key for key in columns if key in top_level), *nested][:PEEKED_COLUMNS]
        found = peeked.extract([field(key, True) for key in keys])[0]
        return {
            key: [value for value in JsonValues(Strings(*sources)) if type(value) is str]
            for key, (_, sources, _) in zip(keys, found, strict=True)
        }

    def cut(request: Request) -> Iterator[_Lines]:
        fields = {at: field(columns[at], at in request.typed) for at in request.positions}
        for piece in chain((first.pop(0) for _ in range(len(first))), pieces):
            lines = _Lines.from_piece(piece, text, file=file, fields=fields, late=request.late_keys)
            if exports.choices:  # Its tasks are counted here, since a thread may come too late.
                lines.extract([])
            yield lines
        late = file.seen.copy().difference(columns, nested) if not request.late_keys else ()
        missed = (key for key in late if table.keeps_all or n_expected([key], options.expected))
        for key in sorted(missed)[:_N_WARNED]:
            warn(
                f"{name}: the key {key!r} is not read, as the first {n_rows:,} lines lack it; "
                "name it as a column, or give it to the first record, even as null"
            )
        exports.warn()

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        request = Request(positions, typed.keys() & positions)
        yield from read_records(cut(request), request, typed)
        if (unseen := {columns[at] for at in positions} - file.seen) and not options.lenient:
            raise no_such_key(name, min(unseen), [*columns, *nested])

    peeked = head[0].part(0, PEEKED_ROWS)
    table = Table(
        name=name,
        columns=columns,
        read=read,
        cut=cut,
        unit=unit,
        open_ended=has_more,
        seen=file.seen,
        on_request=list(nested),
        typed=typed,
        peek=peek,
        usual={"label": min(exports.choices)} if len(exports.choices) == 1 else {},
    )
    return table


def no_such_key(name: str, key: str, keys: Sequence[str]) -> InputError:
    """The error for a column that was taken on trust, since a later record might have had it."""
    others = [repr(one) for one in dict.fromkeys(keys) if one != key]
    return InputError(
        f"no record of {name} has the key {key!r}; its keys are {', '.join(others[:30])}"
    )


@dataclass(frozen=True)
class _File:
    """What the runs of one file share."""

    text: TextStream
    unit: str
    exports: "_Exports"
    known: set[str]
    """The keys of the first records."""
    seen: set[str]

    def record(self, line: str, number: int) -> dict[str, Any]:
        """A line that Rust passed over. Python's parser says what is wrong with it, if anything."""
        name = self.text.name
        if not isinstance(item := _decode(line.rstrip(), name, number), dict):
            raise InputError(
                f"{name}, {self.unit} {number}: not a JSON object; "
                'write each row as {"column": value}'
            )
        return self.exports.flatten(item, number)


@dataclass(frozen=True, kw_only=True)
class _Lines(TextRecords):
    file: _File
    fields: dict[Any, _Field] | None = None
    late: bool = False

    def parse(self) -> Parsed:
        fields, file = self.fields or {}, self.file
        columns, paths, faults = self.extract(list(fields.values()))
        keys = [key for (key,) in paths]
        taken = file.known.union(key for key, _, _ in fields.values()) if self.late else keys
        if late := self.late and [key for key in keys if key not in taken]:
            if len(late) > MAX_STRUCT_FIELDS:
                raise InputError(
                    f"{file.text.name} has over {MAX_STRUCT_FIELDS:,} new keys from line "
                    f"{self.numbers[0]} on; name the columns to keep"
                )
            fields = fields | {key: (key, (key,), True) for key in late}
            columns = self.extract(list(fields.values()))[0]
        cells, typed = {}, {}
        for (at, (key, _, _)), (texts, sources, seen) in zip(fields.items(), columns, strict=True):
            cells[at] = Strings(*texts)
            if sources:
                typed[at] = JsonValues(Strings(*sources))
            if seen:
                keys.append(key)
        file.seen.update(keys)
        return Parsed(cells, typed, faults)

    def extract(
        self, fields: list[_Field], depth: int = 1
    ) -> tuple[list[Any], list[FieldPath], dict[int, str]]:
        """The columns of ``fields``, the keys' paths down to ``depth``, and the faults."""
        faults = self.too_long()
        columns, irregular, paths = native.parse_json(self.pieces, fields, _MARKS, depth)
        if rows := sorted({*irregular, *faults}):
            columns, paths = self._mended(rows, fields, depth, faults)
        return columns, list(map(tuple, paths)), dict(sorted(faults.items()))

    def _mended(
        self, rows: list[int], fields: list[_Field], depth: int, faults: dict[int, str]
    ) -> tuple[list[Any], list[list[str]]]:
        """Parse again, with each of ``rows`` as Python rewrites it, or else among the faults."""
        lines, with_halves = dict.fromkeys(rows, "{}"), {}
        for row in (row for row in rows if row not in faults):
            try:
                record = self.file.record(self.text(row), self.numbers[row])
            except InputError as error:
                faults[row] = str(error)
                continue
            # UTF-8 cannot hold half a surrogate pair, so in a cell it is spelt out.
            lines[row], n_halves = _SURROGATE.subn(lambda c: rf"\\u{ord(c[0]):x}", _encode(record))
            if n_halves:
                with_halves[row] = record
        new, (data, starts, ends) = Strings.from_list(lines.values()), map(np.copy, self.pieces)
        starts[rows], ends[rows] = len(data) + new.offsets[:-1], len(data) + new.offsets[1:]
        pieces = np.concatenate([data, new.data]), starts, ends
        columns, refused, paths = native.parse_json(pieces, fields, [], depth)
        for row in refused:
            faults[row] = str(_not_json(self.file.text.name, self.numbers[row], _TOO_DEEP))
        for at, (key, path, _) in enumerate(fields if with_halves else ()):
            cells, buffers, seen = columns[at]
            if buffers:  # In a kept list or object, the half stays the escape that it was.
                sources = Strings(*buffers).to_list()
                for row, record in with_halves.items():
                    if isinstance(value := record.get(key, pick(record, path)), list | dict):
                        sources[row] = to_json(value)
                columns[at] = cells, native.from_list(sources), seen
        return columns, paths

    def copy(self) -> Any:
        if self.file.unit == "line":
            return super().copy()
        return JsonValues(Strings(*native.gather(self.pieces)))


def _first_line(text: TextStream) -> str:
    """Label Studio and pandas write a whole array on one line, which can pass the limit."""
    with suppress(TooLongError):
        return next((line.lstrip() for line in text.lines(peek=True) if line.strip()), "")
    raise InputError(
        f"{text.name} is one line, over the limit of {MAX_CELL_CHARS:,} characters; break it "
        "into lines, as `python -m json.tool IN.json OUT.json` does"
    )


def _array_as_lines(text: TextStream) -> Iterator[Piece]:
    """A file that is one JSON value can only be read whole."""
    whole = _decode("".join(text.lines()), text.name, 1)
    items = whole if isinstance(whole, list) else [whole]
    lines = Strings.from_list(map(_encode, items))
    start, offsets = 0, lines.offsets
    while True:
        full = int(np.searchsorted(offsets, offsets[start] + BLOCK_BYTES))
        stop = min(full, start + BLOCK_ROWS, len(lines))
        yield Piece.from_strings(lines[start:stop], start + 1)
        if (start := stop) == len(lines):
            return


def _refuse_columns(record: dict[str, Any], name: str) -> None:
    """A whole table in one object would be read as one document."""
    if record and all(isinstance(value, list | dict) for value in record.values()):
        raise InputError(
            f"{name} is one object, whose keys such as {next(iter(record))!r} hold whole columns "
            "or tables; save an object for each row, as pandas' to_json(orient='records') does"
        )


def _decode(text: str, name: str, number: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg}: column {error.colno}"
        raise _not_json(name, number + error.lineno - 1, cause) from error
    except (ValueError, RecursionError) as error:
        raise _not_json(name, number, _TOO_DEEP) from error


def _not_json(name: str, number: int, cause: str) -> InputError:
    return InputError(
        f"{name}, line {number}: not valid JSON ({cause}); the file should hold one object a "
        "line, or be named .json and hold one array of objects"
    )


class _Exports:
    """Flattens the tasks of Label Studio and Prodigy, and leaves other records as they are."""

    def __init__(self, name: str) -> None:
        self.choices: set[str] = set()
        """The names of Label Studio's controls that hold classes."""
        self._name = name
        self._disputed: set[tuple[int, str]] = set()
        """Tasks and their controls. A task may be flattened more than once."""

    def flatten(self, record: dict[str, Any], number: int) -> dict[str, Any]:
        is_task = isinstance(record.get("data"), dict) and record.keys() & _ANNOTATIONS
        if is_task and not record.keys() & {"text", "label"}:
            try:
                return self._task(record, number)
            except (AttributeError, KeyError, TypeError) as error:
                raise InputError(
                    f"{self._name}: task {number} is not as Label Studio exports it; "
                    "export the project again, as JSON or CSV"
                ) from error
        if "_input_hash" in record and "answer" in record:
            label = record.get("accept", record.get("label"))
            return record | {"label": label if record["answer"] == "accept" else None}
        return record

    def warn(self) -> None:
        if self._disputed:
            warn(
                f"{self._name}: answers left empty, since Label Studio's annotators disagree: "
                f"{len(self._disputed):,}; mark one annotation of each task as the ground truth"
            )

    def _task(self, task: dict[str, Any], number: int) -> dict[str, Any]:
        """The task's data, and a column for each control. Drafts and predictions are left out."""
        done = task.get("annotations") or task.get("completions") or []
        done = [one for one in done if not one.get("was_cancelled")]
        answers: dict[str, set[str]] = {}
        for annotation in [one for one in done if one.get("ground_truth")] or done:
            values: dict[str, list[Any]] = {}
            for result in annotation.get("result") or ():
                if "from_name" in result:  # A relation has none.
                    values.setdefault(result["from_name"], []).append(result["value"])
            for control, value in values.items():
                if (classes := chosen_classes(value)) is not None:
                    self.choices.add(control)
                answer = as_text(value) if classes is None else as_list(sorted(classes))
                answers.setdefault(control, set()).add(answer)
        disputed = (name for name, some in answers.items() if len(some) > 1)
        self._disputed.update((number, name) for name in disputed if name in self.choices)
        agreed = {name: some.pop() if len(some) == 1 else "" for name, some in answers.items()}
        return ({"id": task["id"]} if "id" in task else {}) | task["data"] | agreed


def chosen_classes(value: Any) -> list[str] | None:
    """The classes in Label Studio's ``{"choices": [...]}`` or ``{"taxonomy": [[...]]}``.

    The result is ``None`` for anything else, such as a choice about one span of the text.
    """
    classes: list[str] = []
    for item in value if isinstance(value, list) else [value]:
        match item:
            case {"choices": [*names], **others} if not others:
                classes += map(as_text, names)
            case {"taxonomy": [*paths], **others} if not others and all(
                isinstance(path, list) for path in paths
            ):
                classes += (" > ".join(map(as_text, path)) for path in paths)
            case _:
                return None
    return classes
