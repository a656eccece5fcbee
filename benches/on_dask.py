"""Labelling a folder of Parquet files on two workers, beside a fit in memory, as Markdown.

python -m benches.on_dask [--sets NAME ...] [--encoder] [--splits N] [--sample-sizes N ...]
"""

import argparse
import os
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster, WorkerPlugin
from dask.utils import key_split

import dsgc_fast as dsgc
from dsgc_fast.distributed.sampling import SAMPLE_SIZE
from dsgc_fast.review.evaluation import protocol_splits

from .data import EVERYDAY, GRAPHS, load_graph

POOLS = {"everyday": EVERYDAY, "all": EVERYDAY + GRAPHS}
"""Several sets as one collection, each with classes of its own."""
N_FILES, LABELS_PER_CLASS = 12, 20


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


def collection(name: str) -> tuple[list[str], np.ndarray]:
    texts, labels = [], np.zeros(0, int)
    for graph in map(load_graph, POOLS.get(name, [name])):
        texts, labels = texts + graph.texts, np.r_[labels, graph.labels + len(set(labels))]
    return texts, labels


def one_split(
    client: Client,
    table: pd.DataFrame,
    truth: np.ndarray,
    sizes: Sequence[int],
    seed: int,
    encoder: str | None,
) -> tuple[list[float], int]:
    """The accuracy in memory and at each size of sample, and the rows that change in any column
    when a worker is killed, which is tried on the first split and the first size."""
    model = dsgc.DSGCClassifier(encoder=encoder, random_state=seed, n_threads=1, progress=False)
    found, n_changed = [model.fit(table["text"], table["label"]).transduction_], 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_folder(Path(scratch, "in"), table, N_FILES)
        for size in sizes:
            calm = dsgc.distributed.classify(model, folder, sample_size=size).compute()
            found.append(calm["label"].to_numpy())
            if seed == 0 and size == sizes[0]:
                with losing_a_worker(client, "label", N_FILES // 2):
                    again = dsgc.distributed.classify(model, folder, sample_size=size).compute()
                n_changed = int((calm != again).any(axis=1).sum())
    free = table["label"].isna().to_numpy()
    return [(labels == truth)[free].mean() for labels in found], n_changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["all"])
    parser.add_argument("--encoder", action="store_const", const="auto")
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--sample-sizes", nargs="+", type=int, default=[SAMPLE_SIZE])
    options = parser.parse_args()
    sizes = options.sample_sizes
    names = ["In memory", *(f"Sample of {size:,}" for size in sizes)]
    print(f"| Set | Rows | {' | '.join(names)} | Rows changed by a kill |")
    print("|---" * (len(names) + 3) + "|")
    with two_workers() as client:
        for name in options.sets:
            (texts, labels), splits = collection(name), []
            truth = labels.astype(str).astype(object)
            for seed, codes in enumerate(protocol_splits(labels, LABELS_PER_CLASS, options.splits)):
                table = pd.DataFrame({"text": texts, "label": np.where(codes < 0, None, truth)})
                splits.append(one_split(client, table, truth, sizes, seed, options.encoder))
            accuracies, changed = zip(*splits, strict=True)
            cells = " | ".join(f"{mean:.1f}" for mean in 100 * np.mean(accuracies, axis=0))
            print(f"| `{name}` | {len(texts):,} | {cells} | {sum(changed)} |", flush=True)


if __name__ == "__main__":
    main()
