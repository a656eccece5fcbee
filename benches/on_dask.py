"""A cluster of two workers on this machine, the loss of one, and a folder of Parquet for it."""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster, WorkerPlugin
from dask.utils import key_split


class _Fuse(WorkerPlugin):
    """Kills the worker that starts the ``nth`` task of a ``stage``. They count in a folder."""

    def __init__(self, stage: str, nth: int, tally: Path) -> None:
        self.stage, self.nth, self.tally = stage, nth, tally

    def transition(self, key: object, start: str, finish: str, **_: object) -> None:
        if finish != "executing" or key_split(key) != self.stage:
            return
        for number in range(1, self.nth + 1):
            with suppress(FileExistsError):
                (self.tally / str(number)).mkdir()
                if number == self.nth:
                    os.kill(os.getpid(), signal.SIGKILL)
                return


@contextmanager
def losing_a_worker(client: Client, stage: str, nth: int) -> Iterator[None]:
    """One of two workers gets SIGKILL in the block. The stages are count, draw and label."""
    client.wait_for_workers(2)
    before = set(client.run(os.getpid).values())
    with tempfile.TemporaryDirectory() as tally:
        client.register_plugin(_Fuse(stage, nth, Path(tally)), name=stage)
        try:
            yield
        finally:
            client.wait_for_workers(2)
            client.unregister_worker_plugin(stage)
    assert len(before - set(client.run(os.getpid).values())) == 1


@contextmanager
def two_workers() -> Iterator[Client]:
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def write_folder(folder: Path, table: pd.DataFrame, n_files: int) -> Path:
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), n_files)):
        table.iloc[rows].to_parquet(folder / f"part-{number:02}.parquet", index=False)
    return folder
