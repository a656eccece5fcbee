"""Spending a budget of calls to a teacher: rounds of questions, and then the fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ..classify.model import Model
from ..progress import count
from ..tables.review_columns import TEACHER
from .answers import Question
from .loop import Loop

Ask: TypeAlias = Callable[[Sequence[Question]], None]
"""Puts the questions to the teacher, and adds an answer for each to the loop's log."""

# A round asks this share of the answers so far, or LEAST_ROUND, so that refits stay few.
GROWTH, LEAST_ROUND = 0.2, 20


class Taught(NamedTuple):
    model: Model
    report: str


def run_teacher(loop: Loop, ask: Ask, budget: int, agreement: float | None = None) -> Taught:
    """``budget`` counts the teacher's answers in the log too."""
    while (left := budget - (spent := _spent(loop))) > 0:
        size = min(left, max(LEAST_ROUND, int(GROWTH * spent)))
        loop.refit(size)
        if not (questions := loop.questions(size)):
            break
        ask(questions)
        if _spent(loop) == spent:
            break
    return Taught(
        loop.model(), f"The teacher was asked about {count(spent, 'row')}. {loop.status()}"
    )


def _spent(loop: Loop) -> int:
    return sum(answer.source == TEACHER for answer in loop.log.current().values())
