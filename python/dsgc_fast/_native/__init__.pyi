from . import knn, memory, pairs, pool, simd, sparse, text

__all__ = ["knn", "memory", "pairs", "pool", "simd", "sparse", "text"]
