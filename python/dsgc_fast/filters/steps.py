"""The steps that filters and Z are made of: plain data that an engine evaluates.

A step maps a signal, one column or many, to a new one, and never writes to its input. It uses only
arithmetic that NumPy arrays and torch tensors share, and leaves matrix products to the engine.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..devices import namespace, to_host
from ..errors import InputError
from ..sparse import Prepared
from ..validation.matrices import as_csr, as_dense, check_finite

MAX_ORDER = 100_000

# What it costs to read and write one row of a signal, counted in multiply-adds.
ROW_WORK = 8
# One multiply-add between two sparse matrices in SciPy costs about this many in the kernel.
SPARSE_PENALTY = 100

# The iterations of conjugate gradients: the limit, and the number that ``work`` assumes.
MAX_ITERATIONS = 10_000
TYPICAL_ITERATIONS = 30
# The residual at which a column is solved, as a share of its length, by bytes in a number.
TOLERANCES = {4: 1e-6, 8: 1e-12}
# A temporary array of so many numbers stays in the cache.
SLICE_ENTRIES = 2**16


class Copies(dict[Any, Any]):
    """A step's arrays on torch devices, shared with its transpose."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Copies, ()  # A pickle must load on a machine without the card.


class Engine:
    """Multiplies NumPy arrays. ``tensors.TorchEngine`` is its twin for tensors.

    A signal may start sparse, as a few columns of the identity do, and it stays sparse for as
    long as that is the cheaper product.
    """

    def __init__(self, n_threads: int | None = None) -> None:
        self.n_threads = n_threads

    def multiply(self, step: "Product", signal: Any) -> Any:
        """The step's matrix times ``signal``."""
        if isinstance(step.source, np.ndarray):
            return step.oriented() @ signal
        if sparse.issparse(signal):
            rows, matrix = signal.T.tocsr(), step.T.oriented(self.n_threads).matrix
            reached = (matrix.indptr[rows.indices + 1] - matrix.indptr[rows.indices]).sum()
            if int(reached) * SPARSE_PENALTY <= step.work * signal.shape[1]:
                return (rows @ matrix).T
        return step.oriented(self.n_threads).matmul(self.dense(signal), n_threads=self.n_threads)

    def dense(self, signal: Any) -> Any:
        """``signal`` as a dense array."""
        return signal.toarray(order="C") if sparse.issparse(signal) else signal

    def column_dots(self, left: Any, right: Any) -> Any:
        """The inner product of each column of ``left`` with the same column of ``right``."""
        return np.einsum("ij,ij->j", left, right)

    def add_scaled(self, total: Any, factor: float, signal: Any) -> None:
        """``total += factor * signal``."""
        step = max(1, SLICE_ENTRIES // max(1, signal.shape[1]))
        for start in range(0, len(total), step):
            total[start : start + step] += factor * signal[start : start + step]

    def constants(self, step: "Scaled | Inverse", like: Any) -> list[Any]:
        """The step's constants, in a form that combines with the dense signal ``like``."""
        return [
            array.astype(like.dtype, copy=False) if array.dtype.kind == "f" else array
            for array in step.constants
        ]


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
    tensors: Copies = field(default_factory=Copies, repr=False)

    @classmethod
    def from_matrix(cls, matrix: Any, name: str, *, symmetric: bool = False) -> "Product":
        """The product with a sparse matrix, an array or a tensor, which is checked."""
        matrix = to_host(matrix)
        matrix = (as_csr if sparse.issparse(matrix) else as_dense)(matrix, name)
        if matrix.ndim != 2:
            raise InputError(f"{name} must have two dimensions; got shape {matrix.shape}")
        check_finite(matrix, name)
        return cls(Prepared(matrix, symmetric=symmetric) if sparse.issparse(matrix) else matrix)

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


@dataclass(frozen=True, eq=False)
class MatrixFunction(Step):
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
class Scaled(MatrixFunction):
    """``S M S`` for ``S = diag(scale)``, with a 1 on the diagonal wherever the scale is 0.

    Scaling the signal instead of M spares a copy of a word graph's millions of weights.
    """

    scale: np.ndarray
    tensors: Copies = field(default_factory=Copies, repr=False)

    @property
    def constants(self) -> tuple[np.ndarray, ...]:
        """The scale as a column, and the rows where it is 0."""
        return self.scale[:, None], np.flatnonzero(self.scale == 0)

    @property
    def work(self) -> int:
        return self.operand.work

    def apply(self, signal: Any, engine: Engine) -> Any:
        if sparse.issparse(signal):
            scale, kept = sparse.diags_array(self.scale), (self.scale == 0)[:, None]
            result = self.operand.apply((signal.T @ scale).T, engine)
            result, passed = engine.dense(result), sparse.coo_array(signal.multiply(kept))
            result *= engine.constants(self, result)[0]
            np.add.at(result, passed.coords, passed.data)
            return result
        scale, kept = engine.constants(self, signal)
        result = self.operand.apply(signal * scale, engine)
        result *= scale
        result[kept] = signal[kept]
        return result


@dataclass(frozen=True, eq=False)
class Power(MatrixFunction):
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
class Series(MatrixFunction):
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
            engine.add_scaled(following, coefficients[k], signal)
            if self.chebyshev:
                following -= previous
            current, previous = following, current
        return current


@dataclass(frozen=True, eq=False)
class Inverse(MatrixFunction):
    """``M⁻¹`` for a symmetric ``M = I + αL``, preconditioned by its diagonal.

    No eigenvalue of M is under 1, so the error is no longer than the residual. Each column stops by
    itself, so its result does not depend on the columns beside it.
    """

    inverse_diagonal: np.ndarray
    tensors: Copies = field(default_factory=Copies, repr=False)

    @property
    def constants(self) -> tuple[np.ndarray, ...]:
        return (self.inverse_diagonal,)

    @classmethod
    def from_product(cls, product: Product) -> "Inverse":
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
        (weights,) = engine.constants(self, signal)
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


@dataclass(frozen=True, eq=False)
class Chain(Step):
    """The product of ``factors``, written left to right and so applied from the last."""

    factors: tuple[Step, ...]

    @classmethod
    def flat(cls, *steps: Step) -> "Chain":
        """The product of ``steps``, with no chain inside it."""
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
