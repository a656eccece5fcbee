"""From counts of words to short vectors: through related words, and through spelling."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._native.text import Vocabulary
from ..devices import fetch_rows
from ..features.basis import MAX_DOCUMENTS, Basis, fit_bases, leading_directions
from ..features.collection import X_SOURCE, Collection, Rows
from ..features.projection import Joined
from ..features.run import Run
from ..features.subwords import NGrams
from ..filters import Filter
from ..linalg.rows import normalize_rows, sample_rows, squared_lengths, unit_rows
from ..sparse import scale

RANK, GUIDED_RANK, ROUGH_RANK = 120, 56, 64
# The lengths of the two word vectors, against 1 for an encoder's.
RELATED, SPELLED = 0.8, 0.6
# The basis of the n-grams reads only the commonest, since each adds a row to its iteration.
BASIS_NGRAMS = 2**15
# A word's own evidence on its topicality counts as much as the usual value at this many documents.
PRIOR_DOCUMENTS = 5
TOPICALITY_POWER = 0.75
# A word of a repeated passage has under this share of its row's largest weight.
DISCOUNTED = 0.05


def word_vectors(
    collection: Collection, words: Sequence[str] | None, G: Filter | None, run: Run
) -> Joined:
    """The bases of X F and of the n-grams of the ``words``; with no words, of X F and of X.

    A word in a share p of the documents is weighed (1 − p)² and by its :func:`topicality`. That
    does the work of a stop list in any language: function words would group documents by style.
    """
    rows = sample_rows(collection.distinct, MAX_DOCUMENTS, run.rng)
    sample, F = replace(collection.take(rows), rare=collection.rare), collection.F
    X = sparse.csr_array(sample.X)
    weights = np.square(1 - X.count_nonzero(axis=0) / (len(rows) + 1)).astype(np.float32)
    (rough,) = _bases(sample, weights, [F], ROUGH_RANK, run)
    if G is None:
        vectors = rough.embed(X, run)[0]
    else:
        vectors = unit_rows(fetch_rows(run.apply(G, rough.project(collection.X, run)[0]), rows))
    weights *= topicality(
        _without_signatures(X, np.isin(rows, collection.repeated[:, 0])), vectors, run
    )
    filters = [F, None] if words is None and F is not None else [F]
    bases = _bases(sample, weights, filters, RANK, run)
    if words is not None:
        bases.append(_ngram_basis(X, weights, words, run))
    return Joined((*bases,), (RELATED, SPELLED)[: len(bases)])


def guided_vectors(collection: Collection, G: Filter, k: int, run: Run) -> Joined:
    """The basis of G X, for documents whose topics stand out only after G."""
    # G needs every row, so this saves on vectors and passes in place of documents.
    rank = min(RANK, max(GUIDED_RANK, k))
    directions = leading_directions(collection.X, G, None, rank, run, passes=2)
    X = collection.X[sample_rows(collection.distinct, MAX_DOCUMENTS, run.rng)]
    return Joined((_centred(X, directions, run),), (1.0,))


def topicality(X: sparse.csr_array, vectors: np.ndarray, run: Run) -> np.ndarray:
    """For each column, from 0 to 1, how alike the documents are that have it.

    That is the mean cosine between their unit ``vectors``, over that of the median column.
    """
    present = sparse.csr_array((X != 0).T, dtype=np.float32)
    counts = np.diff(present.indptr)
    pairs = squared_lengths(run.multiply(present, vectors)) - present @ squared_lengths(vectors)
    cosines = pairs / np.maximum(counts * (counts - 1.0), 1)
    measured = cosines[counts >= PRIOR_DOCUMENTS]
    if not len(measured) or (usual := np.median(measured)) <= 0:
        return np.ones(len(counts), np.float32)
    others = (counts - 1).clip(0)
    shrunk = (others * cosines / usual + PRIOR_DOCUMENTS) / (others + PRIOR_DOCUMENTS)
    return (shrunk.clip(1e-3, 1) ** TOPICALITY_POWER).astype(np.float32)


def _without_signatures(X: sparse.csr_array, signed: np.ndarray) -> sparse.csr_array:
    """X less the discounted words of the ``signed`` rows, which would seem to be in any topic."""
    if not signed.any():
        return X
    floors = np.repeat(DISCOUNTED * X.max(axis=1).toarray().ravel() * signed, np.diff(X.indptr))
    return sparse.csr_array((X.data * (X.data >= floors), X.indices, X.indptr), X.shape)


def _weighed(X: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """With unit rows, so that a document counts no less for having had common words."""
    X = scale(X, None, weights)
    return scale(X, (squared_lengths(X).clip(1e-60) ** -0.5).astype(np.float32), None)


def _bases(
    sample: Collection,
    weights: np.ndarray,
    filters: list[Filter | None],
    rank: int,
    run: Run,
) -> list[Basis]:
    weights = weights.copy()
    weights[sample.rare] = 0
    sources = {X_SOURCE: Rows(_weighed(sparse.csr_array(sample.X), weights))}
    plans = [(F, rank) for F in filters]
    bases = fit_bases(replace(sample, sources=sources), plans, run)
    return [replace(basis, directions=basis.directions * weights[:, None]) for basis in bases]


def _ngram_basis(X: sparse.csr_array, weights: np.ndarray, words: Sequence[str], run: Run) -> Basis:
    """With C the character n-grams of each word, C times the leading directions of X C."""
    vocabulary, counts = Vocabulary(words), X.count_nonzero(axis=0)
    with run.job() as job:
        ngrams = NGrams.fit(vocabulary, counts, X.shape[0], job, most=BASIS_NGRAMS, min_documents=2)
        C = ngrams.spell(vocabulary, job)
    if not (width := C.shape[1]):
        return Basis.uncentred(np.zeros((len(words), 1), np.float32), angular=True)
    start = run.rng.random((width, min(RANK, width)), np.float32) - np.float32(0.5)
    right = run.iterate(run.chain(_weighed(X, weights), C), start, 3)
    return _centred(X, run.multiply(C, right) * weights[:, None], run)


def _centred(X: sparse.csr_array, directions: np.ndarray, run: Run) -> Basis:
    vectors = run.multiply(X, directions)
    n_known = int(np.count_nonzero(normalize_rows(vectors)))
    centre = vectors.sum(axis=0) / np.float32(max(n_known, 1))
    return replace(Basis.uncentred(directions, angular=True), centre=centre)
