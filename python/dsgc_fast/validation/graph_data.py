"""PyTorch Geometric's ``Data``, which holds a graph's features, edges and labels together."""

import sys
from typing import Any

from ..devices import to_numpy
from ..errors import InputError, InputTypeError


def features_of(X: Any) -> Any:
    """The matrix ``x`` of a ``Data``. Anything else is unchanged."""
    if not is_data(X):
        return X
    if X.x is None:
        raise InputError("X is a Data with no x; pass the texts as X, and the Data as adjacency")
    return X.x


def edges_of(X: Any, adjacency: Any) -> Any:
    """The edges of a ``Data`` that is given as ``adjacency``, or as ``X`` with no other graph."""
    data = X if adjacency is None else adjacency
    if not is_data(data):
        return adjacency
    if data.edge_index is None:
        return getattr(data, "adj_t", None)
    return data.edge_index if data.edge_weight is None else (data.edge_index, data.edge_weight)


def labels_of(X: Any, y: Any) -> Any:
    """``y``, or else the labels of a ``Data``. Those outside its ``train_mask`` stay unseen."""
    if y is not None or not is_data(X) or X.y is None:
        return y
    labels = to_numpy(X.y).astype(object)
    if "train_mask" in X:
        if (shown := to_numpy(X.train_mask)).shape != labels.shape[:1]:
            raise InputError(
                f"X.train_mask has shape {shown.shape}, but must have one value for each row of "
                "X.y; keep the column of one split, or pass y"
            )
        labels[shown == 0] = None
    return labels[:, 0] if labels.shape[1:] == (1,) else labels


def is_data(value: Any) -> bool:
    """Whether ``value`` is a ``Data``. Nothing is, unless the caller has loaded the library."""
    if (module := sys.modules.get("torch_geometric.data")) is None:
        return False
    if isinstance(value, module.HeteroData):
        raise InputTypeError("a HeteroData has several kinds of node; pass its .to_homogeneous()")
    return isinstance(value, module.Data)
