"""Each library's way to the 20 nearest other rows of every row, over a range of its settings.

A time covers the whole job: building any index, and then searching it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast._native import simd

K = 20
Search = Callable[[np.ndarray], np.ndarray]


def ours(X: np.ndarray, **options: object) -> np.ndarray:
    return dsgc.knn_search(X, K + 1, **options)[0]


def ours_on_avx2(X: np.ndarray) -> np.ndarray:
    """As under ``DSGC_SIMD=avx2``, which on a processor with AVX-512 also turns VNNI off."""
    before = simd.selected()
    simd.select("avx2")
    try:
        return ours(X)
    finally:
        simd.select(before)


def pynndescent(X: np.ndarray, n_neighbors: int = K + 1, **options: object) -> np.ndarray:
    from pynndescent import NNDescent

    index = NNDescent(X, n_neighbors=n_neighbors, random_state=0, n_jobs=-1, **options)
    return index.neighbor_graph[0][:, : K + 1]


def faiss_flat(X: np.ndarray) -> np.ndarray:
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return index.search(X, K + 1)[1]


def faiss_ivf(X: np.ndarray, nprobe: int, k_factor: int) -> np.ndarray:
    """Inverted lists of 4-bit codes, whose best are scored again exactly."""
    import faiss

    n, dim = X.shape
    index = faiss.index_factory(dim, f"IVF{2 * int(n**0.5)},PQ{dim // 2}x4fs,RFlat")
    lists = faiss.extract_index_ivf(index)
    lists.nprobe, index.k_factor = nprobe, k_factor
    # The default training takes several times as long, for little more recall.
    lists.cp.niter, lists.cp.max_points_per_centroid = 6, 64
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


def evoc(
    X: np.ndarray, n_neighbors: int = K + 1, int8: bool = False, **options: object
) -> np.ndarray:
    """EVoC's graph builder. It knows only the cosine, so other vectors go onto a large sphere."""
    from evoc.knn_graph import knn_graph

    if not _is_unit(X):
        squares = np.einsum("ij,ij->i", X, X)[:, None]
        radius = 8 * np.sqrt(squares.max())
        X = np.hstack([X, np.sqrt(radius**2 - squares)])
    if int8:
        X = np.rint(X * (127 / np.abs(X).max())).astype(np.int8)
    return knn_graph(X, n_neighbors, random_state=0, **options)[0][:, : K + 1]


def usearch(X: np.ndarray, M: int, ef_construction: int, ef: int) -> np.ndarray:
    from usearch.index import Index

    # Its bytes are for unit vectors, under the cosine.
    kind = {"metric": "cos", "dtype": "i8"} if _is_unit(X) else {"metric": "l2sq", "dtype": "f32"}
    options = {"connectivity": M, "expansion_add": ef_construction, "expansion_search": ef}
    index = Index(ndim=X.shape[1], **kind, **options)
    index.add(np.arange(len(X)), X)
    return index.search(X, K + 1).keys.astype(np.int64)


def _is_unit(X: np.ndarray) -> bool:
    return np.allclose(np.linalg.norm(X[:100], axis=1), 1)


_GRAPHS = [{"M": 12, "ef_construction": 24, "ef": 32}, {"M": 16, "ef_construction": 40, "ef": 64}]
_DESCENTS = [
    {"delta": 0.1},
    {},
    {"n_neighbors": 24, "delta": 0.02},
    {"n_neighbors": 30, "delta": 0.02},
]
_SETTINGS: dict[str, tuple[Callable[..., np.ndarray], list[dict]]] = {
    "dsgc-fast": (ours, [{"recall": 0.8}, {"recall": 0.9}, {}, {"recall": 0.98}]),
    "pynndescent": (pynndescent, _DESCENTS),
    "EVoC": (evoc, [*_DESCENTS, {"n_neighbors": 24, "delta": 0.02, "int8": True}]),
    "faiss IVF-PQ": (faiss_ivf, [{"nprobe": p, "k_factor": f} for p, f in ((16, 4), (48, 8))]),
    "faiss HNSW": (faiss_hnsw, _GRAPHS),
    "hnswlib": (hnswlib, _GRAPHS),
    "usearch": (usearch, _GRAPHS),
}
if "avx512" in simd.available():
    _SETTINGS["dsgc-fast on AVX2"] = (ours_on_avx2, [{}])
CASES: dict[tuple[str, str], Search] = {
    (library, " ".join(f"{k}={v}" for k, v in options.items()) or "defaults"): partial(
        search, **options
    )
    for library, (search, settings) in _SETTINGS.items()
    for options in settings
}


def recall(X: np.ndarray, found: np.ndarray, rows: np.ndarray, reach: np.ndarray) -> float:
    """The share of the K neighbours of ``rows`` that ``found`` holds, given each K-th's distance.

    It counts by distance, so that any copy of a true neighbour is right.
    """
    lists = np.sort(found[rows], axis=1)
    near = np.linalg.norm(X[lists] - X[rows, None], axis=2) <= reach[:, None] * (1 + 1e-5) + 1e-7
    near &= (lists != rows[:, None]) & (np.diff(lists, prepend=-1) > 0)
    return float(np.minimum(near.sum(axis=1), K).mean() / K)
