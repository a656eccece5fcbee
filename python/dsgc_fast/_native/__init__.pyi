from . import knn, logistic, memory, pairs, pool, simd, sparse, text

__all__ = ["knn", "logistic", "memory", "pairs", "pool", "simd", "sparse", "text"]
