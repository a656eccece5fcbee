"""``text_gcn_graph``: the joint graph of documents and words from Text GCN."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from .._native import pairs
from ..job import start_job
from ..text.corpus import CorpusLike, FileOptions, Reading, Tokenizer
from ..text.vocabulary import counting_rule
from ..validation.matrices import as_csr, to_csr
from ..validation.options import check_int
from .ppmi import DEFAULT_MAX_VOCAB
from .word_graph import edge_index

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, eq=False, repr=False)
class TextGCNGraph:
    """Nodes 0 to ``n_documents`` − 1 are the documents in order, and the words follow."""

    adjacency: sparse.csr_array
    vocabulary: tuple[str, ...]
    n_documents: int

    def __repr__(self) -> str:
        return f"<TextGCNGraph: {self.n_documents:,} documents, {len(self.vocabulary):,} words>"

    def to_edge_index(self) -> tuple["torch.Tensor", "torch.Tensor"]:
        """``(edge_index, edge_weight)`` for PyG, with each edge in both directions."""
        return edge_index(self.adjacency)


def text_gcn_graph(
    corpus: CorpusLike,
    *,
    window: int = 20,
    vocabulary: Any = None,
    min_count: int = 1,
    max_vocab: int | None = DEFAULT_MAX_VOCAB,
    stop_words: Any = None,
    tokenizer: Tokenizer | None = None,
    documents: str | None = None,
    text_column: str | None = None,
    encoding: str = "utf-8",
    n_threads: int | None = None,
    progress: bool | None = None,
) -> TextGCNGraph:
    """The symmetric adjacency of Text GCN (Yao, Mao and Luo, 2019), built in memory.

    - A document and a word: c · ln(n / d), for a word that occurs c times in the document and in
      d of the n documents.
    - Two different words: max(0, ln(W(a, b) · W / (W(a) · W(b)))), where W counts the sliding
      windows, and W(a) and W(a, b) those that hold a, or both. A window is ``window`` tokens wide
      in all, and a shorter document is one window.
    - Each node and itself: 1.

    The other options are those of :func:`ppmi_graph`.
    """
    width = check_int("window", window)
    rule = counting_rule(vocabulary, min_count, max_vocab, stop_words, tokenizer)
    files = FileOptions(documents, text_column, encoding)
    with start_job(n_threads, progress) as job:
        encoded = Reading(rule, tokenizer, files, whole_documents=True).encode(corpus, job)
        stream, words = encoded.stream, encoded.vocabulary.words()
        idf = np.log(stream.n_documents / np.maximum(stream.document_counts(), 1))
        X = to_csr(stream.tfidf(idf, False, False, job), len(words))
        pmi = to_csr(pairs.text_gcn_edges(stream, width, job), len(words))
    X.eliminate_zeros()
    loops = [sparse.eye_array(size, dtype=np.float32, format="csr") for size in X.shape]
    transposed = as_csr(X.T, "X", n_threads=n_threads)
    rest = sparse.block_array([[loops[0], X], [transposed, loops[1]]], format="csr")
    # The words' block is most of the graph. A sum copies it once, and ``block_array`` three times.
    pmi.indices += stream.n_documents
    starts = np.pad(pmi.indptr, (stream.n_documents, 0))
    adjacency = rest + sparse.csr_array((pmi.data, pmi.indices, starts), rest.shape)
    return TextGCNGraph(adjacency, words, stream.n_documents)
