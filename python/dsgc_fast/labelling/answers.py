"""``AnswerLog``: every answer of a person or a teacher, in the order that they came."""

from collections.abc import Sequence
from typing import NamedTuple

from ..tables.documents import Label
from ..tables.review_columns import GIVEN, TEACHER


class Question(NamedTuple):
    row: int
    random: bool = False
    """Whether the row was drawn at random, so that its answer tests the model."""
    guess: tuple[Label, ...] = ()
    """What the model gave the row when it asked; empty if there was no model yet."""
    held_out: bool = False
    """Whether it was asked after the model of an audit was fixed, which must not learn from it."""


class Answer(NamedTuple):
    question: Question
    labels: tuple[Label, ...]
    """Empty if a person skipped the row, or a teacher had no answer. It is not asked again."""
    source: str = GIVEN


class AnswerLog:
    def __init__(self) -> None:
        self._batches: list[Sequence[Answer]] = []
        self.classes: dict[Label, list[str]] = {}
        """The classes that were added while labelling, each with any descriptions."""

    def add(self, answers: Sequence[Answer]) -> None:
        """One step, which ``undo`` takes back as a whole."""
        self._batches.append(answers)

    def add_class(self, name: Label, descriptions: Sequence[str] = ()) -> None:
        self.classes[name] = list(descriptions)

    def undo(self) -> Sequence[Answer]:
        """Take back a person's last step, and return it; it is empty if there is none."""
        steps = [at for at, step in enumerate(self._batches) if step[0].source == GIVEN]
        return self._batches.pop(steps[-1]) if steps else ()

    def current(self) -> dict[int, Answer]:
        """Each row's last answer, oldest first. A person's label wins over a teacher's."""
        found: dict[int, Answer] = {}
        for step in self._batches:
            for answer in step:
                old = found.get(row := answer.question.row)
                if answer.source == TEACHER and old and old.source == GIVEN and old.labels:
                    continue
                found.pop(row, None)
                found[row] = answer
        return found
