"""A guaranteed agreement with a teacher: it answers an audit, and then the rows left for review.

The agreement is over all the rows whose text no person labelled. Those that the teacher answers
agree, so the rest may have all the mistakes that it allows. The audit tests its thresholds in a
fixed sequence, from the surest rows on, and accepts the last whose mistakes are surely that few.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..classify.estimate import RISK, Tally
from ..classify.model import Guarantee, Model
from ..encoders.passages import distinct_texts
from ..errors import InputError
from ..pipeline import predict
from ..progress import count
from ..review.audit import SPARE_MISTAKES, rows_needed
from ..review.audit_sample import Match
from ..review.auditing import SampleAnswers, run_audit
from ..review.guarantee import accepts
from ..tables.documents import Documents
from ..tables.predictions import Predictions
from ..tables.review_columns import TEACHER
from ..validation.options import check_float
from .answers import Question
from .loop import Loop, guess_for

Ask = Callable[[Sequence[Question]], None]
"""Puts the questions to the teacher, and adds an answer for each to the loop's log."""

# The largest audit can show the agreement in spite of this many mistakes.
MISTAKES = 10
# In the place of a class's code: for a row that has not been asked, and for one with no label.
UNASKED, BLANK = -2, -1


def check_agreement(documents: Documents, agreement: float, budget: int) -> None:
    """Refuse a guarantee that could not be given, before any work."""
    if not 0 < check_float("agreement", agreement) < 1:
        raise InputError(f"agreement must be between 0 and 1, such as 0.95; got {agreement}")
    if documents.n_left_out:
        raise InputError(
            "--agreement needs every row, but the fit is on a sample; drop it, or split the table"
        )
    if documents.classes is None:
        raise InputError("an agreement needs the classes; name them with --classes, or classes=")
    if documents.multilabel:
        raise InputError(
            "an agreement is for one class a row; drop it, and run an audit afterwards"
        )
    if budget < (least := min(2 * audit_size(agreement, len(documents)), len(documents))):
        raise InputError(
            f"an agreement of {agreement:g} takes a budget of at least {least:,} to teach and to "
            f"show; got {budget:,}. Raise the budget, or ask for less"
        )


