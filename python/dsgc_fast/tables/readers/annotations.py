"""The records of annotation tools, as flat rows whose labels are what the annotators chose."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from ...errors import InputError
from .base import as_list, as_text

Record = tuple[int, dict[str, Any]]
"""A record's line or number in its file, and its fields."""

_ANNOTATIONS = {"annotations", "completions"}
# Spans and choices as Python prints them.
_PRINTED = re.compile(r"\[[\[(]\d+, ?\d+,|\[\{'|\{'choices'")


class Exports:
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
            warnings.warn(
                f"{self._name}: answers left empty, since Label Studio's annotators disagree: "
                f"{self._disputed:,}; mark one annotation of each task as the ground truth",
                stacklevel=2,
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


def label_cell(cell: str) -> str | None:
    """A cell with Label Studio's choices as a plain list; ``None`` if it holds other structure."""
    if not cell.startswith(("[", "{")):
        return cell
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return None if _PRINTED.match(cell) else cell
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return cell
    if isinstance(value, dict) and value and all(item in (0, 1) for item in value.values()):
        return as_list(name for name, chosen in value.items() if chosen)  # As spaCy's "cats".
    return None if (classes := chosen_classes(value or [])) is None else as_list(classes)
