"""Running a task for each shard where the ``Runner`` says, under a progress bar."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock

from .._native import pool
from ..progress import Progress
from ..tables.shards import Shard
from .runner import Runner
from .threads import Advance, Result, Task, run_on_threads


def run_task(
    task: Task[Result], shards: Sequence[Shard], runner: Runner, stage: str, *, small: bool = False
) -> Generator[Result, None, None]:
    with _bar(shards, runner, stage) as advance:
        if runner.scheduler is None:
            yield from run_on_threads(task, shards, pool.resolve_threads(runner.n_threads), advance)
        else:
            from .dask import run_on_cluster

            yield from run_on_cluster(task, shards, runner, advance, small=small)


@contextmanager
def _bar(shards: Sequence[Shard], runner: Runner, stage: str) -> Iterator[Advance]:
    """A progress bar over the stored bytes, which any thread may advance."""
    total, done, lock = sum(shard.size for shard in shards), 0, Lock()
    positions: dict[str, int] = {}

    def advance(shard: Shard, position: int) -> None:
        nonlocal done
        with lock:
            done += position - positions.get(shard.name, 0)
            positions[shard.name] = position
            bar(f"{stage} (bytes)", done, total)

    with Progress(runner.progress) as bar:
        yield advance
