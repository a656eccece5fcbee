"""Giving an existing layer or model the attribute filter."""

from typing import Any, TypeVar

import torch

from ..errors import InputError, InputTypeError
from ..filters import Filter
from ..validation.extras import require
from .linear import AttributeLinear, read_filter

M = TypeVar("M", bound=torch.nn.Module)

# For each of PyG's layers, the linear maps through which the features enter.
_INPUT_MAPS = {
    "GCNConv": ("lin",),
    "GATConv": ("lin", "lin_src", "lin_dst", "res"),
    "GATv2Conv": ("lin_l", "lin_r", "res"),
    "SAGEConv": ("lin_l", "lin_r"),
    "GraphConv": ("lin_rel", "lin_root"),
}
_FALLBACK = "filter the features with nn.AttributeFilter, or put an nn.AttributeLinear in front"


def with_attribute_filter(layer: M, attribute_filter: Any, *, n_threads: int | None = None) -> M:
    """Change a PyG first layer in place, so that on X it gives what it gave on XF; and return it.

    Each weight W that meets the features becomes FW (Eq. 12). The parameters and their names stay.

    Parameters
    ----------
    layer
        A ``GCNConv``, ``GATConv``, ``GATv2Conv``, ``SAGEConv`` or ``GraphConv``; or a model that
        starts with one, among PyG's ``GCN``, ``GAT`` and ``GraphSAGE``.
    attribute_filter : Filter or square matrix
    """
    pyg = require("torch_geometric.nn", extra="gnn")
    F = read_filter(attribute_filter)
    first: Any = layer.convs[0] if isinstance(layer, pyg.models.basic_gnn.BasicGNN) else layer
    kind = next((name for name in _INPUT_MAPS if isinstance(first, getattr(pyg, name))), None)
    if kind is None:
        raise InputTypeError(
            f"layer must be one of PyG's {', '.join(_INPUT_MAPS)}; got a {type(first).__name__}. "
            f"Pass your model's first layer, or {_FALLBACK}"
        )
    # These two aggregate before they multiply, and F commutes only with a linear aggregation.
    linear = isinstance(first.aggr_module, pyg.aggr.SumAggregation | pyg.aggr.MeanAggregation)
    if kind in ("SAGEConv", "GraphConv") and (not linear or getattr(first, "project", False)):
        raise InputError(
            f"this {kind} transforms the features before its weights do; "
            f"use aggr='mean' or 'sum' without project, or {_FALLBACK}"
        )
    maps = {name: getattr(first, name, None) for name in _INPUT_MAPS[kind]}
    replaced = {name: _Filtered(old, F, n_threads) for name, old in maps.items() if old is not None}
    for name, new in replaced.items():
        setattr(first, name, new)
    return layer


class _Filtered(AttributeLinear):
    """Stands in for one of PyG's linear maps, with its parameters and its way of drawing them."""

    def __init__(self, original: Any, F: Filter, n_threads: int | None) -> None:
        if isinstance(original, AttributeLinear):
            raise InputError("layer already has an attribute filter; to chain two, pass F1 @ F2")
        if torch.nn.parameter.is_lazy(original.weight):
            original(torch.zeros(1, F.shape[0]).to(original.weight.device, original.weight.dtype))
        if original.in_channels != F.shape[0]:
            raise InputError(
                f"layer takes {original.in_channels} features, but attribute_filter has "
                f"{F.shape[0]}; pass the model's first layer, and a filter over its columns"
            )
        # Kept out of the module tree, where it would repeat the parameters.
        self.__dict__["_original"] = original
        super().__init__(F, original.out_channels, n_threads=n_threads)

    def _create_parameters(self, bias: bool) -> None:
        original = self.__dict__["_original"]
        self.weight, self.bias = original.weight, original.bias

    def reset_parameters(self) -> None:
        original = self.__dict__["_original"]
        original.weight, original.bias = self.weight, self.bias
        original.reset_parameters()
