"""All that is decided before a row is copied: the model, its threshold, and their recall."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ...classify.model import ClassifierOptions, GroupThresholds, Model
from ...classify.summary import Summary
from ...features.texts import Remarks
from ...linalg.rows import sample_rows
from ...loading import load_model
from ...progress import count
from ...tables.documents import Origin
from ..runner import Runner
from ..sampling import Sample, draw_sample
from ..scoring import saved_bytes
from ..source import Corpus
from .copying import count_scores
from .learning import Examples, Learned, learn, shifted
from .report import describe_recall
from .selector import Groups, Selector, threshold_of_score
from .teaching import Lesson
from .thresholds import Recall, ScoreCounts, threshold_for_recall

# A fit on so many rows takes a second or two. A sample of long texts has fewer, to match its bytes.
FILTER_SAMPLE_SIZE, BYTES_PER_ROW = 20_000, 1_500
# So many scored rows on the smaller side of a threshold put its share within about 1% of itself.
ROWS_BESIDE_THRESHOLD = 10_000
# If the sample has 20 rows like the examples, fewer than this outrank their median once in 200.
_FEW_ALIKE = 3
# Fewer examples than this may well share a word, or a high score, by chance.
_LEAST_EXAMPLES = 10


class Goal(NamedTuple):
    """What decides the threshold. With none of the first three, it is the model's own."""

    recall: float | None = None
    share: float | None = None
    min_score: float | None = None
    within: str | None = None


@dataclass(frozen=True, kw_only=True)
class Plan:
    """It is stored beside an output folder, so that every rank and resumed run has the same."""

    learned: Model | None = None
    """It carries its thresholds. ``None`` if the model was given."""
    threshold: float | None = None
    """On the scale of a learned model before it took the threshold in."""
    group_thresholds: GroupThresholds | None = None
    recall: Recall | None = None
    mismatch: str = ""
    teaching: str = ""
    """What any teacher was asked, in words."""

    def selector(self, given: Selector | None, runner: Runner) -> Selector:
        if self.learned is not None:
            return Selector.from_model(self.learned, runner)
        assert given is not None
        if self.threshold is None:
            return given
        return replace(given, threshold=self.threshold, group_thresholds=self.group_thresholds)

    def to_bytes(self) -> bytes:
        """A line of JSON, and then any model's file."""
        facts = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        head = f"{json.dumps(facts)}\n".encode()
        if self.learned is None:
            return head
        return head + saved_bytes(self.learned, documents=False)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        head, _, archive = content.partition(b"\n")
        facts = json.loads(head)
        for name, kind in ("group_thresholds", GroupThresholds), ("recall", Recall):
            facts[name] = facts[name] and kind(*facts[name])
        if not archive:
            return cls(**facts)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(archive)
            return cls(**facts, learned=load_model(path))


