"""From ``Documents`` to a ``Collection``: ``fit_features`` for a fit, ``FeatureSpace`` after it."""

import warnings
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..encoders.choice import EncoderOption
from ..errors import InputError, InputTypeError
from ..tables.documents import Documents
from ..tables.graph import node_graph
from ..validation.frames import is_pandas, stack_vectors
from ..validation.matrices import Matrix, as_csr, check_finite
from .collection import EMBEDDINGS, NGRAMS, PAIRS, X_SOURCE, Collection, matrix_collection
from .embeddings import embed_rows, embed_texts
from .memory import Size, count_tokens
from .options import FeatureOptions, Lost
from .run import Run
from .texts import FeaturePlan, Remarks, TextSources, fit_texts

# The number of texts in which the wording of the classes' names is looked for.
NAME_SAMPLE = 2_000


@dataclass(frozen=True)
class FeatureSpace:
    """The columns that a fit chose, and the way to put new documents in them."""

    n_columns: int
    """Of X."""
    texts: TextSources | None = None
    """``None`` if the fit was on a matrix."""
    headings: tuple[str, ...] | None = None
    """The names of the columns, if the matrix was a table."""

    @property
    def column_names(self) -> np.ndarray:
        """The word, the heading or else the number of each column."""
        names = self.headings if self.texts is None else self.texts.tfidf.words
        return np.array(names or [*map(str, range(self.n_columns))], object)

    @property
    def words(self) -> Container[str]:
        """The vocabulary, as ``as_documents`` takes it."""
        return () if self.texts is None else self.texts.tfidf.columns

    @property
    def widths(self) -> dict[str, int]:
        """The number of features that each source has."""
        widths = {X_SOURCE: self.n_columns}
        if self.texts is not None:
            subwords = {NGRAMS: self.texts.ngrams, PAIRS: self.texts.pairs}
            widths |= {name: len(source.keys) for name, source in subwords.items() if source}
            if self.texts.embeddings is not None:
                widths[EMBEDDINGS] = self.texts.embeddings.basis.rank
        return widths

    @property
    def has_embeddings(self) -> bool:
        return EMBEDDINGS in self.widths

    @property
    def takes_vectors(self) -> bool:
        """Whether the fitted texts came with the user's vectors."""
        source = None if self.texts is None else self.texts.embeddings
        return source is not None and source.encoder is None

    @property
    def takes_texts(self) -> bool:
        return self.texts is not None

    @property
    def takes_matrix(self) -> bool:
        """Whether new documents need one: in place of texts, or as their vectors."""
        return self.texts is None or self.takes_vectors

    def read(
        self, documents: Documents, run: Run, encoder: EncoderOption | None = None
    ) -> Collection:
        """Documents that arrive after fitting. ``encoder`` is the option as it now stands."""
        texts, matrix = documents.texts, documents.matrix
        if self.texts is None:
            if texts is not None:
                raise InputError(
                    "X holds texts, but the model was fitted on a matrix; "
                    f"pass a matrix with the same {self.n_columns} columns"
                )
            self._check_headings(_headings(matrix))
            X = as_matrix(matrix, "X")
            if X.shape[1] != self.n_columns:
                raise InputError(
                    f"X has {X.shape[1]} features, but DSGC is expecting {self.n_columns} "
                    "features as input; pass the columns that the model was fitted on"
                )
            return matrix_collection(X, documents.graph, copies=True)
        if texts is None:
            if not (isinstance(matrix, list) and not matrix):
                raise InputError("X holds numbers, but the model was fitted on texts; pass texts")
            texts, matrix = [], None
        if texts and self.takes_vectors == (matrix is None):
            raise InputError(
                "the model was fitted on texts with vectors; pass WithVectors(texts, vectors)"
                if matrix is None
                else "the model was fitted without vectors of yours; pass the texts alone"
            )
        collection = self.texts.read(texts, documents.graph, run)
        if (source := self.texts.embeddings) is None:
            return collection
        if texts and matrix is not None:
            vectors = _read_vectors(matrix, len(texts), len(source.basis.directions))
            return source.read_vectors(vectors, collection, run)
        for_encoder = partial(self.texts.for_encoder, texts, collection)
        option = None if isinstance(encoder, Lost) else encoder
        return source.read_texts(for_encoder, collection, option, run)

    def read_fitted(self, documents: Documents, options: FeatureOptions, run: Run) -> Collection:
        """X, the graph and F of the fitted documents, which a model does not keep whole."""
        settings = None if self.texts is None else self.texts.tfidf.settings
        plan = FeaturePlan(placeholders=bool(self.texts and self.texts.placeholders.phrases))
        needed = FeatureOptions(attribute_filter=options.attribute_filter, features=settings)
        again = fit_features(documents, needed, run, plan)
        if not np.array_equal(again.space.column_names, self.column_names):
            raise InputError("X gives other columns than the model was fitted on; pass the same X")
        return again.collection

    def _check_headings(self, headings: tuple[str, ...] | None) -> None:
        if headings == self.headings:
            return
        if headings and self.headings:
            raise InputError(
                f"X has the feature names {list(headings)!r:.200}, but the model was fitted on "
                f"{list(self.headings)!r:.200}; pass those, in that order"
            )
        has, had = ("has", "without") if headings else ("does not have valid", "with")
        warnings.warn(f"X {has} feature names, but the model was fitted {had} them", stacklevel=5)


