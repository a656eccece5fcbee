"""``Run``: the seed, the device, the threads and the progress bar of one call."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self, TypeVar

import numpy as np
from array_api_compat import device as device_of
from array_api_compat import is_torch_array
from scipy import sparse
from threadpoolctl import ThreadpoolController

from .._native import pool
from ..convolution import Convolution, convolve
from ..devices import Array, memory_errors, namespace, resolve_device, to_device
from ..filters import Filter
from ..filters.operator import as_step
from ..filters.steps import Chain
from ..job import Job, start_job
from ..linalg.svd import iterate, truncated_svd
from ..progress import Progress
from ..sparse import spmm
from ..text.streamed import Streamed
from ..validation.matrices import Matrix

Result = TypeVar("Result")
# Finding the libraries takes milliseconds. NumPy's and SciPy's are loaded by the imports above.
_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class Run:
    """A product is given where its signal was, so one that is :meth:`put` stays on the device."""

    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    n_threads: int | None = None
    progress: Progress = field(default_factory=lambda: Progress(False))
    wanted_device: object = "cpu"
    """The ``device`` option, which :meth:`placed` turns into ``device``."""
    device: str | None = None
    """The torch device of the products, or ``None`` for the kernels."""
    memory_limit: float | str | None = None
    resident: tuple[Matrix, Convolution] | None = None
    """A matrix that is copied to the device only once, and the operator that keeps that copy."""

    def seeded(self, seed: int) -> Self:
        """This run with a generator of its own."""
        return replace(self, rng=np.random.default_rng(seed))

    def placed(
        self,
        work: float,
        X: Matrix | None = None,
        *,
        needs_float64: bool = True,
        loading: float = 0.0,
    ) -> Self:
        """This run on the device that suits ``work`` multiply-adds. ``X`` will stay there."""
        device = resolve_device(
            self.wanted_device,
            work=work,
            n_threads=self.n_threads,
            needs_float64=needs_float64,
            loading=loading,
        )
        if device is None or X is None or isinstance(X, Streamed):
            return replace(self, device=device)
        return replace(self, device=device, resident=(X, convolve(X)))

    def put(self, array: Array) -> Array:
        """``array`` on the device, or as it is if there is none."""
        return to_device(array, self.device)

    @contextmanager
    def limits(self, blas_threads: int | None = None) -> Iterator[None]:
        """Hold BLAS to ``blas_threads``, or else ``n_threads``, and explain a full card."""
        threads = blas_threads or self.n_threads
        with _thread_pools().limit(limits=threads, user_api="blas"), memory_errors():
            yield

    def limits_for(self, X: Matrix) -> AbstractContextManager[None]:
        """One BLAS thread beside a sparse X. BLAS rounds differently on more, and a resumed run
        must make the same fit. Its idle threads would also spin on the kernels' cores."""
        return self.limits(None if isinstance(X, np.ndarray) else 1)

    def job(self) -> AbstractContextManager[Job]:
        """What a kernel that watches for Ctrl-C needs."""
        return start_job(self.n_threads, self.progress.enabled, self.memory_limit)

    def quiet_job(self) -> Job:
        """The same, with no progress bar to close."""
        with self.job() as job:
            return job.quiet()

    @contextmanager
    def aside(self, work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
        """Start serial ``work`` on its own thread, if one is allowed. Yields what awaits it."""
        if pool.resolve_threads(self.n_threads) == 1:
            yield work
        else:
            with ThreadPoolExecutor(1) as helper:
                yield helper.submit(work).result

    def multiply(self, X: Matrix, weights: Array) -> Array:
        """``X @ weights``, for a product that is made once."""
        if isinstance(X, Streamed):
            xp, shape = namespace(weights), (X.shape[0], weights.shape[1])
            product = xp.empty(shape, dtype=xp.float32, device=device_of(weights))
            for span, rows in X.batches():
                product[span] = self.multiply(rows, weights)
            return product
        if is_torch_array(weights):
            return self.convolve(X) @ weights
        return spmm(X, weights, n_threads=self.n_threads) if sparse.issparse(X) else X @ weights

    def convolve(
        self, X: Matrix | Convolution, G: Filter | None = None, F: Filter | None = None
    ) -> Convolution:
        """The lazy G X F, whose products run on the device."""
        if self.resident and X is self.resident[0]:
            X = self.resident[1]
        Z = convolve(X, node_filter=G, attribute_filter=F, n_threads=self.n_threads)
        return Z.to(self.device)

    def chain(self, *factors: Matrix) -> Convolution:
        """The lazy product of ``factors``."""
        return self.convolve(Convolution(Chain.flat(*(as_step(M, "X") for M in factors))))

    def apply(self, step: Filter | None, signal: Array) -> Array:
        """``step @ signal`` in float32, where ``None`` is the identity."""
        if step is not None:
            signal = step.to(self.device).apply(signal, n_threads=self.n_threads)
        xp = namespace(signal)
        return xp.asarray(signal, dtype=xp.float32)

    def iterate(self, Z: Convolution, start: np.ndarray, passes: int) -> np.ndarray:
        """Near the leading right singular vectors of Z, by subspace iteration from ``start``."""
        with ThreadPoolExecutor(pool.resolve_threads(self.n_threads)) as threads:
            return iterate(Z, start, passes, self.device, map if self.device else threads.map)

    def svd(
        self, Z: Convolution, k: int, *, max_passes: int = 8, tol: float = 1e-3
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ``k`` largest singular values of Z, and their right vectors."""
        return truncated_svd(
            Z,
            k,
            max_passes=max_passes,
            tol=tol,
            random_state=self.rng,
            device=self.device,
            progress=self.progress,
            with_left=False,
        )[1:]
