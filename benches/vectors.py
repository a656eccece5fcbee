"""The vectors that the neighbour searches are measured on.

``python -m benches.vectors`` times the graph of a million clustered ones, and of a tenth of them.
"""

import json
import re
import time
from pathlib import Path

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.io.vectors import read_vectors

from .data import DATA

GLOVE = DATA / "glove.6B.50d.100k.txt.gz"


def glove() -> np.ndarray:
    """The first 100,000 GloVe 6B vectors of 50 dimensions (Pennington, Socher and Manning)."""
    return read_vectors(GLOVE)[1]


def clustered(n: int, dim: int = 128, clusters: int = 1000, seed: int = 0) -> np.ndarray:
    """Round Gaussian clusters of unit variance around standard normal centres, in random order.

    With the same seed, a smaller ``n`` gives the first rows of a larger one.
    """
    layout, choice, noise = np.random.default_rng(seed).spawn(3)
    centres = layout.standard_normal((clusters, dim), dtype=np.float32)
    labels = choice.integers(clusters, size=n)
    rows = noise.standard_normal((n, dim), dtype=np.float32)
    for start in range(0, n, 10_000):
        rows[start : start + 10_000] += centres[labels[start : start + 10_000]]
    return rows


def _peak_bytes() -> int:
    """Linux's own figure. ``getrusage`` would start from the peak of the parent process."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _timed_graph(X: np.ndarray) -> tuple[float, object]:
    start = time.perf_counter()
    graph = dsgc.knn_graph(X, symmetric=False)
    return time.perf_counter() - start, graph


def main() -> None:
    X = clustered(1_000_000)
    before = _peak_bytes()
    tenth = float(np.median([_timed_graph(X[: len(X) // 10])[0] for _ in range(3)]))
    whole, graph = _timed_graph(X)
    figures = {
        "seconds": whole,
        "seconds for a tenth": tenth,
        "ratio": whole / tenth,
        "gigabytes beyond the input": (_peak_bytes() - before) / 1e9,
        "recall": dsgc.knn_recall(X, graph),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
