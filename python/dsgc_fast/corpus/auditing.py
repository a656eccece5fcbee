"""The pool that stands for a corpus in an audit, found in one pass and bounded memory.

Every row is predicted and counted. The pool is a uniform sample, with more rows of each class that
is seldom predicted, and each row says how many documents it stands for. An audit then draws from it
as it would from the corpus. A corpus of up to ``POOL_SIZE`` rows is its own pool.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..classify.model import Model
from ..review.audit_sample import with_no_class
from ..review.auditing import recognise
from ..tables.blocks import RawBlock
from ..tables.predictions import Predictions
from ..tables.shards import Shard
from ..tables.strings import Strings
from .runner import Runner
from .sampling import HIGHEST_KEY, RowKeys
from .scanning import scan
from .scoring import Scorer
from .source import Corpus

# The uniform part of a pool. The classes share as many rows again.
POOL_SIZE = 50_000
# No fit's sample has this seed, so a pool is independent of the rows that shaped the model.
_SEED = "audit"


class Pool(NamedTuple):
    """The rows that an audit draws from and measures: a whole table, or a part of a corpus."""

    predictions: Predictions
    eligible: np.ndarray
    """Whether each row can test the model, since that has not seen its label."""
    n_known: int
    """How many documents cannot."""
    counts: np.ndarray | None = None
    """How many documents each eligible row stands for, if not one."""

    @property
    def size(self) -> int:
        """How many documents can test the model."""
        return round((self.eligible if self.counts is None else self.counts).sum())


class _Rows(NamedTuple):
    """What an audit needs of some rows' predictions."""

    keys: np.ndarray
    classes: np.ndarray
    """Rows × classes, with a last column for no class."""
    confidence: np.ndarray
    novelty: np.ndarray
    uninformed: np.ndarray
    eligible: np.ndarray
    answered: np.ndarray

    def take(self, rows: np.ndarray) -> "_Rows":
        return _Rows(*(values[rows] for values in self))

    def is_drawn(self, highest: np.ndarray) -> np.ndarray:
        """Whether each row is in a pool that has each class up to its ``highest`` key."""
        return self.eligible & (self.classes & (self.keys[:, None] <= highest)).any(axis=1)


def draw_pool(model: Model, corpus: Corpus, runner: Runner, answered: Iterable[str] = ()) -> Pool:
    """Rows with the ``answered`` ids are added. If they were not drawn, they stand for none."""
    scorer, keys = Scorer(model, runner), RowKeys.for_corpus(corpus, _SEED)
    sizes, n_known = np.zeros(len(model.classes) + 1, np.int64), 0
    highest = np.full(len(sizes), HIGHEST_KEY)
    held: list[tuple[_Rows, Strings]] = []
    n_added = 0

    def kept(rows: _Rows, ids: Strings) -> tuple[_Rows, Strings]:
        at = np.flatnonzero(rows.is_drawn(highest) | rows.answered)
        return rows.take(at), ids.take(at)

    def settled() -> tuple[_Rows, Strings]:
        parts, ids = zip(*held, strict=True)
        rows = _Rows(*map(np.concatenate, zip(*parts, strict=True)))
        np.minimum(highest, _highest_keys(rows.take(rows.eligible), sizes), out=highest)
        return kept(rows, Strings.concatenate(ids))

    fitted = model if model.labelled_texts is None and model.fitted else None
    score = _Score(scorer, keys, Strings.from_list(answered), fitted)
    for rows, ids in scan(corpus.selecting(kept=()), score, scorer.runner, "Predicting"):
        sizes += rows.classes[rows.eligible].sum(axis=0)
        n_known += int((~rows.eligible).sum())
        held.append(kept(rows, ids))
        # An empty piece takes some memory too.
        if (n_added := n_added + len(held[-1][1]) + 10) > POOL_SIZE / 2:
            held, n_added = [settled()], 0
    rows, ids = settled()
    eligible = rows.take(rows.eligible)
    drawn = eligible.classes & (eligible.keys[:, None] <= highest)
    # A row with several classes had the chance of the one that is drawn most.
    likeliest = np.argsort(highest, kind="stable")[::-1]
    likeliest = likeliest[eligible.classes[:, likeliest].argmax(axis=1)]
    counts = (sizes / drawn.sum(axis=0).clip(1))[likeliest] * drawn.any(axis=1)
    return Pool(_predictions(model, rows, ids), rows.eligible, n_known, counts)


def _highest_keys(rows: _Rows, sizes: np.ndarray) -> np.ndarray:
    """For each class, the key up to which the pool has its rows. More rows only lower it."""

    def highest(keys: np.ndarray, n: int) -> np.uint64:
        return HIGHEST_KEY if len(keys) < n else np.partition(keys, n - 1)[n - 1]

    uniform, quota = (
        highest(rows.keys, POOL_SIZE),
        -(-POOL_SIZE // max(int(np.count_nonzero(sizes)), 1)),
    )
    return np.array([max(uniform, highest(rows.keys[has], quota)) for has in rows.classes.T])


def _predictions(model: Model, rows: _Rows, ids: Strings) -> Predictions:
    """With the decisions in place of the probabilities, which take eight times the memory."""
    nowhere, chosen = np.zeros(len(ids), bool), rows.classes[:, :-1]
    return Predictions(
        model.classes,
        chosen,
        rows.confidence,
        rows.uninformed,
        linked=nowhere,
        given=nowhere,
        chosen=chosen,
        novelty=rows.novelty,
        ids=ids,
    )


@dataclass(frozen=True)
class _Score:
    scorer: Scorer
    keys: RowKeys
    answered: Strings
    fitted: Model | None
    """The whole model, if only its documents can tell which rows had a label."""

    def __call__(self, shard: Shard, raw: RawBlock) -> tuple[_Rows, Strings]:
        block = self.scorer.runner.parse(raw)
        found, ids = self.scorer(block.documents), block.ids
        known = found.given if found.copies is None else found.copies
        if self.fitted is not None and len(block):
            known = recognise(self.fitted, block.documents)[1]
        rows = _Rows(
            self.keys(shard, raw)[block.rows - raw.first_row],
            with_no_class(found.indicators),
            found.confidence,
            np.zeros(len(found)) if found.novelty is None else found.novelty,
            found.uninformed,
            ~known,
            ids.isin(self.answered),
        )
        return rows, ids
