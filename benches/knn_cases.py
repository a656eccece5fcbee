"""Each library's way to the 20 nearest other rows of every row, over a range of its settings.

A time covers the whole job: building any index, and then searching it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

import dsgc_fast as dsgc

K = 20
Search = Callable[[np.ndarray], np.ndarray]


def ours(X: np.ndarray, **options: object) -> np.ndarray:
    return dsgc.knn_search(X, K + 1, **options)[0]


def pynndescent(X: np.ndarray, n_neighbors: int = K + 1, **options: object) -> np.ndarray:
    from pynndescent import NNDescent

    index = NNDescent(X, n_neighbors=n_neighbors, random_state=0, n_jobs=-1, **options)
    return index.neighbor_graph[0][:, : K + 1]


def faiss_flat(X: np.ndarray) -> np.ndarray:
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return index.search(X, K + 1)[1]


def faiss_ivf(X: np.ndarray, nprobe: int, k_factor: int = 0) -> np.ndarray:
    """Inverted lists of whole vectors, or of 4-bit codes whose best are scored again exactly."""
    import faiss

    n, dim = X.shape
    codes = f"PQ{dim // 2}x4fs,RFlat" if k_factor else "Flat"
    index = faiss.index_factory(dim, f"IVF{2 * int(n**0.5)},{codes}")
    lists = faiss.extract_index_ivf(index)
    lists.nprobe = nprobe
    # The default training takes several times as long, for little more recall.
    lists.cp.niter, lists.cp.max_points_per_centroid = 6, 64
    if k_factor:
        index.k_factor = k_factor
    index.train(X)
    index.add(X)
    return index.search(X, K + 1)[1]


def faiss_hnsw(X: np.ndarray, M: int, ef_construction: int, ef: int) -> np.ndarray:
    import faiss

    index = faiss.IndexHNSWFlat(X.shape[1], M)
    index.hnsw.efConstruction, index.hnsw.efSearch = ef_construction, ef
    index.add(X)
    return index.search(X, K + 1)[1]


def hnswlib(X: np.ndarray, M: int, ef_construction: int, ef: int) -> np.ndarray:
    from hnswlib import Index

    index = Index("l2", X.shape[1])
    index.init_index(len(X), M=M, ef_construction=ef_construction)
    index.add_items(X)
    index.set_ef(ef)
    return index.knn_query(X, K + 1)[0].astype(np.int64)


_GRAPHS = [
    {"M": 12, "ef_construction": 24, "ef": 24},
    {"M": 16, "ef_construction": 40, "ef": 48},
    {"M": 16, "ef_construction": 48, "ef": 80},
]
_SETTINGS: dict[str, tuple[Callable[..., np.ndarray], list[dict]]] = {
    "dsgc-fast": (ours, [{"recall": 0.8}, {"recall": 0.9}, {}, {"recall": 0.98}, {"recall": 0.99}]),
    "pynndescent": (
        pynndescent,
        [
            {},
            {"n_neighbors": 24, "n_iters": 3},
            {"n_neighbors": 24, "delta": 0.02},
            {"n_neighbors": 30, "delta": 0.02},
        ],
    ),
    "faiss IVF": (faiss_ivf, [{"nprobe": p} for p in (16, 48)]),
    "faiss IVF-PQ": (
        faiss_ivf,
        [{"nprobe": p, "k_factor": f} for p, f in ((16, 4), (40, 4), (40, 8), (56, 12))],
    ),
    "faiss HNSW": (faiss_hnsw, _GRAPHS),
    "hnswlib": (hnswlib, _GRAPHS),
}
CASES: dict[tuple[str, str], Search] = {
    (library, " ".join(f"{k}={v}" for k, v in options.items()) or "defaults"): partial(
        search, **options
    )
    for library, (search, settings) in _SETTINGS.items()
    for options in settings
}


def recall(found: np.ndarray, truth: np.ndarray) -> float:
    """The share of ``truth``, which lists no row as its own neighbour, that ``found`` holds."""
    return float((truth[:, :, None] == found[:, None, :]).any(axis=2).mean())
