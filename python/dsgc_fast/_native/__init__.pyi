from . import knn, logistic, memory, pairs, pool, simd, sparse, text

__all__ = ["InputError", "knn", "logistic", "memory", "pairs", "pool", "simd", "sparse", "text"]

class InputError(ValueError): ...
