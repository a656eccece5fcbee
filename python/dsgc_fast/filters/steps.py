"""The steps that filters and Z are made of: plain data that an engine evaluates.

A step maps a signal, one column or many, to a new one, and never writes to its input. It uses only
arithmetic that NumPy arrays and torch tensors share, and leaves matrix products to the engine.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..sparse import Prepared
from .engine import Engine

MAX_ORDER = 100_000

# What it costs to read and write one row of a signal, counted in multiply-adds.
ROW_WORK = 8


class Step(ABC):
    """A linear map."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def dtype(self) -> np.dtype: ...

    @property
    @abstractmethod
    def work(self) -> int:
        """About how many multiply-adds one column of a signal takes."""

    @property
    @abstractmethod
    def T(self) -> "Step":
        """The transpose, which shares this step's arrays."""

    @abstractmethod
    def apply(self, signal: Any, engine: Engine) -> Any: ...


@dataclass(frozen=True, eq=False)
class Product(Step):
    """One matrix, sparse or dense. A sparse transpose is built on first use, unless symmetric."""

    source: Prepared | np.ndarray
    transposed: bool = False
    tensors: dict[Any, Any] = field(default_factory=dict, repr=False)
    """Copies on torch devices, shared with the transpose."""

    @property
    def symmetric(self) -> bool:
        return isinstance(self.source, Prepared) and self.source.symmetric

    @property
    def matrix(self) -> Any:
        """The matrix as stored, whatever ``transposed`` says."""
        return self.source if isinstance(self.source, np.ndarray) else self.source.matrix

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[::-1] if self.transposed else self.matrix.shape

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    @property
    def work(self) -> int:
        return self.matrix.size + ROW_WORK * max(self.shape)

    @property
    def T(self) -> "Product":
        return self if self.symmetric else replace(self, transposed=not self.transposed)

    def oriented(self, n_threads: int | None = None) -> Any:
        """``source``, transposed if this step is."""
        if not self.transposed:
            return self.source
        if isinstance(self.source, np.ndarray):
            return self.source.T
        return self.source.transpose(n_threads=n_threads)

    def apply(self, signal: Any, engine: Engine) -> Any:
        return engine.multiply(self, signal)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle must load on a machine without the card.
        return Product, (self.source, self.transposed)


@dataclass(frozen=True, eq=False)
class Wrapper(Step):
    """A function of one square step, whose transpose is that function of the step's transpose."""

    operand: Step

    @property
    def shape(self) -> tuple[int, int]:
        return self.operand.shape

    @property
    def dtype(self) -> np.dtype:
        return self.operand.dtype

    @property
    def T(self) -> Step:
        return replace(self, operand=self.operand.T)


@dataclass(frozen=True, eq=False)
class Scaled(Wrapper):
    """``S M S`` for ``S = diag(scale)``, with a 1 on the diagonal wherever the scale is 0.

    Scaling the signal instead of M spares a copy of a word graph's millions of weights.
    """

    scale: np.ndarray

    @property
    def work(self) -> int:
        return self.operand.work

    def apply(self, signal: Any, engine: Engine) -> Any:
        if sparse.issparse(signal):
            scale, kept = sparse.diags_array(self.scale), (self.scale == 0)[:, None]
            result = self.operand.apply((signal.T @ scale).T, engine)
            result, passed = engine.dense(result), sparse.coo_array(signal.multiply(kept))
            result *= engine.constant(self.scale[:, None], result)
            np.add.at(result, passed.coords, passed.data)
            return result
        scale = engine.constant(self.scale[:, None], signal)
        result = self.operand.apply(signal * scale, engine)
        result *= scale
        kept = engine.constant(np.flatnonzero(self.scale == 0), signal)
        result[kept] = signal[kept]
        return result


@dataclass(frozen=True, eq=False)
class Power(Wrapper):
    """``M^order``, by repeated application."""

    order: int

    @property
    def work(self) -> int:
        return self.order * self.operand.work

    def apply(self, signal: Any, engine: Engine) -> Any:
        for _ in range(self.order):
            signal = self.operand.apply(signal, engine)
        return signal


@dataclass(frozen=True, eq=False)
class Series(Wrapper):
    """``Σ c[k] M^k`` by Horner's rule, or ``Σ c[k] T_k(M)`` by Clenshaw's if ``chebyshev``."""

    coefficients: np.ndarray
    chebyshev: bool = False

    @property
    def work(self) -> int:
        return (len(self.coefficients) - 1) * self.operand.work + ROW_WORK * self.shape[0]

    def apply(self, signal: Any, engine: Engine) -> Any:
        signal = engine.dense(signal)
        coefficients = self.coefficients.tolist()
        current, previous = coefficients[-1] * signal, 0.0
        for k in reversed(range(len(coefficients) - 1)):
            doubled = self.chebyshev and k > 0
            following = self.operand.apply(2 * current if doubled else current, engine)
            following += coefficients[k] * signal
            if self.chebyshev:
                following -= previous
            current, previous = following, current
        return current


@dataclass(frozen=True, eq=False)
class Chain(Step):
    """The product of ``factors``, written left to right and so applied from the last."""

    factors: tuple[Step, ...]

    @classmethod
    def of(cls, *steps: Step) -> "Chain":
        """The flat chain of ``steps``."""
        parts = (step.factors if isinstance(step, Chain) else (step,) for step in steps)
        return cls(tuple(factor for part in parts for factor in part))

    @property
    def shape(self) -> tuple[int, int]:
        return self.factors[0].shape[0], self.factors[-1].shape[1]

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(*{factor.dtype for factor in self.factors})

    @property
    def work(self) -> int:
        return sum(factor.work for factor in self.factors)

    @property
    def T(self) -> "Chain":
        return Chain(tuple(factor.T for factor in reversed(self.factors)))

    def apply(self, signal: Any, engine: Engine) -> Any:
        for factor in reversed(self.factors):
            signal = factor.apply(signal, engine)
        return signal
