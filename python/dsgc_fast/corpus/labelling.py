"""The results for the blocks of a corpus that a model has just been fitted on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..classify.model import Model
from ..cluster.tree import Results
from ..errors import InputError
from ..tables.blocks import Block
from ..tables.predictions import Predictions
from ..tables.shards import Shard
from .passes import count_rows
from .runner import Runner
from .sampling import Sample
from .scoring import Scorer
from .source import Corpus


class GivenLabels(NamedTuple):
    """The labelled rows of one shard or partition."""

    places: np.ndarray
    """What tells each from the other rows, in rising order."""
    indicators: sparse.csr_array
    taught: np.ndarray

    @classmethod
    def by_shard(cls, model: Model, sample: Sample, places: np.ndarray) -> list[Self]:
        """``model`` has been fitted on ``sample``, each of whose rows has one of ``places``."""
        fitted = model.require_fitted("labelling a corpus").predictions
        rows = np.flatnonzero(fitted.given)
        rows = rows[np.lexsort((places[rows], sample.shards[rows]))]
        cuts = np.searchsorted(sample.shards[rows], range(1, len(sample.shard_rows)))
        indicators = sparse.csr_array(fitted.take(rows).indicators)
        parts = np.split(np.arange(len(rows)), cuts)
        taught = ~fitted.by_person[rows]
        return [cls(places[rows[some]], indicators[some], taught[some]) for some in parts]

    def put_in(self, predictions: Predictions, places: np.ndarray) -> Predictions:
        """``predictions`` are for the rows at ``places``, and are changed."""
        if (is_given := np.isin(places, self.places)).any():
            at = np.searchsorted(self.places, places[is_given])
            predictions.set_given(is_given, self.indicators[at].toarray())
            predictions = predictions.with_taught(np.isin(places, self.places[self.taught]))
        return predictions


@dataclass(frozen=True)
class SampledFit:
    """Predicts each block after a fit on a sample, and keeps the labels that were given."""

    scorer: Scorer
    given: dict[str, GivenLabels]

    @classmethod
    def from_sample(cls, model: Model, corpus: Corpus, sample: Sample, scorer: Scorer) -> Self:
        given = GivenLabels.by_shard(model, sample, sample.rows)
        names = (shard.name for shard in corpus.shards)
        return cls(scorer, dict(zip(names, given, strict=True)))

    def __call__(self, shard: Shard, block: Block) -> Predictions:
        return self.given[shard.name].put_in(self.scorer(block.documents), block.rows)


@dataclass(frozen=True)
class WholeFit:
    """Cuts each block's results from those of a fit on every row, which may have used links."""

    results: Predictions | Results
    first_rows: dict[str, int]

    @classmethod
    def from_results(cls, results: Predictions | Results, corpus: Corpus, runner: Runner) -> Self:
        first_rows, n_rows = dict[str, int](), 0
        for name, length in count_rows(corpus, runner):
            first_rows.setdefault(name, n_rows)
            n_rows += length
        if n_rows != len(results.uninformed):
            raise InputError(
                f"{corpus.name} holds other rows than when it was first read; leave its files "
                "alone during the run"
            )
        return cls(results, first_rows)

    def __call__(self, shard: Shard, block: Block) -> Predictions | Results:
        start = self.first_rows[shard.name] + int(block.rows[0] if len(block) else 0)
        rows = slice(start, start + len(block))
        if isinstance(self.results, Predictions):
            return self.results.take(rows)
        return Results(*(values[..., rows] for values in self.results))


def fit_digest(results: Predictions | Results, names: Sequence[object]) -> str:
    """Tells fits apart by their results for the fitted rows, and the ``names`` of those."""
    digest = hashlib.sha256(ascii(names).encode())
    if isinstance(results, Predictions):
        arrays = [results.probabilities, results.confidence, results.given]
    else:
        arrays = list(results)
    for values in arrays:
        digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()