class FittedFeatures(NamedTuple):
    space: FeatureSpace
    collection: Collection
    remarks: Remarks
    names: Collection | None = None
    """The descriptions of the classes, as documents."""
    name_cosines: np.ndarray | None = None
    """Those descriptions × some of the texts, by the encoder."""
    sample: Sequence[str] = ()
    """Some of the texts, if there are descriptions."""


def fit_features(
    documents: Documents,
    options: FeatureOptions,
    run: Run,
    plan: FeaturePlan,
    *,
    check_size: Callable[[Size], None] = lambda size: None,
    names: Sequence[str] = (),
) -> FittedFeatures:
    """Fit the sources that ``plan`` names.

    ``check_size`` may refuse the fit before its work starts. ``names`` describe the classes.
    """
    options.check_not_lost()
    texts, matrix, graph = documents.texts, documents.matrix, documents.graph
    if texts is None:
        given = {"features": options.features, "encoder": options.encoder, "classes": names or None}
        for name, value in given.items():
            if value is not None:
                raise InputError(f"{name} applies to texts, but X is a matrix; leave it None")
        rows = as_matrix(matrix, "X")
        n_rows, n_columns = rows.shape
        check_size(Size(n_rows, rows.size, graph.nnz, columns=n_columns))
        F = options.column_filter(n_columns)
        collection = matrix_collection(rows, graph, F, copies=plan.copies)
        space = FeatureSpace(n_columns, headings=_headings(matrix))
        return FittedFeatures(space, collection, Remarks.on_copies(collection, "row"))

    options.texts_to_encode()  # A wrong value is refused even where nothing is encoded.
    vectors = None if matrix is None else _read_vectors(matrix, len(texts))
    if options.encoder is not None and vectors is not None:
        raise InputError("the texts come with vectors of their own; give those or an encoder")
    encoded = options.encoder is not None or vectors is not None
    check_size(Size(len(texts), count_tokens(texts), graph.nnz, encoded))
    sources, collection, remarks = fit_texts(texts, graph, options, plan, run)
    described = sources.read(names, node_graph(None, len(names)), run) if names else None
    spaced = texts[:: 1 + len(texts) // NAME_SAMPLE] if names else ()
    sample, cosines = [text for text in spaced if isinstance(text, str)], None
    if encoded:
        with run.limits_for(collection.X):
            if options.encoder is None:
                embedded = embed_rows(vectors, collection, run)
            else:
                embedded = embed_texts(
                    sources.for_encoder(texts, collection),
                    sources.tfidf.words,
                    collection,
                    options,
                    run,
                    labelled=np.flatnonzero(documents.labelled),
                    names=names,
                    for_labels=plan.for_labels,
                )
        sources, collection = replace(sources, embeddings=embedded.source), embedded.collection
        remarks, cosines = remarks.after(embedded.summary), embedded.name_cosines
        if described is not None and embedded.names is not None:
            described = described.with_source(EMBEDDINGS, embedded.names)
    space = FeatureSpace(len(sources.tfidf.idf), sources)
    return FittedFeatures(space, collection, remarks, described, cosines, sample)


def as_matrix(value: object, name: str) -> Matrix:
    """A user's matrix, in float32. scikit-learn's estimator checks fix the errors' first words."""
    if is_pandas(value) and hasattr(value, "sparse"):
        value = value.sparse.to_coo()
    try:
        matrix: Matrix = value if sparse.issparse(value) else np.asarray(value)
        if matrix.dtype.kind != "c" and not sparse.issparse(matrix):
            with np.errstate(over="ignore"):  # The check for infinity names the cell.
                matrix = np.require(matrix, np.float32, ["C", "A"])
    except (TypeError, ValueError) as error:
        kind = InputTypeError if isinstance(error, TypeError) else InputError
        raise kind(
            f"{name} has several columns, so they must hold numbers ({error!s:.100}); pass one "
            "column of texts, or join them into one"
        ) from error
    if matrix.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must hold real numbers")
    if matrix.shape[:1] == (0,):
        raise InputError(f"{name} has 0 samples; pass at least one document")
    if matrix.ndim != 2:
        raise InputError(
            f"{name} has shape {matrix.shape}, but must be texts or a 2D matrix. Reshape your "
            "data to a row for each document"
        )
    if not matrix.shape[1]:
        raise InputError(
            f"{name} has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required."
        )
    matrix = as_csr(matrix, name, np.float32) if sparse.issparse(matrix) else matrix
    check_finite(matrix, name)
    return matrix


def _read_vectors(vectors: object, n_texts: int, n_columns: int | None = None) -> Matrix:
    """The matrix of ``WithVectors``."""
    matrix = as_matrix(stack_vectors(vectors, "vectors"), "vectors")
    if matrix.shape[0] != n_texts:
        raise InputError(
            f"there are {matrix.shape[0]:,} vectors for {n_texts:,} texts; give one for each"
        )
    if n_columns not in (None, matrix.shape[1]):
        raise InputError(
            f"the vectors have {matrix.shape[1]:,} columns, but the model's had {n_columns:,}"
        )
    return matrix


def _headings(matrix: object) -> tuple[str, ...] | None:
    """The names of a data frame's columns. pandas' numbers are no names."""
    names = list(getattr(matrix, "column_names", None) or getattr(matrix, "columns", ()))
    return tuple(map(str, names)) if any(isinstance(name, str) for name in names) else None
