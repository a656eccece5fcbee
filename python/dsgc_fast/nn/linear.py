"""``AttributeLinear``: the layer ``X (F W)``."""

from typing import Any

import torch
from scipy import sparse

from ..devices import memory_errors, to_host
from ..errors import InputError, InputTypeError
from ..filters import Filter
from ..filters.matrices import as_step
from ..filters.operator import Operator
from ..validation.options import check_int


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

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}"
        )


def read_filter(attribute_filter: Any) -> Filter:
    """``attribute_filter`` as a ``Filter``."""
    if isinstance(attribute_filter, Filter):
        return attribute_filter
    return Filter(as_step(attribute_filter, "attribute_filter"))
