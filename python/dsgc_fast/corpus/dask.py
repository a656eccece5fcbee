"""Running a task for each shard on a Dask cluster, with the results in order."""

import logging
import os
import pickle
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .. import __version__
from .._native import pool
from ..errors import InputError
from ..io.stores import is_url
from ..tables.shards import Shard
from ..validation.extras import require
from .runner import Runner
from .threads import Advance, Result, Task, run_on_threads

_log = logging.getLogger(__name__)
# A shard's results wait on its worker for their turn. This bounds them, for each of its threads.
_SHARDS_AHEAD = 4


def run_on_cluster(
    task: Task[Result], shards: Sequence[Shard], runner: Runner, advance: Advance, *, small: bool
) -> Generator[Result, None, None]:
    """The results of all the shards, in order. If they are ``small``, any number may wait."""
    with _connected(runner.scheduler) as client:
        # Unlike scattered data, a task stays with the scheduler, and so outlives any worker.
        shared = client.submit(pickle.loads, require("cloudpickle").dumps(task), pure=False)
        n_ahead = len(shards) if small else _SHARDS_AHEAD * sum(client.nthreads().values())
        to_start, futures = deque(shards), deque[Any]()
        try:
            for shard in shards:
                while to_start and len(futures) <= n_ahead:
                    futures.append(
                        client.submit(
                            map_shard, shared, to_start.popleft(), runner.n_threads, pure=False
                        )
                    )
                results = futures[0].result()
                futures.popleft().release()
                advance(shard, shard.size)
                yield from results
        finally:
            for future in (*futures, shared):
                future.release()


def map_shard(task: Task[Result], shard: Shard, n_threads: int | None) -> list[Result]:
    if not (is_url(shard.path) or os.path.exists(shard.path)):
        raise InputError(
            f"a worker does not see {shard.shown}; every machine needs the input under that path"
        )
    return list(run_on_threads(task, [shard], pool.resolve_threads(n_threads)))


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    """Yield the client, and explain the cluster's failures."""
    dask, distributed = (require(name, extra="dask") for name in ("dask", "distributed"))
    try:
        opened = (
            nullcontext(scheduler)
            if isinstance(scheduler, distributed.Client)
            else distributed.Client(scheduler, set_as_default=False)
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler!r} ({error}); give the address "
            "that `dask scheduler` prints, such as tcp://HOST:8786"
        ) from error
    # The model travels in the graph.
    large_graphs = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
    with opened as client, dask.config.set(large_graphs):
        address = client.scheduler.address
        try:
            _check_machines(client)
            yield client
        except distributed.KilledWorker as error:
            raise InputError(
                "several workers died on one shard, most likely for lack of memory; give them "
                "more, write to a folder, or make the row groups of Parquet files smaller"
            ) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise InputError(
                f"the scheduler at {address} stopped the job, or was lost; "
                "see its log, and run the command again"
            ) from error


def _check_machines(client: Any) -> None:
    if not client.nthreads():
        _log.info("Waiting for a worker to join the cluster.")
        client.wait_for_workers(1)

    def installed() -> str | None:
        """As an inner function it travels whole, to a machine that may lack this module."""
        return import_module("dsgc_fast").__version__ if find_spec("dsgc_fast") else None

    found = {"the scheduler": client.run_on_scheduler(installed)}
    for machine, version in (found | client.run(installed, on_error="ignore")).items():
        if version != __version__:
            raise InputError(
                f"{machine} has {f'dsgc-fast {version}' if version else 'no dsgc-fast'}; "
                f"install dsgc-fast[dask]=={__version__} on every machine"
            )
