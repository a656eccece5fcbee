"""The lazy matrix that filters and Z both are, and ``Filter``, the square one."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from array_api_compat import is_torch_array
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from ..devices import check_device, memory_errors, to_device, to_host, to_numpy
from ..errors import InputError, InputTypeError
from ..io.archive import State, write_archive
from ..io.streams import FilePath
from ..validation.matrices import as_csr, as_dense
from ..validation.options import check_int
from .state import check_length, step_from_state, step_state
from .steps import MAX_ORDER, Chain, Engine, Power, Product, Step

# Rows and columns are formed in blocks whose dense intermediates hold at most this many numbers.
BLOCK_ENTRIES = 2**25
MAX_BLOCK_WIDTH = 512


class Operator(LinearOperator):
    """A matrix that is applied step by step, and never formed.

    ``op @ B`` gives a NumPy array for an array or a SciPy matrix, in their common precision. For a
    tensor it gives a tensor of the same type on the same device, with a gradient.
    """

    device: str | None = None
    n_threads: int | None = None

    def __init__(self, step: Step, *, n_threads: int | None = None) -> None:
        super().__init__(step.dtype, step.shape)
        self._step = step
        self.n_threads = n_threads

    def _with_step(self, step: Step) -> Self:
        other = copy.copy(self)
        other._step, other.shape, other.dtype = step, step.shape, step.dtype
        return other

    @property
    def work(self) -> int:
        """About how many multiply-adds a product takes for each column."""
        return self._step.work

    def to(self, device: Any) -> Self:
        """A view whose products run in torch on ``device``, or on the kernel for ``None``.

        The sparse products stay on the kernel for ``"mps"``, where torch has none.
        """
        other = copy.copy(self)
        other.device = None if device is None else check_device(device)
        return other

    def apply(self, signal: Any, *, n_threads: int | None = None) -> Any:
        """``self @ signal``, for a vector or a matrix."""
        if not is_torch_array(signal) and not sparse.issparse(signal):
            signal = np.asarray(signal)
        if signal.ndim not in (1, 2) or signal.shape[0] != self.shape[1]:
            raise InputError(
                f"cannot multiply {self.shape[0]} x {self.shape[1]} by shape "
                f"{tuple(signal.shape)}; pass a vector or a matrix with {self.shape[1]} rows"
            )
        if signal.ndim == 1:
            return self.apply(signal.reshape(-1, 1), n_threads=n_threads)[:, 0]
        if not is_torch_array(signal):
            signal = (as_csr if sparse.issparse(signal) else as_dense)(signal, "signal")
            signal = signal.astype(np.result_type(self.dtype, signal.dtype), copy=False)
        elif signal.is_complex():
            raise InputTypeError("signal must hold real numbers; filter its two parts separately")
        return self._evaluate(signal, self.n_threads if n_threads is None else n_threads)

    def _evaluate(self, signal: Any, n_threads: int | None) -> Any:
        device = None if str(self.device).startswith("mps") else self.device
        if device is None and not is_torch_array(signal):
            engine = Engine(n_threads)
            result = engine.dense(self._step.apply(signal, engine))
            return result.copy() if result is signal else result
        from .tensors import evaluate

        if is_torch_array(signal):
            return evaluate(self._step, signal, device, n_threads)
        with memory_errors():
            moved = signal if sparse.issparse(signal) else to_device(signal, device)
            return to_numpy(evaluate(self._step, moved, device, n_threads))

    def dot(self, x: Any) -> Any:
        if isinstance(x, LinearOperator) or np.isscalar(x):
            return super().dot(x)
        return self.apply(x)

    def __rmatmul__(self, x: Any) -> Any:
        if is_torch_array(x):
            return self.T.apply(x.t()).t()
        if isinstance(x, LinearOperator) or np.isscalar(x):
            return super().__rmatmul__(x)
        return self.T.apply(x.T if sparse.issparse(x) else np.asarray(x).T).T

    def _matmat(self, signal: Any) -> Any:
        return self.apply(signal)

    def _transpose(self) -> Self:
        return self._with_step(self._step.T)

    _adjoint = _transpose

    def __getitem__(self, rows: Any) -> np.ndarray:
        """The dense rows at an index, a slice, a list of indices or a mask."""
        if isinstance(rows, tuple):
            raise InputTypeError("only whole rows can be taken; write Z[rows][:, columns]")
        chosen = np.arange(self.shape[0])[to_host(rows)]
        if chosen.ndim != 1:
            return self[chosen.ravel()].reshape(*chosen.shape, self.shape[1])
        if 0 < len(chosen) <= self._block_width():
            return self.T._columns(chosen).T
        out = np.empty((len(chosen), self.shape[1]), self.dtype)
        # A column only copies from the last factor, where a row multiplies by all of it.
        column_work = self.work - Chain.flat(self._step).factors[-1].work + self.shape[0]
        if self.shape[1] * column_work < len(chosen) * self.work:
            for span, block in self._column_blocks():
                out[:, span] = block[chosen]
        else:
            for span, block in self.T._column_blocks(chosen):
                out[span] = block.T
        return out

    def toarray(self, out: np.ndarray | None = None) -> np.ndarray:
        """The whole dense matrix, written block by block into ``out``, which may be a memmap."""
        if out is None:
            out = np.empty(self.shape, self.dtype)
        elif not isinstance(out, np.ndarray) or out.dtype.kind != "f":
            raise InputTypeError("out must be a NumPy array of floats")
        elif out.shape != self.shape or not out.flags.writeable:
            raise InputError(f"out must be writeable, with shape {self.shape}; got {out.shape}")
        for span, block in self._column_blocks():
            out[:, span] = block
        return out

    def row_norms(self) -> np.ndarray:
        """Each row's Euclidean length, in the time of ``toarray`` and the memory of one block."""
        squares = np.zeros(self.shape[0])
        for _, block in self._column_blocks():
            squares += np.einsum("ij,ij->i", block, block)
        return np.sqrt(squares).astype(self.dtype)

    def _block_width(self) -> int:
        return min(MAX_BLOCK_WIDTH, max(16, BLOCK_ENTRIES // max(*self.shape, 1) // 16 * 16))

    def _column_blocks(self, columns: Any = None) -> Iterator[tuple[slice, np.ndarray]]:
        columns = np.arange(self.shape[1]) if columns is None else columns
        width = self._block_width()
        for start in range(0, len(columns), width):
            span = slice(start, start + width)
            yield span, self._columns(columns[span])

    def _columns(self, columns: np.ndarray) -> np.ndarray:
        # With wider indices than a factor has, SciPy would copy that factor's indices.
        index = np.int32 if self.shape[1] < 2**31 else np.int64
        count = len(columns)
        parts = np.ones(count, self.dtype), columns.astype(index), np.arange(count + 1, dtype=index)
        return self._evaluate(sparse.csc_array(parts, (self.shape[1], count)), self.n_threads)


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
        return self._with_step(Chain.flat(self._step, x._step))

    def __pow__(self, order: int) -> "Filter":
        order = check_int("order", order, minimum=0, maximum=MAX_ORDER)
        return self if order == 1 else self._with_step(Power(self._step, order))

    def save(self, path: FilePath) -> None:
        """Write the filter to a file that :func:`dsgc_fast.load` reads."""
        write_archive(path, "filter", self._state())

    def _state(self) -> State:
        return step_state(check_length(self._step))

    @classmethod
    def _from_state(cls, state: State) -> "Filter":
        return cls(check_length(step_from_state(state)))


def as_step(matrix: Any, name: str) -> Step:
    """The step that multiplies by a sparse matrix, a dense one, a filter or a Z."""
    if isinstance(matrix, Step):
        return matrix
    if isinstance(matrix, Operator):
        return matrix._step
    if isinstance(matrix, LinearOperator) or callable(matrix):
        raise InputTypeError(
            f"{name} must be a matrix or a filter from dsgc_fast.filters; got a "
            f"{type(matrix).__name__}. Filters combine with @, ** and .T; for sums and multiples, "
            "use filters.polynomial(F, coefficients)"
        )
    if getattr(matrix, "requires_grad", False):
        raise InputError(
            f"{name} requires a gradient, which a fixed matrix does not get; "
            "detach it, or pass it as the signal, as in G @ X"
        )
    return Product.from_matrix(matrix, name)
