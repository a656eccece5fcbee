"""The options of the commands that stream a corpus."""

import functools
from collections.abc import Callable
from typing import Any

import click

from .messages import progress
from .options import Decorator, Whole, section

_corpus = section("Large corpora")

output_or_folder_option = click.option(
    "-o",
    "--output",
    metavar="FILE|FOLDER",
    help="Write a .csv, .tsv, .xlsx, .jsonl or .parquet file, or a folder (a name with no suffix) "
    "with a shard for each shard. The default is to print CSV.",
)
_OPTIONS = (
    _corpus(
        "--skip-damaged",
        is_flag=True,
        help="Go on past damaged lines and shards, and keep a list of them.",
    ),
    _corpus(
        "--overwrite",
        is_flag=True,
        help="Start afresh in a folder that holds the results of another model or settings.",
    ),
    _corpus("--scheduler", metavar="ADDRESS", help="Share the shards among this Dask cluster."),
)
_RANKS = (
    _corpus("--rank", type=Whole(0), help="This job's number in a job array, from 0."),
    _corpus("--world", type=Whole(1), help="The number of jobs, which share the shards."),
)


def runner_options(*, ranks: bool = True) -> Decorator:
    """Give a command its ``runner``, which follows any ``--threads`` and ``--quiet``."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*, rank: int | None = None, world: int | None = None, **values: Any) -> Any:
            from ..corpus.runner import Runner

            if (rank is None) != (world is None):
                raise click.UsageError("--rank and --world go together, as in --rank 0 --world 8.")
            given = {name: values.pop(name) for name in ("skip_damaged", "overwrite", "scheduler")}
            runner = Runner(**given, rank=rank or 0, world=world or 1, progress=progress())
            return function(**values, runner=runner)

        command: Callable[..., Any] = call
        for option in reversed((*_OPTIONS, *(_RANKS if ranks else ()))):
            command = option(command)
        return command

    return decorate
