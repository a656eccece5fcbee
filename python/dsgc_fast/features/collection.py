"""``Collection``: the documents as each source's rows, with their links and their copies."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from .._native.text import Vocabulary
from ..filters import Filter
from ..linalg.rows import row_hashes
from ..text.repeats import first_copies
from ..text.streamed import Streamed
from ..validation.matrices import Matrix
from .run import Run

# The sources' names. The first gives X, from the words of texts or from a user's matrix.
X_SOURCE, NGRAMS, PAIRS = "X", "ngrams", "pairs"
# An encoder's vectors, or a user's own beside the texts.
EMBEDDINGS = "embeddings"

# With fewer columns, a row is a point on a map and not a direction among topics.
FEW_COLUMNS = 32
# Past this many documents, the classifier streams its sources and packs its views.
LARGE = 100_000


class Kind(Enum):
    """What the values of X are."""

    COUNTS = "counts"
    """Weighted counts of words: mostly zeros, and never negative."""
    NUMBERS = "numbers"
    """Anything else, such as measurements or an encoder's vectors."""


@dataclass(frozen=True)
class Rows:
    """One source's features of each document: ``terms @ parts``, which is never formed whole."""

    terms: Matrix
    """Documents × terms, in float32. A large collection's may be ``Streamed``."""
    parts: sparse.csr_array | None = None
    """Terms × features, or ``None`` where the terms are the features."""
    words: tuple[Vocabulary, ...] = ()
    """With ``parts``, the terms are words: these, one vocabulary after another."""

    @classmethod
    def identity(cls, n_terms: int) -> Self:
        """Documents that are each one term."""
        return cls(sparse.eye_array(n_terms, dtype=np.float32, format="csr"))

    @property
    def entries_per_row(self) -> float:
        """About how many features a document has."""
        per_term = 1 if self.parts is None else self.parts.nnz / max(self.parts.shape[0], 1)
        return self.terms.size / max(self.terms.shape[0], 1) * per_term

    def whole(self) -> Self:
        """With the terms in memory."""
        return replace(self, terms=self.terms[:]) if isinstance(self.terms, Streamed) else self

    def compact(self) -> tuple[sparse.csr_array, np.ndarray]:
        """The sparse ``terms`` without their empty columns, and the columns that are left."""
        terms, used = sparse.csr_array(self.terms), np.zeros(self.terms.shape[1], bool)
        used[terms.indices] = True
        indices = (np.cumsum(used, dtype=terms.indices.dtype) - 1)[terms.indices]
        shape = terms.shape[0], int(used.sum())
        return sparse.csr_array((terms.data, indices, terms.indptr), shape), np.flatnonzero(used)

    def subset(self, rows: np.ndarray) -> "Rows":
        """Some documents, with only the parts that they need, and no names."""
        if self.parts is None:
            return Rows(self.terms[rows])
        terms, used = Rows(self.terms[rows]).compact()
        return Rows(terms, self.parts[used])

    def times(self, features: np.ndarray, weights: np.ndarray, run: Run) -> np.ndarray:
        """The documents' scores, given ``weights`` for some ``features`` and 0 for the rest."""
        return run.multiply(self.terms, self.term_weights(features, weights, run))

    def take(self, rows: np.ndarray) -> sparse.csr_array:
        """The features of some documents."""
        terms = sparse.csr_array(self.terms[rows])
        return terms if self.parts is None else terms @ self.parts

    def term_weights(self, features: np.ndarray, weights: np.ndarray, run: Run) -> np.ndarray:
        """The weights of the terms, for the arguments of :meth:`times`."""
        if self.parts is not None:
            return run.multiply(self.parts[:, features], weights)
        spread = np.zeros((self.terms.shape[1], weights.shape[1]), np.float32)
        spread[features] = weights
        return spread

    def stacked(self, new: "Rows") -> "Rows":
        """These documents, and then the ``new`` ones."""
        if self.parts is not None:
            blocks = [[self.terms, None], [None, new.terms]]
            parts = sparse.vstack([self.parts, new.parts], format="csr")
            return Rows(sparse.block_array(blocks, format="csr"), parts, self.words + new.words)
        if sparse.issparse(self.terms):
            return Rows(sparse.vstack([self.terms, sparse.csr_array(new.terms)], format="csr"))
        dense = new.terms if isinstance(new.terms, np.ndarray) else new.terms.toarray()
        return Rows(np.vstack([self.terms, dense]))


