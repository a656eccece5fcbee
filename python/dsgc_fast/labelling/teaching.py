"""Spending a budget of calls to a teacher: rounds of questions, and then the fit."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..classify.model import Model
from ..errors import InputError
from ..progress import count
from ..tables.predictions import Predictions
from .agreement import Ask, Auditor, audit_size, held_out_rows, likely_to_pass
from .loop import Loop

# A round asks this share of the answers so far, or LEAST_ROUND, so that refits stay few.
GROWTH, LEAST_ROUND = 0.2, 20


class Taught(NamedTuple):
    model: Model
    report: str


def run_teacher(loop: Loop, ask: Ask, budget: int, agreement: float | None = None) -> Taught:
    """``budget`` counts the calls that the loop's log has already."""
    if agreement is None:
        _ask_in_rounds(loop, ask, budget)
        if loop.documents.classes is None and len(loop.classes) < 2:
            raise InputError(
                f"the teacher gave fewer than two classes in {count(loop.log.n_calls, 'call')}; "
                "check it, raise the budget, or name the classes with --classes, or classes="
            )
        calls = count(loop.log.n_calls, "row")
        return Taught(loop.model(), f"The teacher was asked about {calls}. {loop.status()}".strip())
    # An audit holds for the model that it tested, so a resumed run teaches that model no more.
    if not held_out_rows(loop):
        for_teaching = budget - audit_size(agreement, len(loop.documents))
        _ask_in_rounds(loop, ask, for_teaching, partial(likely_to_pass, agreement=agreement))
    return Taught(*Auditor(loop, ask, budget).reach(agreement))


def _ask_in_rounds(
    loop: Loop, ask: Ask, budget: int, is_enough: Callable[[Predictions, int], bool] | None = None
) -> None:
    """The doubtful rows would go to the teacher after an audit too, so they teach first."""
    while (spent := loop.log.n_calls) < budget:
        size = min(budget - spent, max(LEAST_ROUND, int(GROWTH * spent)))
        predictions = loop.refit(size, calibrate=is_enough is not None)
        if is_enough and predictions and is_enough(predictions, size):
            return
        if not (questions := loop.questions(size)):
            return
        ask(questions)
        if loop.log.n_calls == spent:
            return
