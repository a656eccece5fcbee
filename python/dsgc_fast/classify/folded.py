"""``Folded``: a model as one table, which scores texts without links in a single pass.

Without links every depth of a basis has the same vectors, and every scorer is linear. So the whole
stack adds up to one set of weights on the vectors, and one on each source's features.

A row's length needs its whole vector, so a word's entry is wide even for two classes. It holds
32-bit floats, since 16-bit integers moved some probabilities by nearly 10⁻⁴.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple, Self, cast

import numpy as np

from .._native.text import Table, Vocabulary
from ..features.basis import Basis
from ..features.collection import EMBEDDINGS, NGRAMS, PAIRS, X_SOURCE
from ..features.run import Run
from ..features.subwords import NGrams, Pairs
from ..features.texts import TextSources
from ..tables.readers.rich_text import visible_text
from ..tables.strings import Strings
from ..text.corpus import checked_documents
from ..text.vocabulary import Rule
from .logistic import FeatureScorer, SparseWeights
from .novelty import Centres, Distances
from .ridge import ViewScorer
from .stack import Stack

Features = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Keys, their idf, the places of those that have scores, and a row of scores for each of those."""
Points = tuple[np.ndarray, np.ndarray]
"""Rows over the last bases, and what each basis adds to a text's squared length among them."""


class Parts(NamedTuple):
    """What the kernel builds its table from. ``text/table/mod.rs`` describes them."""

    fold: bool
    vocabulary: Vocabulary
    idf: np.ndarray
    sublinear: bool
    normalize: bool
    familiar: np.ndarray
    passages: tuple[np.ndarray, np.ndarray]
    opening: int
    bases: list[tuple[np.ndarray, ...]]
    word_scores: np.ndarray
    ngrams: tuple[Features, tuple[int, int], float, Rule] | None
    pairs: Features | None
    vector_weights: np.ndarray
    bias: np.ndarray


class Scored(NamedTuple):
    """What the table finds in each text."""

    logits: np.ndarray
    fingerprints: np.ndarray
    known: np.ndarray
    """Whether it has a word with a vector, or a feature with a weight."""
    distances: Distances


@dataclass(frozen=True)
class Folded:
    table: Table
    sources: TextSources
    bases: Sequence[Basis]

    @classmethod
    def from_stack(cls, stack: Stack, bases: Sequence[Basis], sources: TextSources) -> Self:
        tfidf, ngrams, settings = sources.tfidf, sources.ngrams, sources.tfidf.settings
        on_vectors, on_features, bias = _unlinked_weights(stack, bases)
        word_scores = np.zeros((len(tfidf.idf), len(bias) + 1), np.float32)
        columns, scores = _merged(on_features[X_SOURCE], len(tfidf.idf), len(bias))
        word_scores[columns] = scores

        def features(source: NGrams | Pairs, name: str) -> Features:
            return source.keys, source.idf, *_merged(on_features[name], len(source.keys), len(bias))

        def arrays(basis: Basis) -> tuple[np.ndarray, ...]:
            if basis.source == EMBEDDINGS and sources.embeddings is not None:
                basis = sources.embeddings.basis
            parts = basis.directions, basis.centre, basis.scales
            return tuple(np.ascontiguousarray(part, np.float32) for part in parts)

        spelled, passages = None, (np.zeros(0, np.uint64), np.zeros(0, np.uint32))
        if ngrams is not None:
            spelled = features(ngrams, NGRAMS), ngrams.sizes, ngrams.unknown_idf or 0.0, tfidf.rule
        if tfidf.passages is not None:
            passages = tfidf.passages.keys, tfidf.passages.counts
        parts = Parts(
            fold=bool(settings.fold),
            vocabulary=tfidf.vocabulary,
            idf=tfidf.idf,
            sublinear=bool(settings.sublinear_tf),
            normalize=bool(settings.normalize),
            familiar=~tfidf.rare,
            passages=passages,
            opening=sources.opening,
            bases=list(map(arrays, bases)),
            word_scores=word_scores,
            ngrams=spelled,
            pairs=features(sources.pairs, PAIRS) if sources.pairs else None,
            vector_weights=np.ascontiguousarray(np.vstack(on_vectors).T),
            bias=bias,
        )
        return cls(Table(parts), sources, bases)

    def score(
        self,
        texts: Sequence[object],
        n_threads: int | None,
        prototypes: np.ndarray | None = None,
        centres: Centres | None = None,
    ) -> Scored | None:
        """With the distances from any ``prototypes`` and ``centres``.

        ``None`` if a document is a list of tokens or a path.
        """
        settings = self.sources.tfidf.settings
        if not isinstance(texts, Strings):
            checked_documents(texts, min_names=2)
        texts = self.sources.placeholders.apply(texts, settings)
        of_x = np.array([basis.source == X_SOURCE for basis in self.bases], np.float32)
        points = (
            None if prototypes is None else (np.ascontiguousarray(prototypes, np.float32), of_x),
            centres.without_links([basis.rank for basis in self.bases]) if centres else None,
        )

        def run(some: Sequence[object], skips_markup: bool) -> list[np.ndarray] | None:
            strings = some if isinstance(some, Strings) else None
            found = self.table.score(some, strings, points, skips_markup, n_threads)
            return [array.reshape(len(some), -1) for array in found] if found else None

        if (arrays := run(texts, bool(settings.strip_html))) is None:
            return None
        if len(rows := np.flatnonzero(arrays[-1])):
            visible = run([visible_text(cast("str", texts[row])) for row in rows.tolist()], False)
            for array, part in zip(arrays, visible or (), strict=True):
                array[rows] = part
        logits, fingerprints, cosines, unfamiliar, known, _ = arrays
        distances = Distances(
            isolation=None if prototypes is None else 1 - cosines[:, 0],
            unfamiliar=None if self.sources.ngrams is None else unfamiliar[:, 0],
            class_cosines=None if centres is None else cosines[:, 1],
        )
        return Scored(logits, fingerprints[:, 0], known[:, 0], distances)