def audit_size(agreement: float, n_rows: int) -> int:
    """A tenth of the rows, within bounds. No budget changes it, so a rerun has the same audit."""
    least, most = (rows_needed(agreement, mistakes) for mistakes in (SPARE_MISTAKES, MISTAKES))
    return min(max(n_rows // 10, least), most)


def likely_to_pass(predictions: Predictions, n_left: int, agreement: float) -> bool:
    """Whether the confidence expects an audit to accept all but ``n_left`` of the rows.

    A fit on fewer labels than the audit has says too little of its own mistakes.
    """
    size = audit_size(agreement, len(predictions))
    confidence = predictions.confidence[~predictions.given]
    if predictions.given.sum() < size or not len(surest := np.sort(confidence)[n_left:]):
        return False
    n_audited = size * len(surest) / len(confidence)
    expected = Tally(n_audited * surest.mean(), n_audited * (1 - surest.mean()))
    allowed = (1 - agreement) * int(np.sum(~predictions.by_person))
    return _shown(expected, len(surest), allowed) is not None


def _shown(audited: Tally, n_rows: float, allowed: float) -> float | None:
    """The precision that keeps the mistakes in ``n_rows`` to ``allowed``, if the audit shows it.

    The audited rows take the teacher's labels, so their mistakes are mended.
    """
    needed = max(1 - (allowed + audited.no) / n_rows, 0.0)
    return needed if audited.least(RISK) >= needed else None


def held_out_rows(loop: Loop) -> set[int]:
    """The rows whose answers the audited model must not learn from."""
    return {row for row, answer in loop.log.current().items() if answer.question.held_out}


class Auditor:
    """Fixes the model, and asks about a text once however many rows have it."""

    def __init__(self, loop: Loop, ask: Ask, budget: int) -> None:
        self._loop, self._ask, self._budget = loop, ask, budget
        self._model = loop.model(without=held_out_rows(loop))
        self._fitted = self._model.require_fitted("an agreement")
        self._predictions = predict(self._model)
        assert loop.documents.texts is not None
        # The fit's copies may differ in case or signs, and so may get different answers.
        _, self._first = distinct_texts(loop.documents.texts)
        is_persons = np.isin(self._first, self._first[self._predictions.by_person])
        self._eligible = ~self._predictions.given & ~is_persons
        # A row that the teacher had no label for cannot be asked again.
        asked = {row for row, answer in loop.log.current().items() if answer.source == TEACHER}
        self._eligible[[*asked - held_out_rows(loop)]] = False

    def reach(self, agreement: float) -> tuple[Model, str]:
        """The model, with the guarantee and every answer in place, and what to tell the user."""
        shuffled, predictions = self._loop.shuffled, self._predictions
        sample = shuffled[self._eligible[shuffled]][: audit_size(agreement, len(shuffled))]
        self._ask_about(sample, random=True)
        # Any start of the sample is a sample too, if the budget ends inside it.
        sample = sample[np.logical_and.accumulate(self._codes()[sample] != UNASKED)]
        guarantee = self._audit(sample, agreement)
        doubtful = np.flatnonzero(self._eligible & ~accepts(guarantee, predictions))
        self._ask_about(doubtful[np.argsort(predictions.confidence[doubtful], kind="stable")])
        model = replace(self._with_answers(), guarantee=guarantee)
        return model, self._report(predict(model), agreement, len(sample))

    def _codes(self) -> np.ndarray:
        """For each row, the teacher's class for its text."""
        code_of = {name: code for code, name in enumerate(self._model.classes.tolist())}
        codes = np.full(len(self._first), UNASKED)
        for row, answer in self._loop.log.current().items():
            if answer.source == TEACHER:
                label = answer.labels[0] if answer.labels else None
                codes[self._first[row]] = code_of.get(label, BLANK)
        return codes[self._first]

    def _ask_about(self, rows: np.ndarray, *, random: bool = False) -> None:
        """In their order, as far as the budget goes."""
        rows = rows[self._codes()[rows] == UNASKED]
        rows = rows[np.sort(np.unique(self._first[rows], return_index=True)[1])]
        rows = rows[: max(self._budget - self._loop.log.n_calls, 0)]
        guesses = ((row, guess_for(self._predictions, row)) for row in rows.tolist())
        self._ask([Question(row, random, guess, held_out=True) for row, guess in guesses])

    def _audit(self, sample: np.ndarray, agreement: float) -> Guarantee:
        """The widest threshold that keeps the agreement, with the precision that this implies."""
        found = Guarantee(agreement, np.inf, by_teacher=True)
        if not len(sample):
            return found
        codes, eligible = self._codes()[sample], self._eligible
        answers = SampleAnswers(sample, self._model.indicators(codes), codes >= 0, codes < 0)
        uniform = Match(np.searchsorted(np.flatnonzero(eligible), sample), topped_up=False)
        audit = run_audit(self._predictions, eligible, answers, uniform, None)
        n_rows = int(np.sum(eligible | self._predictions.given & ~self._predictions.by_person))
        allowed = (1 - agreement) * n_rows
        for level in audit.thresholds:
            n_accepted = level.coverage * int(eligible.sum())
            if (precision := _shown(level.tally, n_accepted, allowed)) is None:
                break
            # New documents have doubtful ones too, like those that the teacher was asked about.
            coverage = n_accepted / n_rows
            found = Guarantee(precision, level.min_confidence, audit.unlinked, coverage, True)
        return found

    def _with_answers(self) -> Model:
        """The model, whose results for the fitted rows have the answers that it did not learn."""
        codes, before = self._codes(), self._fitted.predictions
        answered = self._eligible & (codes >= 0)
        after = before.take(np.arange(len(codes)))
        after.set_given(answered, self._model.indicators(codes[answered]))
        after = after.with_taught(after.given & ~before.by_person)
        codes = np.where(answered, codes, self._fitted.codes)
        return replace(self._model, fitted=replace(self._fitted, codes=codes, predictions=after))

    def _report(self, final: Predictions, agreement: float, n_audited: int) -> str:
        assert final.accepted is not None
        wanted, n_calls = f"{100 * agreement:g}%", self._loop.log.n_calls
        asked = f"The teacher was asked about {n_calls:,} of the {count(len(final), 'row')}."
        if n_unasked := int(np.sum(self._eligible & ~final.accepted & (self._codes() == UNASKED))):
            return (
                f"{asked} An agreement of {wanted} is not yet guaranteed: that takes its answers "
                f"for {count(n_unasked, 'row')} marked review. A larger budget goes on with them."
            )
        if n_audited:
            asked += f" Its answers for {n_audited:,} random ones audited the rest."
        n_blank = int(np.sum(self._codes() == BLANK))
        but = f", leaving out the {count(n_blank, 'row')} that it had no answer for" * (n_blank > 0)
        labels = "the labels that no person gave" if final.by_person.any() else "all the labels"
        return f"{asked} In 9 runs of 10, at least {wanted} of {labels} agree with it{but}."
