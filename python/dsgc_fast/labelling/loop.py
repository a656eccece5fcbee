"""``Loop``: what to ask next, from a model that is fitted again as the answers come."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np

from ..classify.model import ClassifierOptions, Model
from ..classify.training import Trainer
from ..features.options import generator
from ..pipeline import can_fit, fit_classifier, make_trainer, predict
from ..review.picking import pick_next, pick_uncertain
from ..review.survey import survey
from ..tables.documents import Documents, Label
from ..tables.predictions import Predictions
from ..validation.labels import class_weights
from .answers import Answer, AnswerLog, Question
from .labels import with_answers
from .status import Stability, Status

# One question in this many is drawn at random, to test the model.
RANDOM_EVERY = 8
# The rows that a refit picks, which a person does not outrun.
AHEAD = 10


@dataclass(frozen=True)
class _Round:
    """The result of a refit. It is replaced whole, so any thread may read it."""

    picks: np.ndarray
    predictions: Predictions | None = None


class Loop:
    """The label-free work is done once. One thread may ``refit`` while others ask and answer."""

    def __init__(self, documents: Documents, options: ClassifierOptions, log: AnswerLog) -> None:
        self.documents, self.log = options.read(documents, min_classes=0), log
        self._options = replace(options, classes=None)  # The documents have them now.
        self._trainer = self._new_trainer(with_answers(self.documents, log.current(), log.classes))
        self._first = self._trainer.collection.first
        # Apart from the stream of default_rng(seed), with which people draw their labels.
        rng = np.random.default_rng([int(generator(options.random_state).integers(2**31)), 2])
        self.shuffled = rng.permutation(len(self.documents))
        """Every row, in the order in which random questions are drawn."""
        self._round, self._stability = _Round(self.shuffled[:0]), Stability()

    @property
    def classes(self) -> dict[Label, list[str]]:
        """Each class that may be answered, with its descriptions."""
        labels = self.documents.labels
        used = chain(
            () if labels is None else labels.classes.tolist(),
            (label for answer in self.log.current().values() for label in answer.labels),
        )
        named = (self.documents.classes or {}) | self.log.classes
        return named | {label: [] for label in used if label not in named}

    def refit(self, ahead: int = AHEAD, *, calibrate: bool = False) -> Predictions | None:
        """Learn from the answers so far, and pick the next ``ahead`` rows.

        Returns the predictions, if there is enough to fit on. Their confidence is rough unless
        ``calibrate`` is set.
        """
        answers = self.log.current()
        documents = self._labelled(answers)
        trainer, done = self._trainer, self._done(answers)
        picks, predictions = self.shuffled[:0], None
        ahead = min(ahead, int(np.sum(~done)))
        with trainer.limits():
            if can_fit(documents):
                model = self._train(trainer if calibrate else trainer.uncalibrated(), documents)
                predictions = predict(model, novelty=False)
                self._stability = self._stability.after(predictions)
                if ahead:
                    picks = pick_next(model, ahead, views=trainer.views, done=done)
            elif ahead:
                seed = self._options.random_state
                picks = pick_uncertain(trainer.embed, None, done, self._first, ahead, seed)
        self._round = _Round(picks, predictions)
        return predictions

    def questions(self, n: int, exclude: Collection[int] = ()) -> list[Question]:
        """Up to ``n``, from the last refit. ``exclude`` has rows that are being asked already."""
        answers, latest = self.log.current(), self._round
        done = self._done(answers, exclude)

        def open_rows(rows: np.ndarray) -> Iterator[int]:
            return (int(row) for row in rows[~done[rows]] if not done[row])

        drawn = open_rows(self.shuffled)
        picked = chain(open_rows(latest.picks), open_rows(self.shuffled[::-1]))
        found: list[Question] = []
        start = len(answers.keys() | exclude)
        for number in range(start + 1, start + n + 1):
            is_random = number % RANDOM_EVERY == 0
            if (row := next(drawn if is_random else picked, None)) is None:
                break
            done |= self._first == self._first[row]
            found.append(Question(row, is_random, guess_for(latest.predictions, row)))
        return found

    def guesses(self, row: int) -> list[tuple[Label, float]]:
        """The last refit's classes for ``row``, likeliest first, each with a rough probability."""
        if (predictions := self._round.predictions) is None:
            return []
        pairs = zip(predictions.classes.tolist(), predictions.probabilities[row], strict=True)
        return sorted(((label, float(p)) for label, p in pairs), key=lambda pair: -pair[1])

    def status(self) -> Status:
        answers = self.log.current()
        n_open = int(np.sum(~self._done(answers)))
        return Status.from_answers(answers.values(), n_open, self._stability)

    def model(self, without: Collection[int] = ()) -> Model:
        """The whole fit on the answers so far, but for those about the rows ``without``."""
        answers = {row: one for row, one in self.log.current().items() if row not in without}
        documents = self._options.read(self._labelled(answers))
        if self._options.head != "auto":
            return fit_classifier(documents, self._options, novelty=True)
        survey(model := self._train(self._trainer, documents), self._trainer.views)
        return model

    def _labelled(self, answers: Mapping[int, Answer]) -> Documents:
        """The documents with ``answers``. The trainer is made to fit their classes."""
        documents = with_answers(self.documents, answers, self.log.classes)
        if documents.classes != self._trainer.options.classes:
            self._trainer = self._new_trainer(documents)
        return documents

    def _new_trainer(self, documents: Documents) -> Trainer:
        options = replace(self._options, head="auto")
        with options.run() as run:
            trainer = make_trainer(documents, options, run, documents.labels)
            with trainer.limits():
                _ = trainer.prior_shares, trainer.views.all, trainer.seeds
        run.progress.enabled = False
        return trainer

    def _train(self, trainer: Trainer, documents: Documents) -> Model:
        assert documents.labels is not None
        weights = class_weights(self._options.class_weight, documents.labels.classes)
        model = trainer.train(documents.labels, weights)
        return replace(model, ids=documents.ids, origin=documents.origin)

    def _done(self, answers: Mapping[int, Answer], others: Collection[int] = ()) -> np.ndarray:
        """Whether each row, or a copy of it, has a label or has been asked."""
        texts = np.zeros(len(self._first), bool)
        texts[self._first[self.documents.labelled]] = True
        texts[self._first[[*answers, *others]]] = True
        return texts[self._first]


def guess_for(predictions: Predictions | None, row: int) -> tuple[Label, ...]:
    """The classes that ``predictions`` give ``row``."""
    if predictions is None:
        return ()
    given = predictions.take(slice(row, row + 1)).indicators[0]
    return tuple(compress(predictions.classes.tolist(), given))
