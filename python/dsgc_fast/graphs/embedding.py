"""The word graph that links each word to its nearest word vectors."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..io.vectors import read_vectors
from ..progress import warn
from ..text.vocabulary import ordered_words
from ..validation.options import check_int
from .knn import check_search, knn_graph
from .word_graph import WordGraph, spread


def embedding_graph(
    vectors: Any,
    vocabulary: Any = None,
    k: int = 20,
    *,
    metric: str = "euclidean",
    method: str = "auto",
    recall: float = 0.95,
    encoding: str = "utf-8",
    random_state: int | None = 0,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> WordGraph:
    """Link each word to the ``k`` words with the nearest vectors, in both directions, at weight 1.

    The graph's ``filter()`` is F = (I + D^-½ A D^-½) / 2. A word with no vector has no edge and
    keeps its own feature; a warning says how many there are.

    Parameters
    ----------
    vectors : path, mapping from word to vector, or gensim KeyedVectors
        A file is GloVe text, word2vec text or binary, or fastText ``.vec``, told apart by its
        contents. It is decompressed if its name ends in .gz, .bz2 or .zst.
    vocabulary : list of str, mapping from word to row, or None
        The graph's words; only their rows of a file are kept. A word that is absent takes the
        first key that differs only in case or Unicode form. ``None`` takes every word.
    k : int
        Neighbours of each word, among the vocabulary.
    encoding : str
        That of a text file.

    The other parameters are those of :func:`knn_graph`.

    Examples
    --------
    >>> graph = embedding_graph({"cat": [0, 1], "dog": [0, 2], "car": [9, 9], "bus": [9, 8]}, k=1)
    >>> graph.neighbors("cat")
    [('dog', 1.0)]
    """
    k = check_int("k", k)
    check_search(metric, method, recall)
    wanted = None if vocabulary is None else ordered_words(vocabulary)
    found, rows = read_vectors(vectors, wanted, encoding=encoding, progress=progress)
    words = wanted or tuple(found)
    if len(found) <= k:
        raise InputError(
            f"k={k} needs at least {k + 1} words with a vector, but {len(found):,} of "
            f"{len(words):,} have one; use vectors of the texts' language, or lower k"
        )
    row_of = {word: row for row, word in enumerate(words)}
    positions = np.array([row_of[word] for word in found])
    if len(found) < len(words):
        missing = np.setdiff1d(np.arange(len(words)), positions)
        examples = ", ".join(repr(words[row]) for row in missing[:3])
        warn(
            f"{len(missing):,} of {len(words):,} words have no vector and keep their own features, "
            f"such as {examples}"
        )
    # In the vocabulary's order, the graph does not depend on the order of the file.
    order = np.argsort(positions)
    among = knn_graph(
        rows if wanted is None else rows[order],
        k,
        metric=metric,
        method=method,
        recall=recall,
        random_state=random_state,
        n_threads=n_threads,
        progress=progress,
    )
    return WordGraph(spread(among, positions[order], len(words)), words, kind="embedding")
