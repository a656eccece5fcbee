"""Running a task for each shard on this machine's cores, with the results in order.

A thread drives each open shard. It takes a core, reads a block, and hands both to the pool. So one
large shard fills every core, many shards decompress at once, and a block is read only when there
is a core for it, which bounds the memory.
"""

import pickle
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Condition, Semaphore, Thread
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ..tables.blocks import RawBlock, read_blocks
from ..tables.layout import Layout
from ..tables.readers.text_stream import BLOCK_BYTES
from ..tables.shards import Shard
from .runner import DamagedError, as_damage

Result = TypeVar("Result")
Task: TypeAlias = Callable[[Shard, "Cores"], Generator[Result, None, None]]
"""Yields a shard's results."""
Advance: TypeAlias = Callable[[Shard, int], None]
"""Hears how many of a shard's stored bytes have been read."""

# How much may wait for an earlier shard to end, for each thread.
_WAITING_BYTES = 2**23
# On Windows, Ctrl-C does not interrupt a wait.
_POLL_SECONDS = 0.1


class Cores:
    """Shares ``n_threads`` cores among the shards that are open. One means the calling thread."""

    def __init__(self, n_threads: int, advance: Advance | None = None) -> None:
        self.n_threads, self._advance, self.stopped = n_threads, advance, False
        self._free, self._pool = Semaphore(n_threads), ThreadPoolExecutor(n_threads)

    def map_blocks(
        self, function: Callable[[Shard, RawBlock], Result], shard: Shard, layout: Layout
    ) -> Iterator[Result]:
        """The result for each block, in order. Damage is raised after the blocks before it."""
        pending: deque[Future[Result]] = deque()
        with closing(self._read(shard, layout)) as blocks:
            if self.n_threads == 1:
                yield from (function(shard, raw) for raw in blocks)
                return
            while True:
                try:
                    pending.append(self._start_next(function, shard, blocks))
                except (StopIteration, DamagedError) as end:
                    while pending:
                        yield pending.popleft().result()
                    if isinstance(end, DamagedError):
                        raise
                    return
                while pending and (pending[0].done() or len(pending) > 2 * self.n_threads):
                    yield pending.popleft().result()

    def _start_next(
        self,
        function: Callable[[Shard, RawBlock], Result],
        shard: Shard,
        blocks: Iterator[RawBlock],
    ) -> Future[Result]:
        self._free.acquire()
        try:
            future = self._pool.submit(function, shard, next(blocks))
        except BaseException:
            self._free.release()
            raise
        future.add_done_callback(lambda _: self._free.release())
        return future

    def _read(self, shard: Shard, layout: Layout) -> Generator[RawBlock, None, None]:
        with as_damage():
            for raw in read_blocks(shard, layout):
                if self.stopped:
                    raise CancelledError
                if self._advance:
                    self._advance(shard, raw.position)
                yield raw

    @contextmanager
    def working(self) -> Iterator[None]:
        """Hold BLAS to one thread for each of ours, and end ours with the block."""
        # glibc keeps freed pages up to twice the largest buffer that it has freed (mallopt(3)).
        # Without this one, each block's buffers are new pages, which costs a tenth of a pass.
        np.empty(4 * BLOCK_BYTES, np.uint8)
        with threadpool_limits(1, "blas"), self._pool:
            yield


def run_on_threads(
    task: Task[Result], shards: Sequence[Shard], n_threads: int, advance: Advance | None = None
) -> Generator[Result, None, None]:
    """The results of all the shards, in order."""
    cores = Cores(n_threads, advance)
    with cores.working():
        if n_threads == 1 or len(shards) == 1:
            for shard in shards:
                yield from task(shard, cores)
        else:
            yield from _Drivers(task, shards, cores).results()


class _Drivers(Generic[Result]):
    """Threads that each take the next shard, and leave its results for the calling thread."""

    def __init__(self, task: Task[Result], shards: Sequence[Shard], cores: Cores) -> None:
        self._task, self._shards, self._cores = task, shards, cores
        self._changed, self._to_start = Condition(), enumerate(shards)
        self._waiting: dict[int, deque[tuple[Result, int]]] = defaultdict(deque)
        self._waiting_bytes = 0
        self._head = 0
        """The number of the shard whose results the calling thread takes."""
        self._ended: dict[int, DamagedError | None] = {}
        self._failure: BaseException | None = None

    def results(self) -> Iterator[Result]:
        n_drivers = min(self._cores.n_threads, len(self._shards))
        # They are daemons so that Python can exit while a caller holds this generator unfinished.
        threads = [Thread(target=self._drive, daemon=True) for _ in range(n_drivers)]
        try:
            for thread in threads:
                thread.start()
            while self._head < len(self._shards):
                yield from self._take()
        finally:
            with self._changed:
                self._cores.stopped = True
                self._changed.notify_all()
            for thread in filter(Thread.is_alive, threads):
                thread.join()

    def _take(self) -> list[Result]:
        """The next result, or none at the end of a shard."""
        with self._changed:
            waiting = self._waiting[self._head]
            while not (waiting or self._failure or self._head in self._ended):
                self._changed.wait(_POLL_SECONDS)
            self._changed.notify_all()
            if self._failure:
                raise self._failure
            if waiting:
                result, size = waiting.popleft()
                self._waiting_bytes -= size
                return [result]
            # Damage waits its turn, so that every run names the same line.
            if damage := self._ended.pop(self._head):
                raise damage
            del self._waiting[self._head]
            self._head += 1
            return []

    def _drive(self) -> None:
        while not (self._cores.stopped or self._failure):
            with self._changed:
                if (started := next(self._to_start, None)) is None:
                    return
            (number, shard), damage = started, None
            try:
                with closing(self._task(shard, self._cores)) as results:
                    for result in results:
                        self._leave(number, result)
            except DamagedError as error:
                damage = error
            except BaseException as error:  # A panic in Rust is not an Exception.
                self._failure = self._failure or error
            with self._changed:
                self._ended[number] = damage
                self._changed.notify_all()

    def _leave(self, number: int, result: Result) -> None:
        size, limit = _size_of(result), _WAITING_BYTES * self._cores.n_threads
        with self._changed:
            waiting = self._waiting[number]
            while self._waiting_bytes > limit and (waiting or number != self._head):
                if self._cores.stopped:
                    raise CancelledError
                self._changed.wait()
            waiting.append((result, size))
            self._waiting_bytes += size
            self._changed.notify_all()


def _size_of(result: Any) -> int:
    """Results can be pickled, since Dask sends them. Arrays are counted without a copy."""
    buffers: list[pickle.PickleBuffer] = []
    size = len(pickle.dumps(result, 5, buffer_callback=buffers.append))
    return size + sum(memoryview(buffer).nbytes for buffer in buffers)
