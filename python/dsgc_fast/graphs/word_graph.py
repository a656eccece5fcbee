"""``WordGraph``: related words, from co-occurrence or from word vectors."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..io.archive import State, saved_array, write_archive
from ..io.streams import FilePath
from ..io.vectors import word2vec_keys, write_word2vec
from ..linalg.svd import truncated_svd
from ..progress import Progress
from ..sparse import Prepared, check_weights
from ..text.vocabulary import ordered_words
from ..validation.extras import require
from ..validation.matrices import as_csr
from ..validation.options import check_choice, check_float, check_int
from .knn import csr_from_rows

if TYPE_CHECKING:
    import torch

    from ..filters import Filter


class WordGraph:
    """A symmetric graph with a row for each word.

    Attributes
    ----------
    adjacency : scipy.sparse.csr_array
        The float32 weights.
    vocabulary : tuple of str
        The words in row order.
    kind : str
        ``"ppmi"`` or ``"embedding"``, which decides the form of :meth:`filter`.
    n_tokens : int or None
        The tokens in the corpus, where the graph was counted from one.
    dropped_share : float or None
        The share of those that were stop words or outside the vocabulary.
    word_counts : numpy.ndarray or None
        How many of them each word is.
    """

    n_tokens: int | None = None
    dropped_share: float | None = None
    word_counts: np.ndarray | None = None

    def __init__(self, adjacency: Any, vocabulary: Any, *, kind: str = "ppmi") -> None:
        self.vocabulary = ordered_words(vocabulary)
        self.adjacency = symmetric_matrix(adjacency, "adjacency", len(self.vocabulary), np.float32)
        self.kind = check_choice("kind", kind, ("ppmi", "embedding"))

    @classmethod
    def _counted(
        cls, adjacency: sparse.csr_array, words: tuple[str, ...], n_tokens: int, counts: np.ndarray
    ) -> Self:
        """The result of a kernel, which needs no check."""
        graph = cls.__new__(cls)
        graph.adjacency, graph.vocabulary, graph.kind = adjacency, words, "ppmi"
        graph.n_tokens, graph.dropped_share = n_tokens, 1 - int(counts.sum()) / n_tokens
        graph.word_counts = counts.astype(np.int64)
        return graph

    def __repr__(self) -> str:
        share = self.dropped_share
        dropped = "" if share is None else f", {share:.1%} of {self.n_tokens:,} tokens dropped"
        size = f"{len(self.vocabulary):,} words, {self.adjacency.nnz:,} entries"
        return f"<WordGraph ({self.kind}): {size}{dropped}>"

    def __contains__(self, word: object) -> bool:
        return word in self._rows

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.vocabulary)}

    def neighbors(self, word: str, k: int = 10, *, min_count: int = 5) -> list[tuple[str, float]]:
        """Up to ``k`` other words with their weights, strongest first, ties to the lower row.

        Words seen fewer than ``min_count`` times come last, since one meeting gives such a word the
        highest PMI there is.
        """
        check_int("k", k)
        check_int("min_count", min_count, minimum=0)
        if word not in self._rows:
            hint = f"try {word.lower()!r}" if str(word).lower() in self else "see .vocabulary"
            raise InputError(f"{word!r} is not in the graph's vocabulary; {hint}")
        row, A = self._rows[word], self.adjacency
        span = slice(A.indptr[row], A.indptr[row + 1])
        columns, weights = A.indices[span], A.data[span]
        order = np.argsort(-weights, kind="stable")
        if self.word_counts is not None:
            order = order[np.argsort(self.word_counts[columns[order]] < min_count, kind="stable")]
        best = order[columns[order] != row][:k]
        return [(self.vocabulary[columns[at]], float(weights[at])) for at in best]

    def filter(self, vocabulary: Any = None) -> "Filter":
        """The attribute filter F: S = D^-½ A D^-½ for PPMI, and (I + S) / 2 for embeddings.

        With ``vocabulary``, a list of words or a mapping to columns, A is the graph among those
        words in that order. A word with no edge, or not in the graph, keeps its own feature.
        """
        from ..filters.walks import word_filter

        words = self.vocabulary if vocabulary is None else ordered_words(vocabulary)
        A = self.adjacency if words == self.vocabulary else self._among(words)
        return word_filter(A, lazy=self.kind == "embedding")

    def _among(self, words: tuple[str, ...]) -> sparse.csr_array:
        rows = np.array([self._rows.get(word, -1) for word in words])
        known = np.flatnonzero(rows >= 0)
        if not len(known):
            raise InputError(
                f"none of the words, such as {words[0]!r}, is in the word graph; "
                "build the graph with the same tokenizer and language"
            )
        part = self.adjacency[rows[known]][:, rows[known]]
        return as_csr(spread(part, known, len(words)), "A")

    def vectors(
        self,
        n_components: int = 100,
        *,
        power: float = 0.5,
        random_state: int | None = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> np.ndarray:
        """A vector for each word: U S^``power`` from the truncated SVD of the adjacency."""
        from ..filters.operator import Operator
        from ..filters.steps import Product

        k = check_int("n_components", n_components, maximum=len(self.vocabulary))
        power = check_float("power", power, minimum=0)
        A = Operator(Product(Prepared(self.adjacency, symmetric=True)), n_threads=n_threads)
        with Progress(progress) as bar:
            svd = truncated_svd(A, k, random_state=random_state, progress=bar)
        return np.asarray(svd.left * svd.values**power, np.float32)

    def save_vectors(self, path: FilePath, n_components: int = 100, **options: Any) -> None:
        """Write :meth:`vectors` in word2vec's format: binary for a ``.bin`` file, else text."""
        keys = word2vec_keys(self.vocabulary)
        write_word2vec(path, keys, self.vectors(n_components, **options))

    def to_edge_index(self) -> tuple["torch.Tensor", "torch.Tensor"]:
        """``(edge_index, edge_weight)`` for PyG, with each edge in both directions."""
        return edge_index(self.adjacency)

    def to_networkx(self) -> Any:
        """A ``networkx.Graph`` whose nodes are the words, with the edge attribute ``weight``."""
        graph = require("networkx", extra="networkx").Graph()
        graph.add_nodes_from(self.vocabulary)
        upper, words = sparse.triu(self.adjacency), np.array(self.vocabulary, dtype=object)
        edges = zip(words[upper.row], words[upper.col], upper.data.tolist(), strict=True)
        graph.add_weighted_edges_from(edges)
        return graph

    def save(self, path: FilePath) -> None:
        """Write the graph to a file that ``dsgc_fast.load`` reads."""
        write_archive(path, "word_graph", self._state())

    def _state(self) -> State:
        names = ("adjacency", "vocabulary", "kind", "n_tokens", "dropped_share", "word_counts")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        graph = cls(state["adjacency"], state["vocabulary"], kind=state["kind"])
        if state["n_tokens"] is not None:
            graph.n_tokens = check_int("n_tokens", state["n_tokens"])
            graph.dropped_share = check_float("dropped_share", state["dropped_share"])
        if state.get("word_counts") is not None:
            graph.word_counts = saved_array(state, "word_counts", len(graph.vocabulary), dtype="i8")
        return graph