class FoldedCache:
    """The table of a model and of its copies. It is made on first use, and is not pickled."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._held: tuple[Stack, Folded] | None = None

    def get(self, stack: Stack, bases: Sequence[Basis], sources: TextSources) -> Folded:
        def held() -> Folded | None:
            if (pair := self._held) is None or pair[0] is not stack:
                return None
            return pair[1] if pair[1].bases is bases and pair[1].sources is sources else None

        if folded := held():
            return folded
        with self._lock:  # Threads that start together must not each make a table.
            folded = held() or Folded.from_stack(stack, bases, sources)
            self._held = stack, folded
        return folded

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()


def can_fold(bases: Sequence[Basis], sources: TextSources) -> bool:
    """Whether a text's vectors need nothing but its words."""
    if (embeddings := sources.embeddings) is not None:
        if not embeddings.distilled or embeddings.anchors is not None:
            return False
        if not embeddings.basis.angular or bases[0].source != EMBEDDINGS:
            return False
        bases = bases[1:]
    plain = all(basis.angular and basis.source == X_SOURCE for basis in bases)
    return plain and sources.tfidf.settings.tokenizer is None


def _unlinked_weights(
    stack: Stack, bases: Sequence[Basis]
) -> tuple[list[np.ndarray], dict[str, list[SparseWeights]], np.ndarray]:
    """The weights on each basis's vectors, those of each scorer on each source, and the bias."""
    bias = stack.offsets[0].astype(np.float32)
    on_vectors = [np.zeros((basis.rank, len(bias)), np.float32) for basis in bases]
    on_features: dict[str, list[SparseWeights]] = {X_SOURCE: [], NGRAMS: [], PAIRS: []}
    # The votes of linked labels are the only other scorer, and are 0 here.
    for scorer, factors in stack.parts():
        factor = np.float32(factors[0].sum())
        if isinstance(scorer, ViewScorer):
            bias += factor * scorer.bias
            for total, by_depth in zip(on_vectors, scorer.weights, strict=True):
                total += factor * by_depth.sum(axis=0)
        elif isinstance(scorer, FeatureScorer):
            bias += factor * scorer.bias
            if scorer.vector_weights is not None:
                on_vectors[-1] += factor * scorer.vector_weights
            for name, weights in scorer.weights.items():
                features, values = weights.formed(Run())
                if name == EMBEDDINGS:
                    on_vectors[0][features] += factor * values
                else:
                    on_features[name].append(SparseWeights(features, factor * values))
    return on_vectors, on_features, bias


def _merged(
    parts: Sequence[SparseWeights], n_features: int, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features that any part has, and their summed weights with a last column of ones."""
    used = np.zeros(n_features, bool)
    for part in parts:
        used[part.features] = True
    features, places = np.flatnonzero(used), np.cumsum(used) - 1
    scores = np.zeros((len(features), n_classes + 1), np.float32)
    scores[:, -1] = 1
    for part in parts:
        scores[places[part.features], :-1] += part.values
    return features.astype(np.uintp), scores
