"""Passes that ask one thing of a corpus: its rows' number, its texts' size, or some rows by id."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial

import numpy as np

from ..tables.blocks import RawBlock
from ..tables.documents import Documents, concatenate, with_checks
from ..tables.shards import Shard
from ..tables.strings import Strings
from .runner import Runner
from .sampling import with_distinct_ids
from .scanning import scan
from .source import Corpus


def count_rows(corpus: Corpus, runner: Runner) -> Generator[tuple[str, int], None, None]:
    """The name of each block's shard, and its number of rows. Nothing is parsed."""
    return scan(corpus, _length, runner, "Counting rows")


def has_length(corpus: Corpus, n_rows: int, runner: Runner) -> bool:
    """Whether ``corpus`` has just so many rows. It is read no further than that."""
    with closing(count_rows(corpus, runner)) as lengths:
        for _, length in lengths:
            if (n_rows := n_rows - length) < 0:
                break
    return n_rows == 0


def _length(shard: Shard, raw: RawBlock) -> tuple[str, int]:
    return shard.name, len(raw)


def measure(corpus: Corpus, runner: Runner, watch: Callable[[int, int], None]) -> None:
    """Tell ``watch`` how many rows, and bytes of text, have been read, and hold none of them."""
    n_rows = n_bytes = 0
    sizes = scan(corpus.selecting(kept=()), partial(_text_size, runner), runner, "Measuring")
    with closing(sizes):
        for rows, size in sizes:
            watch(n_rows := n_rows + rows, n_bytes := n_bytes + size)


def _text_size(runner: Runner, _: Shard, raw: RawBlock) -> tuple[int, int]:
    return len(raw), int(runner.parse(raw).texts.sizes.sum())


def rows_with_ids(corpus: Corpus, ids: Iterable[str], runner: Runner) -> Documents:
    """The documents that have one of ``ids``, with their kept columns, in the corpus's order."""
    find = partial(_with_ids, runner, Strings.from_list(ids))
    pieces = scan(corpus, find, runner, "Finding rows")
    found = [next(pieces), *filter(len, pieces)]
    return with_checks(with_distinct_ids(concatenate(found)))


def _with_ids(runner: Runner, ids: Strings, _: Shard, raw: RawBlock) -> Documents:
    block = runner.parse(raw)
    return block.documents.take(np.flatnonzero(block.ids.isin(ids)))