def symmetric_matrix(matrix: Any, name: str, size: int, dtype: type) -> sparse.csr_array:
    """``matrix`` as CSR, if it is symmetric with ``size`` rows of finite, non-negative weights."""
    A = as_csr(matrix, name, dtype)
    if A.shape != (size, size):
        raise InputError(
            f"{name} must have a row and a column for each of {size} words; got {A.shape}"
        )
    check_weights(A, name)
    if (as_csr(A.T, name) != A).nnz:
        raise InputError(f"{name} must be symmetric; pass A.maximum(A.T) to keep both directions")
    return A


def spread(graph: sparse.csr_array, positions: np.ndarray, size: int) -> sparse.csr_array:
    """Move a graph's nodes to rising positions among ``size``."""
    lengths = np.zeros(size + 1, np.int64)
    lengths[positions + 1] = np.diff(graph.indptr)
    indices = positions.astype(graph.indices.dtype)[graph.indices]
    return csr_from_rows(lengths.cumsum(), indices, graph.data, size)


def edge_index(A: sparse.csr_array) -> tuple["torch.Tensor", "torch.Tensor"]:
    """The entries of a matrix as PyG's int64 ``edge_index`` and a copy of their weights."""
    import torch

    ends = np.empty((2, A.nnz), np.int64)
    ends[0], ends[1] = np.repeat(np.arange(A.shape[0]), np.diff(A.indptr)), A.indices
    return torch.from_numpy(ends), torch.tensor(A.data)
