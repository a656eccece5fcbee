"""``Partitions``: a table of documents on a cluster, and the key that tells its rows apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias
from uuid import uuid4

import numpy as np

from ..validation.extras import require

if TYPE_CHECKING:
    import pandas as pd
    from dask.delayed import Delayed

Rows: TypeAlias = "pd.DataFrame"


class Columns(Protocol):
    """Finds the documents in the rows of a partition."""

    @property
    def has_ids(self) -> bool: ...

    def identities(self, rows: Rows, number: int) -> list[str]:
        """The ids, or other strings that tell the rows of partition ``number`` from all others."""

    def texts(self, rows: Rows) -> list[Any]: ...

    def labelled(self, rows: Rows) -> np.ndarray: ...


@dataclass(frozen=True)
class Partition:
    number: int
    rows: Rows
    columns: Columns
    salt: str
    """16 characters that the seed decides."""

    @cached_property
    def identities(self) -> list[str]:
        return self.columns.identities(self.rows, self.number)

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.columns.labelled(self.rows)

    @cached_property
    def keys(self) -> np.ndarray:
        """A uniform 64-bit hash of each row's identity."""
        hash_array = require("pandas", extra="dask").util.hash_array
        return hash_array(np.array(self.identities, object), hash_key=self.salt, categorize=False)


@dataclass(frozen=True)
class Partitions:
    name: str
    rows: Sequence["Delayed"]
    """A pandas data frame for each partition, which every pass computes afresh."""
    columns: Columns
    salt: str
    in_order: bool
    """Whether each pass finds a partition's rows in the same order, as it does in a file."""

    def map(
        self, function: Callable[..., Any], *each: Sequence[Any], outputs: int | None = None
    ) -> list["Delayed"]:
        """A task ``function(partition, *items)`` for each partition, with its item of ``each``."""
        # As a task of its own, what all partitions need is sent to a worker once.
        both = shared((function, self.columns))
        name = f"{getattr(function, 'func', function).__name__.strip('_')}-{uuid4().hex}"
        return [
            task(_call, outputs)(both, number, self.salt, *items, dask_key_name=(name, number))
            for number, items in enumerate(zip(self.rows, *each, strict=True))
        ]


def task(function: Callable[..., Any], outputs: int | None = None) -> Any:
    """``function``, delayed."""
    return require("dask", extra="dask").delayed(function, pure=False, nout=outputs)


def shared(value: object) -> "Delayed":
    """``value`` as a part of the graph. Unlike scattered data, it outlives its worker."""
    return require("dask", extra="dask").delayed(value, traverse=False)


def compute(tasks: Sequence[Any]) -> list[Any]:
    """The results of ``tasks``, from the current scheduler."""
    return list(require("dask", extra="dask").compute(*tasks))


def _call(
    both: tuple[Callable[..., Any], Columns], number: int, salt: str, rows: Rows, *items: Any
) -> Any:
    function, columns = both
    return function(Partition(number, rows, columns, salt), *items)
