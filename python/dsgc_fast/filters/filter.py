"""``Filter``: a square lazy matrix that composes and can be saved."""

import os
from typing import Any

from ..errors import InputError
from ..io.archive import State, write_archive
from ..validation.options import check_int
from .matrices import as_step
from .operator import Operator
from .state import check_length, step_from_state, step_state
from .steps import MAX_ORDER, Chain, Power


class Filter(Operator):
    """A graph filter: G or F in ``Z = G X F``.

    The functions in :mod:`dsgc_fast.filters` build the usual ones, and ``Filter(matrix)`` wraps any
    square matrix. A filter is data: sparse matrices and the coefficients of a recurrence. ``F.T``,
    ``F @ other`` and ``F ** k`` are filters again, and share those matrices.
    """

    def __init__(self, matrix: Any) -> None:
        super().__init__(as_step(matrix, "matrix"))
        if self.shape[0] != self.shape[1]:
            raise InputError(f"a filter's matrix must be square; got shape {self.shape}")

    def dot(self, x: Any) -> Any:
        if not isinstance(x, Filter):
            return super().dot(x)
        if x.shape != self.shape:
            raise InputError(f"cannot compose filters of sizes {self.shape[0]} and {x.shape[0]}")
        return self._with_step(Chain.of(self._step, x._step))

    def __pow__(self, order: int) -> "Filter":
        order = check_int("order", order, minimum=0, maximum=MAX_ORDER)
        return self if order == 1 else self._with_step(Power(self._step, order))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the filter to a file that :func:`dsgc_fast.load` reads."""
        write_archive(path, "filter", self._state())

    def _state(self) -> State:
        return step_state(check_length(self._step))

    @classmethod
    def _from_state(cls, state: State) -> "Filter":
        return cls(check_length(step_from_state(state)))
