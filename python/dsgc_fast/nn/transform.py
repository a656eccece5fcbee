"""``AttributeFilter``: the PyG transform that replaces X with XF. Importing this loads PyG."""

import dataclasses
import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy import sparse

from ..convolution import convolve
from ..devices import to_host
from ..errors import InputError
from ..filters.steps import Product
from ..validation.extras import require
from .linear import read_filter

if TYPE_CHECKING:
    from torch_geometric.transforms import BaseTransform
else:
    BaseTransform = require("torch_geometric.transforms", extra="gnn").BaseTransform

# Below this share of non-zeros, a dense X is multiplied as a sparse one.
SPARSE_SHARE = 0.1


class AttributeFilter(BaseTransform):
    """A PyG transform that replaces ``data.x`` with the dense ``X F``, for any model.

    The result takes nodes × attributes numbers. :func:`with_attribute_filter` gives the same model
    without forming it.
    """

    def __init__(self, attribute_filter: Any, *, n_threads: int | None = None) -> None:
        self.attribute_filter = read_filter(attribute_filter)
        self.n_threads = n_threads

    def forward(self, data: Any) -> Any:
        x, size = getattr(data, "x", None), self.attribute_filter.shape[0]
        if not isinstance(x, torch.Tensor) or x.ndim != 2 or x.shape[1] != size:
            raise InputError(
                f"data.x must be a tensor with the filter's {size} columns; "
                f"got {tuple(x.shape) if isinstance(x, torch.Tensor) else type(x).__name__}"
            )
        dense = x.layout == torch.strided and x.count_nonzero() > SPARSE_SHARE * x.numel()
        if dense or x.requires_grad or x.device.type != "cpu":
            data.x = self.attribute_filter.T.apply(x.t(), n_threads=self.n_threads).t().contiguous()
        else:
            X = sparse.csr_array(to_host(x))
            Z = convolve(X, attribute_filter=self.attribute_filter, n_threads=self.n_threads)
            kind = x.dtype if x.is_floating_point() else torch.get_default_dtype()
            data.x = torch.from_numpy(Z.toarray()).to(kind)
        return data

    def __repr__(self) -> str:
        # PyG compares this text to see whether a processed data set is out of date.
        F, digest = self.attribute_filter, hashlib.sha256()
        for part in _bytes(F._step):
            digest.update(part)
        return f"AttributeFilter({F.shape[0]}, digest={digest.hexdigest()[:16]})"


def _bytes(value: Any) -> Iterator[Any]:
    """All that defines a step, as bytes that are the same in every process."""
    if isinstance(value, Product):
        value = value.matrix, value.transposed
    elif dataclasses.is_dataclass(value):
        value = type(value).__name__, *(getattr(value, f.name) for f in dataclasses.fields(value))
    elif sparse.issparse(value):
        value = value.shape, value.indptr, value.indices, value.data
    if isinstance(value, tuple):
        yield f"{len(value)}:".encode()
        for item in value:
            yield from _bytes(item)
    elif isinstance(value, np.ndarray):
        yield from (f"{value.dtype}{value.shape}".encode(), np.ascontiguousarray(value))
    else:
        yield f"{value},".encode()
