"""Tasks for the current Dask scheduler."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from uuid import uuid4

from ..validation.extras import require


def task(function: Callable[..., Any]) -> Any:
    """``function``, delayed."""
    return require("dask", extra="dask").delayed(function, pure=False)


def shared(value: object) -> Any:
    """``value`` as a part of the graph. Unlike scattered data, it outlives its worker."""
    return require("dask", extra="dask").delayed(value, traverse=False)


def tasks_of(name: str, function: Callable[..., Any], calls: Iterable[Sequence[Any]]) -> list[Any]:
    """A task for each of ``calls``. ``function``, and all that it holds, goes to a worker once."""
    common, name = shared(function), f"{name}-{uuid4().hex}"
    return [
        task(operator.call)(common, *arguments, dask_key_name=(name, number))
        for number, arguments in enumerate(calls)
    ]


def compute(tasks: Sequence[Any]) -> list[Any]:
    return list(require("dask", extra="dask").compute(*tasks))


def current_client() -> Any:
    """That of the current cluster, or ``None`` if Dask runs on this machine's threads."""
    try:
        return require("distributed", extra="dask").get_client()
    except ValueError:
        return None
