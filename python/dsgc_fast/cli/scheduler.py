"""``classify --scheduler``: the connection to a Dask cluster, and the run on it."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from .. import __version__
from ..classify.model import Model
from ..errors import InputError
from ..progress import count
from ..tables.documents import Documents
from ..tables.source import Source
from ..validation.extras import require
from .messages import note, progress, writing
from .models import note_novel, warn_of_guesses


def check_options(address: str, source: Source, output: str | None) -> None:
    """Refuse the options that need links, or the whole table on one machine."""
    if not address.strip():
        raise click.UsageError("--scheduler needs an address, such as tcp://HOST:8786.")
    for name in ("edges", "link_by", "source_column", "target_column", "weight_column"):
        if getattr(source, name) not in (None, ()):
            raise click.UsageError(
                f"--{name.replace('_', '-')} does not go with --scheduler, which labels each "
                "partition without links."
            )
    if source.features:
        raise click.UsageError("--features does not go with --scheduler, which reads texts.")
    if (output or "").lower().endswith(".xlsx"):
        raise click.UsageError(
            "a workbook needs the whole table; with --scheduler, give -o a folder, or a "
            ".parquet, .csv, .tsv or .jsonl file."
        )


def names_folder(output: str | None) -> bool:
    """Whether workers write the ``output``: it is a folder, or a new name with no suffix."""
    if output is None or output == "-":
        return False
    return os.path.isdir(output) if os.path.exists(output) else not os.path.splitext(output)[1]


def classify_on_cluster(
    address: str,
    source: Source,
    output: str | None,
    fit: Callable[[Documents], Model],
    sample_size: int | None,
    seed: int,
    max_novelty: float | None,
) -> tuple[Documents, Model]:
    """``fit`` on a sample, write the results for every row, and return the sample and its model."""
    with _connect(address) as client:
        from ..distributed.output import output_folder, write_partitions
        from ..distributed.partitions import Partitions
        from ..distributed.sampling import SAMPLE_SIZE, draw_sample

        target = output_folder(output) if output and names_folder(output) else nullcontext()
        with target as folder:
            partitions = Partitions.from_folder(source, source.node_options, seed)
            sample = draw_sample(partitions, sample_size or SAMPLE_SIZE)
            n_rows = sample.row_ranges[-1].stop
            note(f"Found {n_rows:,} documents in {len(partitions.pieces):,} partitions.")
            documents = partitions.reader.with_labels(sample.documents, sample.label_cells)
            model = fit(documents)
            with writing(output):
                tally = write_partitions(
                    client,
                    model,
                    partitions,
                    sample,
                    folder or output,
                    keep_columns=bool(source.keep_columns),
                    max_novelty=max_novelty,
                    progress=progress(),
                )
                if max_novelty is not None:
                    note_novel(tally.n_novel)
                if tally.n_uninformed:
                    warn_of_guesses(tally.n_uninformed, tally.first_uninformed)
    if output not in (None, "-"):
        note(f"Wrote {count(n_rows, 'row')} to {output}.")
    return documents, model


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    """Yield the client, which Dask uses in the block, and explain the cluster's failures."""
    dask, distributed = (require(name, extra="dask") for name in ("dask", "distributed"))
    # The model travels in the graph, so that it outlives any worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            client = distributed.Client(address)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address!r} ({error}); give the address "
                "that `dask scheduler` prints, such as tcp://HOST:8786"
            ) from error
        with client:
            try:
                _check_machines(client)
                yield client
            except distributed.KilledWorker as error:
                raise InputError(
                    "several workers died on one task, most likely for lack of memory; give "
                    "them more, or write the Parquet files with smaller row groups"
                ) from error
            except (CancelledError, distributed.comm.CommClosedError) as error:
                raise InputError(
                    f"the scheduler at {address} stopped the job, or was lost; "
                    "see its log, and run the command again"
                ) from error


def _check_machines(client: Any) -> None:
    if not client.nthreads():
        note("Waiting for a worker to join the cluster.")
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
