"""A network on every depth's view and on the linked labels: the scorer of ``head="network"``.

The links are followed once, before training, as in SIGN (Frasca et al., 2020), so the rows are
independent and go in batches. The linked labels enter as in Correct and Smooth (Huang et al.,
2021), but with learned weights, so that links may join unlike classes too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from ..devices import Array, namespace, to_numpy
from ..features.basis import Basis
from ..features.collection import Rows
from ..features.memory import MAX_NETWORK_INPUTS
from ..features.run import Run
from ..features.views import Views
from ..linalg.svd import SLICE_ROWS
from .folds import Folds
from .outputs import indicators
from .ridge import ViewScorer
from .scorer import Credit, CrossFitted, Question
from .supervision import Supervision

# A label's inputs are made without it, and without the others in its one of this many folds.
VOTE_FOLDS = 10
# The most products of votes and vectors. With none, the AUC on minesweeper is 1.6 lower.
MAX_PRODUCTS = 32
# Added to the depths' correlations before whitening, so that their noise is not blown up.
WHITENING_RIDGE = 0.03
# The rows that a card scores at once.
CARD_ROWS = 2**15


@dataclass(frozen=True)
class Ballots:
    """What each label sends along the links. No label sends 0, which favours no class."""

    shares: np.ndarray
    """Of the classes among the labels."""
    sets: np.ndarray | None
    """The classes of each code, if a document may have several."""

    def cast(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The labelled rows, and their class indicators less ``shares``."""
        rows = np.flatnonzero(codes >= 0)
        return rows, indicators(codes[rows], self.sets, len(self.shares)) - self.shares


@dataclass(frozen=True)
class Inputs:
    """A document's inputs, in blocks of depths × columns.

    They are its views; the log of its degree, and that averaged; the votes of the labels near it;
    and its neighbours' mean of their own vectors times their own votes. The last lets what a
    neighbour is like decide what the labels around it mean, which no average of either can.
    """

    views: Views
    linked_depths: np.ndarray
    """The mask of the depths at which degrees and votes are averaged."""
    degrees: np.ndarray
    votes: np.ndarray
    """The last two blocks."""

    @classmethod
    def from_views(
        cls, views: Views, rows: np.ndarray, ballots: np.ndarray, depths: np.ndarray
    ) -> Self:
        """The labelled ``rows`` cast ``ballots``."""
        own = np.log1p(np.diff(views.collection.graph.indptr) * views.linked, dtype=np.float32)
        degrees = np.hstack([own[:, None], *compress(views.smooth(own[:, None]), depths)])
        return cls(views, depths, degrees, _count_votes(views, rows, ballots, depths))

    def take(self, rows: np.ndarray, *, unlinked: bool = False) -> np.ndarray:
        """The blocks of ``rows`` side by side; as if they had no links if ``unlinked``."""
        of_links = [block[rows] * (not unlinked) for block in (self.degrees, self.votes)]
        return np.hstack([self.views.gather(rows, unlinked=unlinked), *of_links])

    def on_device(self, span: slice) -> Array:
        """The same for a ``span`` of rows, on the run's device."""
        of_links = [self.views.run.put(block[span]) for block in (self.degrees, self.votes)]
        return namespace(of_links[0]).concat([self.views.side_by_side(span), *of_links], axis=1)


def _count_votes(
    views: Views, rows: np.ndarray, ballots: np.ndarray, depths: np.ndarray
) -> np.ndarray:
    if not depths.any():
        return np.zeros((len(views.collection), 0), np.float32)
    votes = list(compress(views.spread(rows, ballots, slice(None)), depths))
    products = _products(views, votes[0], np.arange(len(views.collection)))
    if products.size:
        products = next(compress(views.smooth(products), depths))
    return np.hstack([*votes, products])


