"""A seeded collection with planted classes, of any size.

    python -m benches.synthetic FOLDER [--documents N] [--labelled SHARE]

writes ``nodes.csv`` (id, label, class, text) and ``edges.csv`` for the commands. ``class`` is the
planted class of every document, and ``label`` holds it for the labelled ones only.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from .data import Graph

_BATCH = 20_000
# Words are drawn through a table of this many quantiles, far finer than the rarest word's share.
_QUANTILES = 2**23


@dataclass(frozen=True)
class Planted:
    """Each word follows Zipf's law, over the whole vocabulary or over its document's class's part.

    Every class owns an equal part of the vocabulary. The defaults make both signals weak enough
    that neither the words nor the links alone are free of errors.
    """

    documents: int = 1_000_000
    words_per_document: int = 100
    vocabulary: int = 50_000
    edges_per_document: int = 10
    classes: int = 20
    topical_words: float = 0.1
    """The share of words drawn from the class's part."""
    same_class_edges: float = 0.7
    """The share of edges drawn inside a class; the others join any two documents."""
    seed: int = 0

    def labels(self) -> np.ndarray:
        return np.random.default_rng([self.seed, 0]).permutation(self.documents) % self.classes

    def given(self, count: float) -> np.ndarray:
        """A mask of about ``count`` documents: the first few of each class."""
        labels, given = self.labels(), np.zeros(self.documents, bool)
        for label in range(self.classes):
            given[np.flatnonzero(labels == label)[: round(count / self.classes)]] = True
        return given

    def texts(self) -> Iterator[str]:
        rng = np.random.default_rng([self.seed, 1])
        # Every word is six letters and a space, so that a batch is one array of bytes.
        digits = np.arange(self.vocabulary)[:, None] // 26 ** np.arange(5) % 26
        letters = np.pad(digits + ord("a"), ((0, 0), (1, 1)), constant_values=(ord("q"), ord(" ")))
        spellings = letters.astype(np.uint8).view("S7").ravel()
        anywhere, in_part = _zipf(self.vocabulary), _zipf(self.vocabulary // self.classes)
        labels = self.labels()
        for start in range(0, self.documents, _BATCH):
            classes = labels[start : start + _BATCH, None]
            shape = len(classes), self.words_per_document
            draws = rng.integers(_QUANTILES, size=shape, dtype=np.int32)
            topical = rng.random(shape, np.float32) < self.topical_words
            words = np.where(topical, in_part[draws] * self.classes + classes, anywhere[draws])
            lines = spellings[words].view(f"S{7 * shape[1]}").ravel()
            yield from (line[:-1].decode() for line in lines.tolist())

    def edges(self) -> np.ndarray:
        """A 2 x E ``edge_index`` of distinct undirected edges, without self-loops."""
        rng = np.random.default_rng([self.seed, 2])
        n, count = self.documents, self.documents * self.edges_per_document
        labels = self.labels()
        members, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
        starts = np.cumsum(sizes) - sizes
        source = rng.integers(n, size=count + count // 4)  # a surplus, to replace the repeats
        own = labels[source]
        inside = members[starts[own] + rng.integers(sizes[own])]
        same = rng.random(len(source)) < self.same_class_edges
        target = np.where(same, inside, rng.integers(n, size=len(source)))
        cells = (np.minimum(source, target) * n + np.maximum(source, target))[source != target]
        cells.sort()
        cells = cells[np.diff(cells, prepend=-1) > 0]
        return np.stack(np.divmod(rng.permutation(cells)[:count], n)).astype(np.int32)

    def graph(self) -> Graph:
        """The whole collection in memory."""
        edges = self.edges()
        weights = np.ones(edges.shape[1], np.float32)
        upper = sparse.csr_array((weights, edges), shape=(self.documents,) * 2)
        return Graph(list(self.texts()), self.labels(), upper + upper.T)

    def write(self, folder: Path, labelled: float | None = None) -> None:
        """Write the two tables. By default 20 documents of each class are labelled."""
        folder.mkdir(parents=True, exist_ok=True)
        labels = self.labels()
        given = self.given(20 * self.classes if labelled is None else labelled * self.documents)
        rows = zip(labels.tolist(), given.tolist(), self.texts(), strict=True)
        with open(folder / "nodes.csv", "w", encoding="ascii") as file:
            file.write("id,label,class,text\n")
            for row, (label, known, text) in enumerate(rows):
                file.write(f"{row},{label if known else ''},{label},{text}\n")
        edges = self.edges()
        with open(folder / "edges.csv", "w", encoding="ascii") as file:
            file.write("source,target\n")
            for start in range(0, edges.shape[1], _BATCH):
                file.writelines(map("{},{}\n".format, *edges[:, start : start + _BATCH].tolist()))


def _zipf(size: int) -> np.ndarray:
    """The quantiles of Zipf's law, with the head flattened as dropping stop words does."""
    shares = np.cumsum(1 / (np.arange(size) + 30))
    counts = np.diff(np.rint(shares / shares[-1] * _QUANTILES).astype(np.int64), prepend=0)
    return np.repeat(np.arange(size, dtype=np.int32), counts)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a collection with planted classes.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int, default=Planted.documents)
    parser.add_argument("--labelled", type=float, help="a share; the default is 20 a class")
    arguments = parser.parse_args()
    Planted(arguments.documents).write(arguments.folder, arguments.labelled)


if __name__ == "__main__":
    main()
