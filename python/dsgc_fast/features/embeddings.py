"""The source of dense vectors beside the words: an encoder's, or a user's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .._native import pool
from ..encoders import transformer
from ..encoders.choice import EncoderOption, Identity, Machine, choose
from ..encoders.encoder import Ensemble
from ..encoders.passages import as_text, bytes_read, distinct_texts
from ..linalg.rows import best_scale, row_hashes, sample_rows, take_rows, unit_rows
from ..tables.graph import node_graph
from ..validation.matrices import Matrix
from .basis import AXIS_DOCUMENTS, Basis, fit_bases
from .collection import EMBEDDINGS, Collection, matrix_collection
from .neighbours import Anchors
from .options import Distil, FeatureOptions
from .run import Run

# The leading axes that are kept, for each model of an encoder.
RANK = 128
# Under distil="auto", the most text that is encoded.
AUTO_BYTES = 8_000_000
# What a card saves a small encoder on a byte of text, counted in sparse multiply-adds.
_WORK_PER_BYTE = 4e4
# The ridge regression that distils an encoder: λ, and the steps of conjugate gradients.
PENALTY, ITERATIONS = 0.5, 15


@dataclass(frozen=True)
class Embeddings:
    """Turns documents into centred vectors on their leading axes, smoothed over similar ones."""

    basis: Basis
    """For the encoder's vectors or the user's rows; if ``distilled``, for the rows of X."""
    encoder: Identity | None
    """``None`` where the user brings the vectors."""
    distilled: bool
    anchors: Anchors | None = None

    def read_vectors(self, matrix: Matrix, collection: Collection, run: Run) -> Collection:
        """``collection`` with this source, from the user's ``matrix``."""
        return self._with_rows(matrix, _told_apart(collection, matrix), run)

    def read_texts(
        self,
        texts: Callable[[], Sequence[object]],
        collection: Collection,
        option: EncoderOption | None,
        run: Run,
    ) -> Collection:
        """``collection`` with this source. Only an encoder that has to run asks for ``texts``."""
        if not len(collection):
            return collection.with_source(EMBEDDINGS, np.zeros((0, self.basis.rank), np.float32))
        if self.distilled:
            return self._with_rows(collection.X, collection, run)
        assert self.encoder is not None
        strings = [as_text(text) for text in texts()]
        encoder = self.encoder.reopen(option, _machine(len(strings) * bytes_read(strings), run))
        return self._with_rows(encoder.vectors(strings, run.progress), collection, run)

    def originals(self, rows: Matrix, width: int | None = None) -> np.ndarray | None:
        """The first columns of ``rows``, if those are vectors whose directions can be compared."""
        return rows[:, :width] if isinstance(rows, np.ndarray) and self.basis.angular else None

    def _with_rows(self, rows: Matrix, collection: Collection, run: Run) -> Collection:
        vectors = self.basis.embed(rows, run)[0]
        if self.anchors is not None:
            isolation = self.anchors.smooth(vectors, run, originals=self.originals(rows))
            collection = replace(collection, isolation=isolation)
        return collection.with_source(EMBEDDINGS, vectors)


@dataclass(frozen=True)
class Embedded:
    """A fitted source, with the collection that has its rows."""

    source: Embeddings
    collection: Collection
    summary: str
    names: np.ndarray | None = None
    """The vectors of the classes' descriptions."""
    name_cosines: np.ndarray | None = None
    """Those descriptions × some of the texts, as the encoder has them, with no centring."""


def embed_rows(matrix: Matrix, collection: Collection, run: Run) -> Embedded:
    """Fit the source to a user's ``matrix``."""
    source = Embeddings(_basis(matrix, run), None, False)
    summary = f"The given vectors of {matrix.shape[1]:,} columns count beside the words."
    collection = _told_apart(collection, matrix)
    return _smoothed(source, matrix, collection, collection.first, summary, run)


def _told_apart(collection: Collection, matrix: Matrix) -> Collection:
    """``collection``, in which copies must have the same row of ``matrix`` too."""
    return replace(collection, fingerprints=collection.fingerprints ^ row_hashes(matrix))


def embed_texts(
    texts: Sequence[object],
    words: Sequence[str],
    collection: Collection,
    options: FeatureOptions,
    run: Run,
    *,
    labelled: np.ndarray,
    names: Sequence[str],
    for_labels: bool,
) -> Embedded:
    """Fit the source to the encoder's vectors.

    ``words`` name the columns of X, ``labelled`` picks rows, and ``names`` describe the classes.
    """
    assert options.encoder is not None
    # Texts with the same tokens may still differ to an encoder, as "ok?" and "ok!" do.
    strings, first = distinct_texts(texts)
    distinct, places = np.unique(first, return_inverse=True)
    size, with_labels = bytes_read(strings), np.unique(places[labelled])
    sample = _to_encode(len(strings), size, with_labels, options.texts_to_encode())
    machine = _machine(len(sample) * size, run)
    encoder = choose(options.encoder, strings, machine, for_labels=for_labels)
    n_models = len(encoder.members) if isinstance(encoder, Ensemble) else 1
    of_names = encoder.vectors(names, run.progress) if names else None
    urgent = np.flatnonzero(np.isin(sample, with_labels))
    vectors = encoder.vectors([strings[place] for place in sample], run.progress, first=urgent)
    basis = _basis(vectors, run, RANK * n_models)
    identity = Identity.from_encoder(options.encoder, encoder)
    summary = f"The encoder is {identity}."
    if len(sample) == len(strings):
        source, rows = Embeddings(basis, identity, False), vectors[places]
    else:
        known = sparse.csr_array(collection.X[distinct[sample]])
        on_words = _on_words(basis, known, vectors, encoder.vectors(words, run.progress), run)
        source, rows = Embeddings(on_words, identity, True), collection.X
        summary += (
            f" It read {len(sample):,} of the {len(strings):,} texts, and a linear map from "
            "the words, distilled from it, gave every text its vector."
        )
    # To e5 any two texts are alike, so only the first model can show that a text or name is far.
    width = vectors.shape[1] // n_models
    embedded = _smoothed(source, rows, collection, first, summary, run, width)
    if of_names is None:
        return embedded
    some = sample_rows(np.arange(len(vectors)), AXIS_DOCUMENTS, np.random.default_rng(0))
    cosines = unit_rows(of_names[:, :width]) @ unit_rows(vectors[some, :width]).T
    return replace(embedded, names=basis.embed(of_names, run)[0], name_cosines=cosines)


