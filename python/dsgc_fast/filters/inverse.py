"""The step that applies an inverse by conjugate gradients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..devices import namespace
from ..errors import InputError
from .engine import Engine
from .steps import ROW_WORK, Product, Wrapper

MAX_ITERATIONS = 10_000
TYPICAL_ITERATIONS = 30

# The residual at which a column is solved, as a share of its length, by bytes in a number.
TOLERANCES = {4: 1e-6, 8: 1e-12}


@dataclass(frozen=True, eq=False)
class Inverse(Wrapper):
    """``M⁻¹`` for a symmetric ``M = I + αL``, preconditioned by its diagonal.

    No eigenvalue of M is under 1, so the error is no longer than the residual. Each column stops by
    itself, so its result does not depend on the columns beside it.
    """

    inverse_diagonal: np.ndarray

    @classmethod
    def of(cls, product: Product) -> "Inverse":
        diagonal = product.matrix.diagonal()
        if not (diagonal > 0).all():
            raise InputError("a filter inverts a matrix that is not positive definite")
        return cls(product, 1 / diagonal[:, None])

    @property
    def work(self) -> int:
        return TYPICAL_ITERATIONS * (self.operand.work + 4 * ROW_WORK * self.shape[0])

    def apply(self, signal: Any, engine: Engine) -> Any:
        signal = engine.dense(signal)
        xp, dots = namespace(signal), engine.column_dots
        solution = xp.zeros_like(signal)
        if 0 in signal.shape:
            return solution
        # At this scale the squares neither overflow nor vanish.
        scale = xp.max(abs(signal), axis=0)
        residual = signal / (scale + (scale == 0))
        enough = TOLERANCES[signal.itemsize] ** 2 * dots(residual, residual)
        weights = engine.constant(self.inverse_diagonal, signal)
        direction = residual * weights
        size = dots(residual, direction)
        for _ in range(MAX_ITERATIONS):
            unsolved = dots(residual, residual) > enough
            if not unsolved.any():
                return solution * scale
            image = self.operand.apply(direction, engine)
            length = unsolved * size / (dots(direction, image) + ~unsolved)
            solution += direction * length
            residual -= image * length
            weighted = residual * weights
            previous, size = size, dots(residual, weighted)
            direction *= unsolved * size / (previous + ~unsolved)
            direction += weighted
        raise InputError(
            f"the filter's solve did not converge in {MAX_ITERATIONS:,} iterations; "
            "lower alpha, or scale the graph's weights down"
        )
