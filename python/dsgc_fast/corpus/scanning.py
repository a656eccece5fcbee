"""``scan``: a pass that only reads a corpus."""

from collections.abc import Callable, Generator
from functools import partial

from ..tables.blocks import RawBlock
from ..tables.layout import Layout
from ..tables.shards import Shard
from .runner import DamagedError, Runner
from .running import run_task
from .source import Corpus
from .threads import Cores, Result


def scan(
    corpus: Corpus,
    function: Callable[[Shard, RawBlock], Result],
    runner: Runner,
    stage: str = "Reading",
) -> Generator[Result, None, None]:
    """The result of ``function`` for each block of every shard, in order, whatever the rank."""
    task = partial(_scan_shard, function, corpus.layout, runner.skip_damaged)
    return run_task(task, corpus.shards, runner, stage)


def _scan_shard(
    function: Callable[[Shard, RawBlock], Result],
    layout: Layout,
    skip_damaged: bool,
    shard: Shard,
    cores: Cores,
) -> Generator[Result, None, None]:
    """What is skipped here is recorded by the pass that writes."""

    def results(shard: Shard, raw: RawBlock) -> list[Result]:
        try:
            return [function(shard, raw)]
        except DamagedError:
            if not skip_damaged:
                raise
            return []

    try:
        for found in cores.map_blocks(results, shard, layout):
            yield from found
    except DamagedError:
        if not skip_damaged:
            raise
