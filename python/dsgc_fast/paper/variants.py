"""The paper's comparison of X, GX, XF and GXF."""

from dataclasses import replace

from ..features.collection import Collection
from ..features.walk import STILL, Walk


def paper_variants(collection: Collection, walk: Walk) -> dict[str, tuple[Collection, Walk]]:
    """The collection and the walk of each variant, as far as there is a G and an F."""
    variants: dict[str, tuple[Collection, Walk]] = {}
    for right, F in {"": None, "F": collection.F}.items():
        if F is not None or not right:
            variants[f"X{right}"] = replace(collection.unlinked(), F=F), STILL
            if collection.graph.nnz and walk != STILL:
                variants[f"GX{right}"] = replace(collection, F=F), walk
    return variants