def distil_encoder(
    option: EncoderOption, texts: Sequence[object], X: Matrix, words: Sequence[str], run: Run
) -> tuple[Basis, Identity]:
    """A basis of X that stands in for the encoder and its anchors, so that it folds into a table.

    ``texts`` are those of the first rows of ``X``. All the rows' vectors are then smoothed over
    their neighbours, and the map is fitted again, to those.
    """
    strings = [as_text(text) for text in texts]
    encoder = choose(option, strings, _machine(len(strings) * bytes_read(strings), run))
    vectors, of_words = (encoder.vectors(each, run.progress) for each in (strings, words))
    X = sparse.csr_array(X)
    basis = _on_words(_basis(vectors, run), X[: len(strings)], vectors, of_words, run)
    smoothed = basis.embed(X, run)[0]
    Anchors.fit(smoothed, np.arange(len(smoothed)), run)
    weights = _distil(X, smoothed, basis.directions * basis.scales, run)
    return Basis.uncentred(weights, angular=True), Identity.from_encoder(option, encoder)


def _on_words(
    basis: Basis, X: sparse.csr_array, vectors: np.ndarray, of_words: np.ndarray, run: Run
) -> Basis:
    """The ``basis`` of the encoder's ``vectors``, moved to the same documents' rows of ``X``."""
    weights = _distil(X, vectors @ basis.directions, of_words @ basis.directions, run)
    return replace(basis, directions=weights)


def _to_encode(n_texts: int, n_bytes: float, labelled: np.ndarray, distil: Distil) -> np.ndarray:
    """The places, among the distinct texts, of those to encode. Each has about ``n_bytes``."""
    places = np.arange(n_texts)
    if distil is None:
        return places
    size = distil if isinstance(distil, int) else int(AUTO_BYTES / (n_bytes + 1))
    # A seed of its own gives every round of labelling the same sample, which is in the cache.
    rng = np.random.default_rng(0)
    return np.union1d(sample_rows(places, size, rng), sample_rows(labelled, size, rng))


def _distil(S: sparse.csr_array, E: np.ndarray, V: np.ndarray, run: Run) -> np.ndarray:
    """A linear map W from X to the encoder's space.

    With V the vectors of the vocabulary's words, and E those of the documents whose rows are S,

        W = a V + argmin ‖S D − (E − a S V)‖² + λ ‖D‖²

    where a is the best scale for V alone. A word that no such document has keeps its own vector.
    """
    run.progress("Distilling", 0, 0)
    # Single words share a direction that documents lack, so V is centred first.
    V = V - np.average(V, axis=0, weights=S.sum(axis=0) + 1e-6).astype(np.float32)
    sums = run.multiply(S, V)
    scale = best_scale(sums, E)
    return scale * V + _ridge(S, E - scale * sums, run)


def _ridge(S: sparse.csr_array, wanted: np.ndarray, run: Run) -> np.ndarray:
    """Conjugate gradients on (S Sᵀ + λ I) A = wanted, a column at a time; the answer is Sᵀ A."""
    transposed = S.T.tocsr()
    dual, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted.copy()
    squares = np.square(residual).sum(axis=0)
    for _ in range(ITERATIONS):
        image = run.multiply(S, run.multiply(transposed, direction)) + PENALTY * direction
        step = squares / np.maximum((direction * image).sum(axis=0), 1e-30)
        dual += step * direction
        residual -= step * image
        before, squares = squares, np.square(residual).sum(axis=0)
        direction = residual + squares / np.maximum(before, 1e-30) * direction
    return run.multiply(transposed, dual)


def _smoothed(
    source: Embeddings,
    rows: Matrix,
    collection: Collection,
    first: np.ndarray,
    summary: str,
    run: Run,
    width: int | None = None,
) -> Embedded:
    """Isolation is measured in the first ``width`` columns of ``rows``."""
    vectors = source.basis.embed(rows, run)[0]
    anchors, isolation = Anchors.fit(vectors, first, run, source.originals(rows, width))
    collection = replace(collection.with_source(EMBEDDINGS, vectors), isolation=isolation)
    return Embedded(replace(source, anchors=anchors), collection, summary)


def _basis(matrix: Matrix, run: Run, rank: int = RANK) -> Basis:
    matrix = take_rows(matrix, sample_rows(np.arange(matrix.shape[0]), AXIS_DOCUMENTS, run.rng))
    unlinked = matrix_collection(matrix, node_graph(None, matrix.shape[0]))
    return fit_bases(unlinked, [(None, rank)], run)[0]


def _machine(n_bytes: float, run: Run) -> Machine:
    work, loading = n_bytes * _WORK_PER_BYTE, transformer.seconds_to_import()
    device = run.placed(work, needs_float64=False, loading=loading).device
    return Machine(device, pool.resolve_threads(run.n_threads), run.progress.refused)
