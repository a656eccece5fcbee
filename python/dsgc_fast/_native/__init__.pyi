from . import knn, pool, simd, sparse

__all__ = ["knn", "pool", "simd", "sparse"]
