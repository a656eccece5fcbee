"""``Status``: how right the model is so far, and whether more answers still change it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..classify.estimate import Rate, Tally
from ..progress import count
from ..tables.predictions import Predictions
from ..tables.review_columns import TEACHER
from .answers import Answer

# The latest random questions that measure the model. Older ones tested a weaker model.
TESTS = 50
# Labelling can stop once WINDOW labels change under this share of the other rows.
WINDOW, SETTLED = 20, 0.01


@dataclass(frozen=True)
class Stability:
    """Whether the predictions have stopped moving, as in Bloodgood and Vijay-Shanker (2009)."""

    start: Predictions | None = None
    """Those that the next window is compared with."""
    changed: float | None = None
    """The share of the unlabelled rows whose label the last window changed."""

    def after(self, latest: Predictions) -> "Stability":
        if (start := self.start) is None or start.classes.tolist() != latest.classes.tolist():
            return Stability(latest)
        if latest.given.sum() < start.given.sum() + WINDOW or latest.given.all():
            return self
        differs = (start.indicators != latest.indicators).any(axis=1)
        return Stability(latest, float(np.mean(differs[~latest.given])))


@dataclass(frozen=True)
class Status:
    """``str()`` gives it in words."""

    n_answered: int
    n_open: int
    """The rows that could still be asked."""
    n_tests: int
    """The random questions that ``accuracy`` rests on."""
    accuracy: Rate | None
    """How often the model's guess was the answer, before it saw that."""
    by_teacher: bool
    """Whether a teacher answered any of those, which makes the figure an agreement."""
    changed: float | None

    @classmethod
    def from_answers(cls, answers: Collection[Answer], n_open: int, stability: Stability) -> Self:
        given = [answer for answer in answers if answer.labels]
        tests = [each for each in given if each.question.random and each.question.guess][-TESTS:]
        n_right = sum({*each.labels} == {*each.question.guess} for each in tests)
        accuracy = Tally(n_right, len(tests) - n_right).rate if tests else None
        by_teacher = any(each.source == TEACHER for each in tests)
        return cls(len(given), n_open, len(tests), accuracy, by_teacher, stability.changed)

    @property
    def can_stop(self) -> bool:
        return not self.n_open or (self.changed is not None and self.changed < SETTLED)

    def __str__(self) -> str:
        sentences = []
        if self.accuracy is not None:
            measure = "Agreement with the teacher" if self.by_teacher else "Accuracy"
            tests = count(self.n_tests, "random question")
            sentences.append(f"{measure} on the last {tests}: {str(self.accuracy).strip()}.")
        if self.changed is not None:
            advice = ", so more will add little" * (self.changed < SETTLED)
            sentences.append(
                f"The last answers changed {self.changed:.1%} of the other labels{advice}."
            )
        return " ".join(sentences)