@dataclass(frozen=True, kw_only=True)
class Planner:
    corpus: Corpus
    runner: Runner
    goal: Goal
    field: str | None
    """The one whose cells the sample needs."""
    seed: int
    sample_size: int
    only_sample: bool
    """Whether the threshold need hold only for the sample, since nothing is written."""

    @cached_property
    def sample(self) -> Sample:
        return draw_sample(
            self.corpus,
            self.sample_size,
            self.seed,
            self.runner,
            fields=[self.field] if self.field else [],
            max_bytes=BYTES_PER_ROW * max(self.sample_size, FILTER_SAMPLE_SIZE),
        )

    @cached_property
    def groups(self) -> Groups:
        """The sample's."""
        cells = self.sample.fields[self.field] if self.field else None
        return Groups.from_cells(cells, len(self.sample))

    def for_model(self, selector: Selector) -> Plan:
        if self.goal.share is not None:
            return self._for_share(
                selector, self.goal.share, self.sample if self.only_sample else None
            )
        return Plan(threshold=selector.threshold)

    def from_examples(
        self, examples: Examples, options: ClassifierOptions, lesson: Lesson | None = None
    ) -> Plan:
        if self.field:  # Too many values are refused before the fit.
            ScoreCounts(self.field).add(np.zeros(len(self.sample)), *self.groups)
        examples, texts = self.thinned(examples), self.sample.documents.texts or ()
        if lesson is None:
            learned, on_examples, teaching = learn(examples, texts, options), True, ""
        else:
            learned, on_examples, teaching = lesson.learn(texts, options)
        recall, share, min_score, _ = self.goal
        if share is not None:
            plan = self._for_share(
                Selector.from_model(learned.model, self.runner), share, self.sample
            )
        elif recall is not None:
            plan = Plan(threshold=threshold_for_recall(recall, learned.held_out))
        else:
            plan = Plan(threshold=threshold_of_score(min_score or 0.5))
        threshold, thresholds = plan.threshold or 0.0, plan.group_thresholds
        if thresholds is not None:
            by_value = {value: own - threshold for value, own in thresholds.by_value.items()}
            thresholds = GroupThresholds(thresholds.field, by_value, thresholds.other - threshold)
        elif len(learned.held_out):  # An example has no value, and so no threshold, of its own.
            measured = Recall.above(threshold, learned.held_out, by_teacher=not on_examples)
            plan = replace(plan, recall=measured)
        mismatch = _mismatch(learned, len(self.sample)) if on_examples else ""
        plan = replace(plan, mismatch=mismatch, teaching=teaching)
        remarks = self._describe(examples, plan, learned)
        model = replace(
            shifted(learned.model, threshold),
            group_thresholds=thresholds,
            summary=Summary(remarks=Remarks(remarks, remarks)),
            origin=Origin(text_columns=self.corpus.layout.text_columns),
        )
        return replace(plan, learned=model)

    def _for_share(self, selector: Selector, share: float, sample: Sample | None) -> Plan:
        """A ``sample`` is too small for a rare share or value, so the corpus is scored."""
        within, rate = self.goal.within, 1.0
        if sample is not None and (self.only_sample or len(sample) == sample.n_rows):
            counts = ScoreCounts(within)
            counts.add(selector.scores(sample.documents)[0], *self.groups)
        else:
            if sample is not None and not within:
                rate = ROWS_BESIDE_THRESHOLD / (min(share, 1 - share) * sample.n_rows)
            counts = count_scores(self.corpus, selector, within, rate, self.seed)
        thresholds = GroupThresholds(within, *counts.thresholds_by_value(share)) if within else None
        return Plan(threshold=counts.threshold(share), group_thresholds=thresholds)

    def thinned(self, examples: Examples) -> Examples:
        return examples._replace(
            wanted=self._at_most(examples.wanted), unwanted=self._at_most(examples.unwanted)
        )

    def _at_most(self, texts: Sequence[str]) -> list[str]:
        """A random part of very many examples, which is no larger than half a sample may be."""
        size = max(self.sample_size, FILTER_SAMPLE_SIZE) // 2
        length = sum(map(len, texts)) / max(len(texts), 1)
        size = max(int(size * BYTES_PER_ROW / max(length, BYTES_PER_ROW)), 1_000)
        rows = sample_rows(np.arange(len(texts)), size, np.random.default_rng(self.seed))
        return [texts[row] for row in rows]

    def _describe(self, examples: Examples, plan: Plan, learned: Learned) -> str:
        nouns = "example", "unwanted example", "description"
        given = [count(len(texts), x) for texts, x in zip(examples, nouns, strict=True) if texts]
        parts = [
            f"A filter, learned from {', '.join(given)} and a sample of "
            f"{count(len(self.sample), 'row')}.",
            str(learned.model.summary),
            plan.teaching,
            plan.recall and describe_recall(plan.recall, plan.mismatch).replace("\n", " "),
            "Its probabilities are scores, with the threshold at 0.5.",
        ]
        return " ".join(filter(None, parts))


def _mismatch(learned: Learned, n_sampled: int) -> str:
    """What shows that the examples are not a draw from the corpus's wanted rows."""
    if len(learned.held_out) < _LEAST_EXAMPLES:
        return ""
    if words := learned.foreign_words:
        return (
            f"most examples have {', '.join(map(repr, words[:5]))}, which the rows that are most "
            "like them lack"
        )
    if learned.n_alike < _FEW_ALIKE:
        return f"next to none of the {n_sampled:,} sampled rows scores as high as most examples do"
    return ""
