"""A filter that learns from a teacher's verdicts on sampled rows.

The rows that teach are picked by their scores, so they say nothing of the recall. That is measured
on wanted texts that have no part in the picking: examples that are held back until the last fit,
or else the rows that the teacher keeps among some drawn at random.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...classify.estimate import Tally
from ...classify.model import ClassifierOptions
from ...classify.positive_unlabelled import Roles
from ...errors import InputError
from ...labelling.answers import AnswerLog, Question
from ...labelling.asking import BATCH, Asker, Teacher, check_teacher, preview
from ...labelling.task import Task
from ...progress import count
from ...tables.answer_file import open_answer_file
from ...tables.documents import Documents, Label
from .learning import Examples, Learned, Learner, start_learning
from .selector import DROP, KEEP
from .thresholds import examples_needed

# The prompt shows so many examples of each kind, cut to this length.
SHOWN, SHOWN_CHARACTERS = 5, 500
# A round asks this share of the answers so far, or BATCH, so that fits stay few.
GROWTH = 0.5
# Random rows are asked about until they have this many times the wanted ones that a recall needs.
# With the fewest, the threshold must go under the very lowest of them.
AMPLE = 3
_ALIASES = {"true": KEEP, "1": KEEP, "false": DROP, "0": DROP}


class Taught(NamedTuple):
    learned: Learned
    held_back: bool
    """Whether its ``held_out`` scores are of examples, and not of the teacher's wanted rows."""
    report: str


