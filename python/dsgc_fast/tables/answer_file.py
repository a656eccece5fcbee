"""The answers file: what a person or a teacher said of each document, in the order that it came.

It is JSON Lines, and only grows. After ``HEADER``, each line is one of::

    {"step": 7, "answers": [{"id": "a", "check": 5, "labels": ["x"], "source": "given", ...}]}
    {"undo": 7}
    {"class": "x", "descriptions": []}

A step is one line, so a writer that is killed leaves either all of it or a broken last line.
"""

import codecs
import json
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from ..errors import InputError
from ..io.streams import FilePath
from ..progress import count, warn
from .documents import Documents, Label
from .ids import Ids
from .readers.base import as_text
from .review_columns import GIVEN, TEACHER
from .texts import text_checks

_START = b'{"dsgc-fast answers":'
HEADER = _START + b" 1}\n"


class Question(NamedTuple):
    row: int
    random: bool = False
    """Whether the row was drawn at random, so that its answer tests the model."""
    guess: tuple[Label, ...] = ()
    """What the model gave the row when it asked; empty if there was no model yet."""
    held_out: bool = False
    """Whether it was asked once a model was fixed for an audit, which must not learn the answer."""

    @property
    def picked(self) -> bool:
        """Whether a model picked the row for being doubtful."""
        return bool(self.guess) and not self.random


class Answer(NamedTuple):
    question: Question
    labels: tuple[Label, ...]
    """Empty if a person skipped the row, or a teacher had no answer. It is not asked again."""
    source: str = GIVEN


class _Stored(NamedTuple):
    id: str
    check: int | None
    answer: Answer
    """With no row yet."""


def keep_latest(found: dict[int, Answer], answers: Iterable[Answer]) -> None:
    """Put ``answers`` last in ``found``, by row. A person's label outranks a teacher's, and a
    label of either outranks the other's silence. A teacher's silence was paid for, and so
    outranks a skip."""
    for answer in answers:
        old = found.get(row := answer.question.row)
        if old is None or old.source == answer.source or _rank(answer) >= _rank(old):
            found.pop(row, None)
            found[row] = answer


def _rank(answer: Answer) -> tuple[bool, bool]:
    return bool(answer.labels), answer.source == (GIVEN if answer.labels else TEACHER)


@dataclass
class AnswerFile:
    """What a file holds, without the steps that were undone."""

    name: str
    steps: dict[int, list[_Stored]] = field(default_factory=dict)
    classes: dict[Label, list[str]] = field(default_factory=dict)
    last_step: int = 0
    n_bytes: int = 0
    """The length without any broken last line."""

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Self:
        found = cls(name)
        if HEADER.startswith(data) and data != HEADER:
            return found
        header, *lines = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
        if not header.startswith(_START):
            raise InputError(f"{name} exists, and is not a file of answers; name another file")
        if header.rstrip() != HEADER.rstrip():
            raise InputError(
                f"{name} has a first line that this version does not know; upgrade dsgc-fast, or "
                f"if it was edited, make it {HEADER.decode().strip()}"
            )
        found.n_bytes = len(data)
        for number, line in enumerate(lines, 2):
            try:
                if line.strip():
                    found._take(json.loads(line.decode()))
            except (ValueError, RecursionError) as error:
                if number <= len(lines):
                    raise InputError(
                        f"{name}, line {number} is damaged ({error!s:.80}); correct that line, or "
                        "delete it"
                    ) from error
                found.n_bytes -= len(line)
        return found

    def _take(self, record: Any) -> None:
        match record:
            case {"step": int(step), "answers": [_, *_] as answers} if step > self.last_step:
                self.steps[step], self.last_step = list(map(_read_answer, answers)), step
            case {"undo": int(step)}:
                self.steps.pop(step, None)
                self.last_step = max(self.last_step, step)
            case {"class": name, "descriptions": list(texts)} if _are_labels([name]):
                self.classes[name] = list(map(as_text, texts))
            case _:
                raise ValueError("it is no next step, undo or class")

    @property
    def ids(self) -> set[str]:
        """Of the documents that have an answer."""
        return {one.id for step in self.steps.values() for one in step}

    @property
    def n_calls(self) -> int:
        """The answers of a teacher."""
        return sum(one.answer.source == TEACHER for step in self.steps.values() for one in step)

    @property
    def labels(self) -> set[str]:
        """Those that any answer has."""
        stored = (one for step in self.steps.values() for one in step)
        return {as_text(label) for one in stored for label in one.answer.labels}

    def added_to(self, classes: Collection[str]) -> dict[str, list[str]]:
        """The classes that were added while labelling, and used, besides ``classes``."""
        wanted = self.labels.difference(classes)
        return {as_text(x): about for x, about in self.classes.items() if as_text(x) in wanted}

    def steps_for(self, documents: Documents, *, partial: bool = False) -> dict[int, list[Answer]]:
        """The steps, with the rows of ``documents``, and with labels as their classes are typed.

        Row numbers shift when a table is sorted or cut, so as ids they must all name the texts that
        were answered. Among real ids a few texts may be edited or gone, but not most of them.
        ``partial`` documents are only some of a table's, so an id that they lack says nothing.
        """
        stored = {(one.id, one.check) for step in self.steps.values() for one in step}
        keys = sorted({key for key, _ in stored})
        rows = {key: row for key, row in zip(keys, _rows(documents, keys), strict=True) if row >= 0}
        checks = dict(zip(rows, _checks(documents, list(rows.values())), strict=True))
        gone = set() if partial else set(keys) - rows.keys()
        changed = {key for key, check in stored if len({check, checks.get(key)} - {None}) == 2}
        self._refuse_other_table(documents, gone, changed, len(rows) + len(gone))
        typed = {as_text(name): name for name in (*self.classes, *_classes_of(documents))}

        def placed(key: str, answer: Answer) -> Answer:
            question, found = answer.question, (answer.question.guess, answer.labels)
            guess, labels = (tuple(typed.get(as_text(x), x) for x in xs) for xs in found)
            return Answer(question._replace(row=rows[key], guess=guess), labels, answer.source)

        steps = {
            number: [placed(one.id, one.answer) for one in step if one.id in rows]
            for number, step in self.steps.items()
        }
        return {number: step for number, step in steps.items() if step}

    def latest(self, documents: Documents, *, partial: bool = False) -> dict[int, Answer]:
        """The answer that stands for each row."""
        found: dict[int, Answer] = {}
        for step in self.steps_for(documents, partial=partial).values():
            keep_latest(found, step)
        return found

    def _refuse_other_table(
        self, documents: Documents, gone: set[str], changed: set[str], n_answered: int
    ) -> None:
        origin, wrong = documents.origin, gone | changed
        if wrong and (origin.id_column is None or 2 * len(wrong) > n_answered):
            key = min(wrong)
            fault = f"has no document {key!r}" if key in gone else f"has another text as {key!r}"
            moved = " The ids are row numbers, so rows must not move." * (origin.id_column is None)
            raise InputError(
                f"{self.name} holds the answers for another table: {origin.name} {fault}.{moved} "
                "Give that table, with the same columns of ids and text, or name another file"
            )
        if gone:
            warn(
                f"{origin.name} no longer has {count(len(gone), 'document')} that {self.name} "
                f"answers, such as {min(gone)!r}"
            )


