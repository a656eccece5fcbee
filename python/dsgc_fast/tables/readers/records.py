"""JSON Lines and JSON arrays of objects, including the exports of annotation tools."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ...errors import InputError
from ...io.streams import MAX_CELL_CHARS, FilePath, TooLongError, format_suffix, name_of
from ...progress import warn
from ..fields import dotted, paths_in, pick
from .base import (
    BATCH_CHARS,
    BATCH_ROWS,
    PEEKED_COLUMNS,
    PEEKED_ROWS,
    Batch,
    ReadOptions,
    Table,
    as_list,
    as_text,
    encodable,
    in_batches,
)
from .headers import n_expected

# Unlike json.loads, it adds nothing to the cost of the parser.
_decode_start = json.JSONDecoder().raw_decode

Record = tuple[int, dict[str, Any]]
"""A record's line or number in its file, and its fields."""

_ANNOTATIONS = {"annotations", "completions"}


def open_json(path: FilePath, options: ReadOptions) -> Table:
    """The columns are the keys of the first few thousand records."""
    name, lines = name_of(path), options.lines(path)
    if may_be_whole := format_suffix(path) not in (".jsonl", ".ndjson"):
        lines = _with_advice_for_one_line(lines, name)
    head, size, has_more = [], 0, False
    for line in lines:
        head.append(line)
        size += len(line)
        if has_more := size >= BATCH_CHARS or len(head) >= BATCH_ROWS:
            break
    start = next((line.lstrip() for line in head if line.strip()), "")
    is_array = may_be_whole and (start.startswith("[") or start.rstrip() == "{")
    unit, exports = "record" if is_array else "line", _Exports(name)
    rest: Iterable[Record] = ()
    if is_array:
        whole = _decode("".join(chain(head, lines)), name, 1)
        items = whole if isinstance(whole, list) else [whole]
        records = (_as_record(item, name, unit, at) for at, item in enumerate(items, 1))
        first = list(exports.flatten(records))
    else:
        first = list(exports.flatten(_records(head, name, 1)))
        rest = exports.flatten(_records(lines, name, len(head) + 1))
    columns = list(dict.fromkeys(key for _, record in first for key in record))
    if may_be_whole and len(first) == 1 and not start.startswith("["):
        _refuse_columns(first[0][1], name)

    top_level, nested = set(columns), dotted(paths_in(record for _, record in first[:BATCH_ROWS]))
    nested = {key: path for key, path in nested.items() if key not in top_level}
    typed: dict[int, list[Any]] = {}
    seen: set[str] = set()

    def peek() -> dict[str, list[str]]:
        paths = {key: (key,) for key in columns if key in top_level} | nested
        rows = [record for _, record in first[:PEEKED_ROWS]]
        return {
            key: [value for row in rows if type(value := pick(row, path)) is str]
            for key, path in islice(paths.items(), PEEKED_COLUMNS)
        }

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        keys = [columns[at] for at in positions]
        paths = {
            k: nested.get(k, (*k.split("."),)) for k in keys if "." in k and k not in top_level
        }
        unseen, known = set(keys) - nested.keys(), set(columns)
        kept: dict[int, list[Any]] = {i: [] for i, at in enumerate(positions) if at in typed}

        def cells(record: dict[str, Any]) -> list[str]:
            if paths:
                found = {key: pick(record, path) for key, path in paths.items()}
                record = {key: one for key, one in found.items() if one is not None} | record
            if unseen:
                unseen.difference_update(record)
            known.update(record)
            row = [
                value if type(value) is str and value.isascii() else encodable(as_text(value))
                for value in map(record.get, keys)
            ]
            if kept:
                for i, values in kept.items():  # A text is held once, as its cell.
                    values.append(row[i] if type(one := record.get(keys[i])) is str else one)
            return row

        for batch in in_batches(((n, cells(r)) for n, r in chain(first, rest)), range(len(keys))):
            for i in kept:
                typed[positions[i]].append(kept[i])
                kept[i] = []
            yield batch
        seen.update(set(keys) - unseen)
        if unseen and not options.lenient:
            raise InputError(
                f"no record of {name} has the key {min(unseen)!r}; its keys are "
                + ", ".join(repr(key) for key in [*columns, *nested][:30] if key not in unseen)
            )
        late = (key for key in known.difference(columns) if n_expected([key], options.expected))
        for key in sorted(late):
            warn(
                f"{name}: the key {key!r} is not read, as the first {len(head):,} lines lack it; "
                "name it as a column, or give it to the first record, even as null"
            )
        exports.warn()

    usual = {"label": min(exports.choices)} if len(exports.choices) == 1 else {}
    return Table(
        name=name,
        columns=columns,
        read=read,
        unit=unit,
        open_ended=len(first) > BATCH_ROWS if is_array else has_more,
        on_request=list(nested),
        typed=typed,
        seen=seen,
        peek=peek,
        usual=usual,
    )


def _with_advice_for_one_line(lines: Iterator[str], name: str) -> Iterator[str]:
    """Label Studio and pandas write a whole array on one line, which can pass the limit."""
    try:
        yield from islice(lines, 1)
    except TooLongError:
        raise InputError(
            f"{name} is one line, over the limit of {MAX_CELL_CHARS:,} characters; break it "
            "into lines, as `python -m json.tool IN.json OUT.json` does"
        ) from None
    yield from lines


def _refuse_columns(record: dict[str, Any], name: str) -> None:
    """A whole table in one object would be read as one document."""
    if record and all(isinstance(value, list | dict) for value in record.values()):
        raise InputError(
            f"{name} is one object, whose keys such as {next(iter(record))!r} hold whole columns "
            "or tables; save an object for each row, as pandas' to_json(orient='records') does"
        )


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
        raise InputError(
            f"{name}, line {number}: not valid JSON ({cause}); the file should hold one object a "
            "line, or be named .json and hold one array of objects"
        ) from error


def _as_record(item: Any, name: str, unit: str, number: int) -> Record:
    if not isinstance(item, dict):
        raise InputError(
            f'{name}, {unit} {number}: not a JSON object; write each row as {{"column": value}}'
        )
    return number, item


class _Exports:
    """Flattens the tasks of Label Studio and Prodigy, and leaves other records as they are."""

    def __init__(self, name: str) -> None:
        self.choices: set[str] = set()
        """The names of Label Studio's controls that hold classes."""
        self._name, self._disputed = name, 0

    def flatten(self, records: Iterable[Record]) -> Iterator[Record]:
        for number, record in records:
            is_task = isinstance(record.get("data"), dict) and record.keys() & _ANNOTATIONS
            if is_task and not record.keys() & {"text", "label"}:
                try:
                    record = self._task(record)
                except (AttributeError, KeyError, TypeError) as error:
                    raise InputError(
                        f"{self._name}: task {number} is not as Label Studio exports it; "
                        "export the project again, as JSON or CSV"
                    ) from error
            elif "_input_hash" in record and "answer" in record:
                label = record.get("accept", record.get("label"))
                record = record | {"label": label if record["answer"] == "accept" else None}
            yield number, record

    def warn(self) -> None:
        if self._disputed:
            warn(
                f"{self._name}: answers left empty, since Label Studio's annotators disagree: "
                f"{self._disputed:,}; mark one annotation of each task as the ground truth"
            )

    def _task(self, task: dict[str, Any]) -> dict[str, Any]:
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
        self._disputed += sum(len(answers[name]) > 1 for name in self.choices & answers.keys())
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