@dataclass(frozen=True)
class Lesson:
    """What a teacher is to judge by, and how much it may be asked."""

    teacher: Teacher
    examples: Examples
    recall: float | None
    budget: int
    answers: str

    def __post_init__(self) -> None:
        check_teacher(self.teacher, self._task(), ())

    def preview(self, sample: Sequence[str]) -> str:
        file = open_answer_file(self.answers)
        answered = set() if file is None else file.ids
        texts = [text for text in dict.fromkeys(sample) if self._id(text) not in answered]
        n_earlier = 0 if file is None else file.n_calls
        return preview(self.teacher, self._task(), texts, self.budget, n_earlier)

    def learn(self, sample: Sequence[str], options: ClassifierOptions) -> Taught:
        examples, held_back = self._split()
        n_given = sum(map(len, examples))
        with options.run() as run:
            learner, roles = start_learning(examples, sample, options, run, held_back)
            # The texts that can be asked about, in a random order that is the same in any sample.
            first = n_given + len(held_back)
            rows = {self._id(sample[row - first]): row for row in roles.unlabelled if row >= first}
            ids = sorted(rows)
            places = np.array([rows[key] for key in ids], np.intp)
            texts = [sample[row - first] for row in places]
            documents = Documents(texts=texts, ids=ids)
            with (
                AnswerLog.open(self.answers, documents, partial=True) as log,
                Asker(self.teacher, self._task(), texts, log, self.budget, options.progress) as ask,
            ):
                verdicts = _Verdicts(log, ask, places)
                spies = roles.unlabelled[roles.unlabelled < first]
                n_reserved = 0
                if self.recall is not None and not held_back:
                    n_reserved = len(places) // 2
                    spies = self._wanted_at_random(verdicts, n_reserved)
                # A resumed run makes fewer fits here, and must draw the same folds for the last.
                generator = learner.ranker.run.rng.bit_generator
                state = generator.state
                taught = _teach(learner, roles, verdicts, n_reserved)
                generator.state = state
            if self.recall is None:
                learned = learner.learn_from_best(taught, roles.negatives)
            else:
                hints, rest = (
                    np.r_[taught.hints, taught.examples],
                    np.setdiff1d(taught.unlabelled, spies),
                )
                learned = learner.learn(
                    Roles(spies, hints, taught.negatives, rest), roles.negatives
                )
        kept, dropped = (len(verdicts.rows(x)) for x in (KEEP, DROP))
        report = (
            f"The teacher kept {kept:,} of the {count(kept + dropped, 'row')} that it judged. {ask}"
        )
        return Taught(learned, bool(held_back), report)

    def _split(self) -> tuple[Examples, list[str]]:
        """The examples to learn from, and those that are held back to measure the recall."""
        wanted, unwanted = (sorted(texts, key=_digest) for texts in self.examples[:2])
        cut = len(wanted)
        spare = -1 if self.recall is None else len(wanted) - examples_needed(self.recall)
        if spare >= (0 if self.examples.descriptions else SHOWN):
            cut = min(spare, SHOWN)
        return Examples(wanted[:cut], unwanted, self.examples.descriptions), wanted[cut:]

    def _task(self) -> Task:
        wanted, unwanted, descriptions = self._split()[0]

        def shown(texts: Sequence[str]) -> list[str]:
            return [f"A text like this one: {text[:SHOWN_CHARACTERS]}" for text in texts[:SHOWN]]

        classes: dict[Label, list[str]] = {
            KEEP: [*descriptions, *shown(wanted)],
            DROP: ["Any other text", *shown(unwanted)],
        }
        return Task(classes, aliases=_ALIASES)

    def _id(self, text: str) -> str:
        """An answer holds for any row with this text, as long as the same thing is wanted."""
        return _digest(self._question + text)[:20]

    @cached_property
    def _question(self) -> str:
        return question_key(self.examples)

    def _wanted_at_random(self, verdicts: "_Verdicts", n_reserved: int) -> np.ndarray:
        """The rows that the teacher keeps among the first ones, for up to half of the budget.

        When it stops depends on no score, so those rows are a random draw from the wanted ones.
        """
        assert self.recall is not None
        needed, most = examples_needed(self.recall), min(n_reserved, self.budget // 2)
        found, n_judged, n_asked = np.zeros(0, np.intp), 0, 0
        while n_asked < most and len(found) < AMPLE * needed:
            end = min(n_asked + BATCH, most)
            if not verdicts.ask(np.arange(n_asked, end), random=True):
                break
            found, n_asked = verdicts.rows(KEEP, 0, end), end
            n_judged = len(found) + len(verdicts.rows(DROP, 0, end))
            best = Tally(len(found), n_judged - len(found)).rate.high
            if len(found) + best * (most - end) < needed:
                break
        if len(found) < needed:
            size = 2 * math.ceil(needed * (n_asked + 1) / (len(found) + 0.5) / 50) * 50
            more = f"give --budget {size} or more" + " and a --sample-size as large" * (
                size > 2 * n_reserved
            )
            raise InputError(
                f"a recall of {self.recall} takes {needed:,} wanted rows to show, and the teacher "
                f"kept {len(found):,} of {count(n_judged, 'random row')}; {more}, give "
                f"{needed + SHOWN:,} examples with --like, or keep by --share. The answers so far "
                f"are kept in {self.answers}"
            )
        return found


@dataclass(frozen=True)
class _Verdicts:
    """The teacher's, on the texts whose rows in the learner's collection are ``places``."""

    log: AnswerLog
    asker: Asker
    places: np.ndarray

    def ask(self, texts: np.ndarray, *, random: bool = False) -> bool:
        """Whether the budget let all of ``texts`` be answered."""
        known = self.log.current()
        self.asker([Question(at, random) for at in texts.tolist() if at not in known])
        return self.log.current().keys() >= set(texts.tolist())

    def rows(self, label: str, start: int = 0, stop: float = math.inf) -> np.ndarray:
        """Those of the texts from ``start`` to ``stop`` that have the verdict ``label``."""
        answers = self.log.current().items()
        texts = sorted(at for at, one in answers if one.labels == (label,) and start <= at < stop)
        return self.places[texts]


def _teach(learner: Learner, given: Roles, verdicts: _Verdicts, n_reserved: int) -> Roles:
    """Spend the budget on the texts after the first ``n_reserved``, and return the rows' roles.

    At least half of the rows stay unread, since the fit needs some.
    """
    while True:
        kept, dropped = (verdicts.rows(label, n_reserved) for label in (KEEP, DROP))
        roles = Roles(
            np.r_[given.examples, kept],
            given.hints,
            np.r_[given.negatives, dropped],
            np.setdiff1d(given.unlabelled, np.r_[kept, dropped]),
        )
        texts = np.setdiff1d(range(n_reserved, len(verdicts.places)), [*verdicts.log.current()])
        size = max(BATCH, int(GROWTH * (len(kept) + len(dropped))))
        size = min(
            size,
            verdicts.asker.n_left,
            len(texts),
            len(roles.unlabelled) - (len(given.unlabelled) + 1) // 2,
        )
        if size <= 0:
            return roles
        scores = learner.rank(roles).scores[verdicts.places[texts]]
        verdicts.ask(texts[_pick(scores, size)])


def _pick(scores: np.ndarray, size: int) -> np.ndarray:
    """Ranks that are evenly spaced on a log scale, so that some are near the last wanted row,
    however rare those are. The best rows alone would narrow the fit, and cost recall."""
    steps, ranks = np.arange(size), np.geomspace(1, len(scores), size).astype(int) - 1
    return np.argsort(-scores, kind="stable")[np.maximum.accumulate(ranks - steps) + steps]


def question_key(examples: Examples) -> str:
    """Tells apart what is wanted, in any order of the examples."""
    return _digest(json.dumps(list(map(sorted, examples))))[:8]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
