"""``classify --scheduler``: its options, the connection to the cluster, and the run."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from .. import __version__
from ..errors import InputError
from ..tables.source import Source
from ..validation.extras import require
from .messages import count, note, note_novel, progress, warn_of_guesses, writing
from .options import Decorator, gather, section
from .settings import Settings

if TYPE_CHECKING:
    from ..classify.model import Model
    from ..tables.documents import Documents


@dataclass(frozen=True)
class Scheduler:
    scheduler: str | None
    """Its address."""
    sample_size: int | None

    def check(self, source: Source, output: str | None) -> None:
        """Refuse the options that need links, or the whole table on one machine."""
        if self.scheduler is None:
            if self.sample_size is not None:
                raise click.UsageError("--sample-size applies to a cluster; add --scheduler.")
            return
        if not self.scheduler.strip():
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

    def writes_folder(self, output: str | None) -> bool:
        """Whether workers write the ``output``: it is a folder, or a new name with no suffix."""
        if self.scheduler is None or output is None or output == "-":
            return False
        if os.path.exists(output):
            return os.path.isdir(output)
        return not os.path.splitext(output)[1]

    @contextmanager
    def connect(self) -> Iterator[Any]:
        """Yield the client, which Dask uses in the block, and explain the cluster's failures."""
        from concurrent.futures import CancelledError

        dask, distributed = (require(name, extra="dask") for name in ("dask", "distributed"))
        # The model travels in the graph, so that it outlives any worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            try:
                client = distributed.Client(self.scheduler)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"no Dask scheduler answers at {self.scheduler!r} ({error}); give the address "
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
                        f"the scheduler at {self.scheduler} stopped the job, or was lost; "
                        "see its log, and run the command again"
                    ) from error


def classify_on_cluster(
    dask: Scheduler,
    source: Source,
    settings: Settings,
    output: str | None,
    fit: Callable[["Documents"], "Model"],
    max_novelty: float | None,
) -> tuple["Documents", "Model"]:
    """``fit`` on a sample, write the results for every row, and return the sample and its model."""
    with dask.connect() as client:
        from ..distributed.output import output_folder, write_partitions
        from ..distributed.partitions import Partitions
        from ..distributed.sampling import SAMPLE_SIZE, draw_sample

        target = output_folder(output) if output and dask.writes_folder(output) else nullcontext()
        with target as folder:
            partitions = Partitions.from_folder(source, source.node_options, settings.seed)
            sample = draw_sample(partitions, dask.sample_size or SAMPLE_SIZE)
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


def scheduler_options() -> Decorator:
    """Add the options of a cluster, passed on as ``dask``."""
    option = section("Several machines")
    return gather(
        "dask",
        Scheduler,
        option(
            "--scheduler",
            metavar="ADDRESS",
            help="Label a folder of Parquet files on this Dask cluster. -o may then be a folder.",
        ),
        option(
            "--sample-size",
            metavar="N",
            type=click.IntRange(1),
            help="Learn from every labelled row, and from N others. [default: 100000]",
        ),
    )
