"""``convolve``: the lazy product ``Z = G X F``."""

from typing import Any

from ..errors import InputError
from ..filters.operator import Operator, as_step
from ..filters.steps import Chain, Step
from ..validation.options import check_int


class Convolution(Operator):
    """A convolved signal Z, as a ``LinearOperator``.

    ``Z @ W`` and ``Z.T @ H`` are a few sparse products. ``Z[rows]`` forms some rows, and
    ``Z.toarray(out=None)`` forms all of them.
    """


def convolve(
    X: Any,
    *,
    node_filter: Any = None,
    attribute_filter: Any = None,
    n_threads: int | None = None,
) -> Convolution:
    """Smooth ``X`` along both axes, ``Z = G X F`` (Eq. 5), without forming Z.

    Parameters
    ----------
    X : sparse or dense matrix of shape (n, m), or another Z
        One row for each node and one column for each attribute. It is not copied.
    node_filter, attribute_filter : Filter, square matrix or None
        G, of size n, and F, of size m. ``None`` leaves that axis as it is.
    """
    signal = as_step(X, "X")
    factors = [signal]
    if node_filter is not None:
        factors.insert(0, axis_step(node_filter, "node_filter", signal, axis=0))
    if attribute_filter is not None:
        factors.append(axis_step(attribute_filter, "attribute_filter", signal, axis=1))
    return lazy_result(Chain.flat(*factors), X, n_threads)


def lazy_result(step: Step, X: Any, n_threads: int | None) -> Convolution:
    """``step`` as a Z, on the device of ``X`` if that is a Z too."""
    if n_threads is not None:
        check_int("n_threads", n_threads)
    Z = Convolution(step, n_threads=n_threads)
    return Z.to(X.device) if isinstance(X, Operator) else Z


def axis_step(matrix: Any, name: str, signal: Step, *, axis: int) -> Step:
    """The step for a square ``matrix`` that acts along one axis of ``signal``."""
    step, size = as_step(matrix, name), signal.shape[axis]
    if step.shape != (size, size):
        raise InputError(
            f"{name} has shape {step.shape}, but X has {size} {('rows', 'columns')[axis]}; "
            f"build it from a graph of X's {('nodes', 'attributes')[axis]}, in the same order"
        )
    return step