def refuse_several(answers: Iterable[Answer], name: str) -> None:
    """For documents that may have only one label each."""
    if any(len(set(answer.labels)) > 1 for answer in answers):
        raise InputError(
            f"{name} gives some documents several labels; add --multi-label, or multilabel=True"
        )


def open_answer_file(path: FilePath) -> AnswerFile | None:
    """``None`` if ``path`` is anything else."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as stream:
        if not (start := stream.read(len(HEADER) + 3)).lstrip(codecs.BOM_UTF8).startswith(_START):
            return None
        return AnswerFile.from_bytes(start + stream.read(), os.fsdecode(path))


def step_line(number: int, answers: Sequence[Answer], documents: Documents) -> bytes:
    rows = [int(answer.question.row) for answer in answers]
    ids = rows if documents.ids is None else [documents.ids[row] for row in rows]
    records = [
        {"id": as_text(key), "check": check, "labels": labels, "source": source}
        | {"random": bool(question.random), "guess": question.guess}
        | ({"held_out": True} if question.held_out else {})
        for key, check, (question, labels, source) in zip(
            ids, _checks(documents, rows), answers, strict=True
        )
    ]
    return _line({"step": number, "answers": records})


def undo_line(number: int) -> bytes:
    return _line({"undo": number})


def class_line(name: Label, descriptions: Sequence[str]) -> bytes:
    return _line({"class": name, "descriptions": list(descriptions)})


def _line(record: dict[str, Any]) -> bytes:
    """Refuses a record that could not be read back. A lone surrogate becomes its JSON escape."""
    text = json.dumps(record, ensure_ascii=False, default=lambda scalar: scalar.item())
    try:
        AnswerFile("")._take(json.loads(text))
    except ValueError as error:
        raise InputError(f"{text:.200} cannot be kept as an answer: {error}") from error
    return text.encode(errors="backslashreplace") + b"\n"


def _read_answer(record: Any) -> _Stored:
    match record:
        case {
            "id": str(key),
            "check": int() | None as check,
            "labels": list(labels),
            "source": source,
            "random": bool(random),
            "guess": list(guess),
        } if source in (GIVEN, TEACHER) and _are_labels(labels + guess):
            question = Question(-1, random, tuple(guess), record.get("held_out") is True)
            return _Stored(key, check, Answer(question, tuple(labels), source))
    raise ValueError("an answer lacks a field, or has one of the wrong kind")


def _are_labels(values: list[Any]) -> bool:
    return all(isinstance(x, str | int | float) and as_text(x).strip() for x in values)


def _rows(documents: Documents, keys: list[str]) -> list[int]:
    """The row of each id, or -1."""
    ids = documents.ids
    known = Ids(map(str, range(len(documents)))) if ids is None else Ids.from_column(ids)
    return known.find(keys).tolist()  # type: ignore[no-any-return]


def _checks(documents: Documents, rows: list[int]) -> Sequence[int | None]:
    if (texts := documents.texts) is None:
        return [None] * len(rows)
    return text_checks([as_text(texts[row]) for row in rows])


def _classes_of(documents: Documents) -> list[Label]:
    return [] if documents.labels is None else documents.labels.classes.tolist()  # type: ignore[no-any-return]
