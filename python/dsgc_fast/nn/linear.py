"""The layer ``X (F W)``: by itself, or in place of the linear maps of one of PyG's layers."""

from typing import Any, TypeVar

import torch
from scipy import sparse

from ..devices import memory_errors, to_host
from ..errors import InputError, InputTypeError
from ..filters.operator import Filter, Operator, as_step
from ..validation.extras import require
from ..validation.options import check_int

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


class AttributeLinear(torch.nn.Module):
    """A linear layer on filtered features, ``X (F W) + b``: the first layer of Eq. 12.

    F multiplies the thin W, so XF is never formed and X may stay sparse. The sparse products run
    on the Rust kernel for CPU tensors, and on torch's sparse tensors on a GPU.

    Parameters
    ----------
    attribute_filter : Filter or square matrix
        F. It is fixed, and is no part of ``state_dict()``.
    out_features : int
    bias : bool
        Whether to learn b.
    n_threads : int
        The kernel's workers; by default every usable core.

    Attributes
    ----------
    weight
        Wᵀ, of shape (out_features, in_features) as in ``torch.nn.Linear``. It starts Glorot.
    """

    bias: torch.nn.Parameter | None

    def __init__(
        self,
        attribute_filter: Any,
        out_features: int,
        *,
        bias: bool = False,
        n_threads: int | None = None,
    ) -> None:
        super().__init__()
        self.attribute_filter = read_filter(attribute_filter)
        self.in_features = self.attribute_filter.shape[0]
        self.out_features = check_int("out_features", out_features)
        self.n_threads = None if n_threads is None else check_int("n_threads", n_threads)
        self._create_parameters(bias)

    def _create_parameters(self, bias: bool) -> None:
        self.weight = torch.nn.Parameter(torch.empty(self.out_features, self.in_features))
        self.bias = torch.nn.Parameter(torch.empty(self.out_features)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights, and zero the bias."""
        torch.nn.init.xavier_uniform_(self.weight)
        if self.bias is not None:
            torch.nn.init.zeros_(self.bias)

    def forward(self, X: Any) -> torch.Tensor:
        """X is a dense or sparse tensor, a SciPy matrix, or the lazy result of ``convolve``.

        ``convolve(X)`` is the fastest form of a fixed sparse X, since it keeps its transpose.
        """
        if X.shape[-1] != self.in_features:
            raise InputError(
                f"X has {X.shape[-1]} columns, but the attribute filter has {self.in_features}; "
                "build the filter over X's columns, as graph.filter(vocabulary) does"
            )
        with memory_errors():
            filtered = self.attribute_filter.apply(self.weight.T, n_threads=self.n_threads)
            result = self._multiply(X, filtered)
            return result if self.bias is None else result + self.bias

    def _multiply(self, X: Any, weights: torch.Tensor) -> torch.Tensor:
        if isinstance(X, torch.Tensor):
            if X.layout == torch.strided:
                return X @ weights
            if X.requires_grad or X.device.type != "cpu":
                return torch.sparse.mm(X, weights)
            X = to_host(X)
        elif not (sparse.issparse(X) or isinstance(X, Operator)):
            raise InputTypeError(
                f"X must be a tensor, a sparse matrix or a Z; got {type(X).__name__}, "
                "so wrap it in torch.as_tensor"
            )
        operator = X if isinstance(X, Operator) else Operator(as_step(X, "X"))
        return operator.apply(weights, n_threads=self.n_threads)

    def fold(self) -> torch.nn.Linear:
        """A new ``torch.nn.Linear`` that gives the same on a dense X, with F in its weights.

        It needs neither F nor this package, so it can be exported. It shares no parameter.
        """
        with torch.no_grad(), memory_errors():
            filtered = self.attribute_filter.apply(self.weight.T, n_threads=self.n_threads)
        return linear_layer(filtered.T, self.bias)

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}"
        )


def linear_layer(weight: torch.Tensor, bias: torch.Tensor | None) -> torch.nn.Linear:
    """A layer with copies of these. It draws no random numbers, which would move torch's seed."""
    layer = torch.nn.Linear(weight.shape[1], len(weight), bias is not None, device="meta")
    layer.weight = torch.nn.Parameter(weight.detach().clone(memory_format=torch.contiguous_format))
    if bias is not None:
        layer.bias = torch.nn.Parameter(bias.detach().clone())
    return layer


def read_filter(attribute_filter: Any) -> Filter:
    """``attribute_filter`` as a ``Filter``."""
    if isinstance(attribute_filter, Filter):
        return attribute_filter
    return Filter(as_step(attribute_filter, "attribute_filter"))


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
