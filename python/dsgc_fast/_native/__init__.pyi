from . import edges, knn, logistic, memory, packed, pairs, pool, simd, sparse, text

__all__ = [
    "InputError",
    "edges",
    "knn",
    "logistic",
    "memory",
    "packed",
    "pairs",
    "pool",
    "simd",
    "sparse",
    "text",
]

class InputError(ValueError): ...