def _products(views: Views, votes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of ``rows``, its ``votes`` times each of the leading columns of its vector."""
    n_classes, rank = votes.shape[1], views.bases[-1].rank
    leading = slice(rank - _count_leading(views.bases, n_classes), None)
    parts = np.array_split(rows, 1 + len(rows) // SLICE_ROWS)
    vectors = np.vstack([views.unsmoothed[-1][part][:, leading].copy() for part in parts])
    return np.einsum("ij,ic->ijc", vectors, votes).reshape(len(rows), vectors.shape[1] * n_classes)


def _count_leading(bases: Sequence[Basis], n_classes: int) -> int:
    return min(bases[-1].rank, MAX_PRODUCTS // n_classes)


@dataclass(frozen=True)
class NetworkScorer:
    """One base learner: ``relu(inputs @ weights + hidden_bias) @ output_weights + bias``."""

    weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    bias: np.ndarray
    ballots: Ballots
    linked_depths: np.ndarray
    """Whether each depth followed links in the fit."""
    n_learners = 1

    def inputs(self, views: Views, codes: np.ndarray) -> Inputs:
        return Inputs.from_views(views, *self.ballots.cast(codes), self.linked_depths)

    def hidden(self, inputs: Array) -> Array:
        xp, hidden = namespace(inputs), inputs @ self.weights
        hidden += self.hidden_bias
        return xp.maximum(hidden, xp.zeros_like(self.hidden_bias), out=hidden)

    def scores(self, views: Views, codes: np.ndarray) -> Iterator[np.ndarray]:
        inputs, n = self.inputs(views, codes), len(views.collection)
        scores = np.tile(self.bias, (n, 1))
        put, step = views.run.put, CARD_ROWS if views.run.device else SLICE_ROWS
        first = replace(self, weights=put(self.weights), hidden_bias=put(self.hidden_bias))
        second = put(self.output_weights)
        for start in range(0, n, step):
            span = slice(start, start + step)
            scores[span] += to_numpy(first.hidden(inputs.on_device(span)) @ second)
        yield scores

    def explain(
        self, views: Views, codes: np.ndarray, asked: Question, factors: np.ndarray, credit: Credit
    ) -> None:
        # The network is linear as long as the same hidden units are active.
        inputs = self.inputs(views, codes)
        (active,) = self.hidden(inputs.take(np.array([asked.row]))) > 0
        on_views, on_votes, on_products = self._linear(views.bases, active)
        on_views.explain(views, codes, asked, factors, credit)
        if not self.linked_depths.any():
            return
        reach, contrast = asked.reach[self.linked_depths], factors[0] * asked.contrast
        rows, ballots = self.ballots.cast(codes)
        voters, near, labelled = np.intersect1d(asked.near, rows, return_indices=True)
        by_depth = on_votes @ contrast @ ballots[labelled].T
        credit.documents[voters] += (reach[:, near] * by_depth).sum(axis=0)
        products = _products(views, inputs.votes[asked.near, : len(self.bias)], asked.near)
        credit.documents[asked.near] += reach[0] * (products @ (on_products[0] @ contrast))

    def column_weights(
        self,
        bases: Sequence[Basis],
        single_words: Mapping[str, Rows],
        factors: np.ndarray,
        run: Run,
    ) -> np.ndarray | float:
        """With each hidden unit taken to be active half of the time."""
        return self._linear(bases, 0.5)[0].column_weights(bases, single_words, factors, run)

    def _linear(
        self, bases: Sequence[Basis], active: np.ndarray | float
    ) -> tuple[ViewScorer, np.ndarray, np.ndarray]:
        """The slopes on the views, the votes and the products, with so ``active`` hidden units."""
        shapes = block_shapes(bases, self.linked_depths, len(self.bias))
        slopes = (self.weights * active) @ self.output_weights
        *on_views, _, on_votes, on_products = _blocks(slopes, shapes)
        return ViewScorer(on_views, self.bias), on_votes, on_products


def block_shapes(
    bases: Sequence[Basis], linked_depths: np.ndarray, n_classes: int
) -> list[tuple[int, int]]:
    """The depths and the columns of each block of ``Inputs``."""
    n_linked = int(linked_depths.sum())
    of_views = [(len(linked_depths), basis.rank) for basis in bases]
    products = min(n_linked, 1), _count_leading(bases, n_classes) * n_classes
    return [*of_views, (1 + n_linked, 1), (n_linked, n_classes), products]


def count_inputs(bases: Sequence[Basis], linked_depths: np.ndarray, n_classes: int) -> int:
    return int(np.prod(block_shapes(bases, linked_depths, n_classes), axis=1).sum())


def fit_network(
    views: Views, folds: Folds, rng: np.random.Generator, *, degrees: bool
) -> CrossFitted | None:
    """A network without each fold of the labels. Their mean stands for the fit to all of them.

    Without ``degrees``, the numbers of links get no weight. Held-out labels stop the training, so
    there is no network if no class has two.
    """
    from .network_training import Examples, train_networks

    labels, n_classes, depths = folds.labels, folds.labels.n_classes, np.array(views.moves)
    if not folds.n_folds:
        return None
    counts = labels.counts(labels.given)
    ballots = Ballots((counts / (labels.weights @ labels.given)).astype(np.float32), labels.sets)
    inputs = Inputs.from_views(views, *ballots.cast(labels.codes), depths)
    _hide_own_votes(inputs, labels, ballots, rng)

    shapes = block_shapes(views.bases, depths, n_classes)
    width = count_inputs(views.bases, depths, n_classes)
    entries = np.union1d(folds.training(MAX_NETWORK_INPUTS // width)[0], folds.held)
    rows = inputs.take(labels.rows[entries])
    centre = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    rows -= centre
    mixes = [_whitening(block) for block in _blocks(rows.T, shapes)]
    mixes[len(views.bases)] *= degrees
    _mix(rows.T, mixes, shapes)
    examples = Examples(
        rows,
        labels.indicators(entries),
        costs=(labels.weights * folds.masks[:-1])[:, entries].T,
        held=np.searchsorted(entries, folds.held),
        held_from=folds.fit_of,
        exclusive=labels.sets is None,
    )
    weights, hidden_bias, output_weights, bias = train_networks(examples, views.run, rng)
    _mix(weights, [mix.T for mix in mixes], shapes)
    hidden_bias -= centre @ weights
    mean = output_weights.reshape(-1, n_classes) / np.float32(folds.n_folds), bias.mean(axis=0)
    scorer = NetworkScorer(weights, hidden_bias, *mean, ballots, depths)

    def by_fit(*, unlinked: bool) -> np.ndarray:
        hidden = scorer.hidden(inputs.take(folds.scored, unlinked=unlinked))
        by_network = hidden.reshape(len(hidden), folds.n_folds, -1).swapaxes(0, 1)
        scores = by_network @ output_weights + bias[:, None]
        return np.concatenate([scores, scores.mean(axis=0, keepdims=True)])[None]

    return CrossFitted(scorer, by_fit(unlinked=False), by_fit(unlinked=True))


def _hide_own_votes(
    inputs: Inputs, labels: Supervision, ballots: Ballots, rng: np.random.Generator
) -> None:
    """Count the votes at each labelled row again, without its own or those of its copies.

    A label comes back to its row over any link and back, and the network would learn to read it.
    """
    rows, values = ballots.cast(labels.codes)
    fold_of = rng.integers(VOTE_FOLDS, size=len(labels.first))[labels.first[rows]]
    values *= VOTE_FOLDS / (VOTE_FOLDS - 1)
    for fold in np.unique(fold_of):
        hidden = fold_of == fold
        votes = _count_votes(inputs.views, rows, values * ~hidden[:, None], inputs.linked_depths)
        inputs.votes[rows[hidden]] = votes[rows[hidden]]


def _whitening(block: np.ndarray) -> np.ndarray:
    """Depths × depths: what decorrelates the depths of a centred block, at a variance of 1.

    Deep views are faint and much alike, and gradient descent would be slow to find what is in their
    differences. The columns keep their relative sizes, which say how far each can be trusted.
    """
    covariance = np.einsum("acr,bcr->ab", block, block, dtype=np.float64) / block.shape[2]
    spreads = np.sqrt(covariance.diagonal())
    # A depth that is the same in every row has only rounding error to offer.
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-5)
    values, axes = np.linalg.eigh(covariance * scales * scales[:, None])
    whitening = axes / np.sqrt(values.clip(0) + WHITENING_RIDGE) @ axes.T * scales
    return whitening.astype(np.float32)


def _mix(
    matrix: np.ndarray, mixes: Sequence[np.ndarray], shapes: Sequence[tuple[int, int]]
) -> None:
    """Multiply the depths of each block of ``matrix`` by its one of ``mixes``, in place."""
    for block, mix in zip(_blocks(matrix, shapes), mixes, strict=True):
        block[:] = np.tensordot(mix, block, 1)


def _blocks(matrix: np.ndarray, shapes: Sequence[tuple[int, int]]) -> list[np.ndarray]:
    """Views of a ``matrix`` that has a row for each input: depths × columns × its own columns."""
    parts = np.split(matrix, np.cumsum(np.prod(shapes, axis=1))[:-1])
    return [part.reshape(*s, matrix.shape[1]) for part, s in zip(parts, shapes, strict=True)]