@dataclass(frozen=True)
class Collection:
    sources: Mapping[str, Rows]
    kind: Kind
    graph: sparse.csr_array
    """With a zero diagonal; it has no entries where there are no links."""
    fingerprints: np.ndarray
    """For each document, a number that its copies share; 0 if it is empty, or none are noted."""
    F: Filter | None = None
    """The attribute filter, or ``None`` for the identity. Only fitting needs it."""
    rare: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    """The columns of X whose words no two fitted documents share, outside repeated passages."""
    repeated: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.uintp))
    """Those passages, as ``Tokenized`` has them. Only an encoder needs them."""
    isolation: np.ndarray | None = None
    """How far each document's embedding is from the fitted ones; see ``Anchors``. If the collection
    was extended, only the new documents have it."""
    unfamiliar: np.ndarray | None = None
    """The share of each document's tokens whose word is in fewer than two other fitted documents.
    If the collection was extended, only the new documents have it."""

    def __len__(self) -> int:
        return len(self.fingerprints)

    @property
    def X(self) -> Matrix:
        return self.sources[X_SOURCE].terms

    @cached_property
    def first(self) -> np.ndarray:
        """For each document, the first row that is a copy of it, which may be its own."""
        return first_copies(self.fingerprints)

    @cached_property
    def distinct(self) -> np.ndarray:
        """The rows that are not copies of an earlier one."""
        return np.flatnonzero(self.first == np.arange(len(self)))

    @property
    def has_links(self) -> np.ndarray:
        """Whether each document has a link."""
        return np.diff(self.graph.indptr) > 0

    @property
    def work(self) -> int:
        """About how many multiply-adds a column takes to go through G X F."""
        return int(self.X.size) + 2 * self.graph.nnz + (0 if self.F is None else self.F.work)

    def with_source(self, name: str, terms: Matrix) -> Self:
        return replace(self, sources={**self.sources, name: Rows(terms)})

    def whole(self) -> Self:
        return replace(self, sources={name: rows.whole() for name, rows in self.sources.items()})

    def unlinked(self) -> Self:
        return replace(self, graph=sparse.csr_array(self.graph.shape, dtype=np.float32))

    def take(self, rows: np.ndarray) -> "Collection":
        """Some of the documents, without any links."""
        sources = {name: replace(s, terms=s.terms[rows]) for name, s in self.sources.items()}
        graph = sparse.csr_array((len(rows), len(rows)), dtype=np.float32)
        return Collection(sources, self.kind, graph, self.fingerprints[rows])

    def extended(
        self, new: "Collection", links: sparse.csr_array, outward: sparse.csr_array
    ) -> "Collection":
        """These documents, and then the ``new`` ones. The two matrices are for ``join_graphs``."""
        fitted = self.whole().sources
        sources = {name: rows.stacked(new.sources[name]) for name, rows in fitted.items()}
        graph = join_graphs(self.graph, new.graph, links, outward)
        fingerprints = np.r_[self.fingerprints, new.fingerprints]
        both = Collection(sources, self.kind, graph, fingerprints)
        return replace(both, isolation=new.isolation, unfamiliar=new.unfamiliar)


def matrix_collection(
    X: Matrix, graph: sparse.csr_array, F: Filter | None = None, *, copies: bool = False
) -> Collection:
    """The collection of a user's matrix, which comes with no word of what its values are.

    With ``copies``, equal rows are noted as such, unless so few columns may agree by chance.
    """
    values = X if isinstance(X, np.ndarray) else X.data
    mostly_zeros = 0 < np.count_nonzero(values) <= X.shape[0] * X.shape[1] / 2
    counts = X.shape[1] >= FEW_COLUMNS and mostly_zeros and values.min() >= 0
    kind = Kind.COUNTS if counts else Kind.NUMBERS
    noted = copies and X.shape[1] >= FEW_COLUMNS
    fingerprints = row_hashes(X) if noted else np.zeros(X.shape[0], np.uint64)
    return Collection({X_SOURCE: Rows(X)}, kind, graph, fingerprints, F)


def join_graphs(
    old: sparse.csr_array,
    new: sparse.csr_array,
    links: sparse.csr_array,
    outward: sparse.csr_array | None = None,
) -> sparse.csr_array:
    """The graph of old documents and then new ones, with ``links`` of shape new × old.

    ``outward`` takes the place of ``links`` in the direction from new to old.
    """
    blocks = [[old, links.T.tocsr()], [links if outward is None else outward, new]]
    return sparse.block_array(blocks, format="csr", dtype=np.float32)
