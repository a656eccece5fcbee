from . import edges, knn, logistic, memory, packed, pairs, pool, records, simd, sparse, text

__all__ = [
    "InputError",
    "edges",
    "knn",
    "logistic",
    "memory",
    "packed",
    "pairs",
    "pool",
    "records",
    "simd",
    "sparse",
    "text",
]

class InputError(ValueError): ...
