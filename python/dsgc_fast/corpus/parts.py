"""What a step makes of each block, and how those parts add up to an output and its totals."""

import json
import operator
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from ..errors import InputError
from ..io.streams import (
    FilePath,
)
from ..progress import count, warn
from ..tables.blocks import Block, RawBlock
from ..tables.chunks import Chunk, ChunkWriter, OutputFormat
from ..tables.layout import Layout
from ..tables.shards import Shard
from .runner import DamagedError, Runner
from .threads import Cores

Tally: TypeAlias = dict[str, Any]
"""What a step counted, as JSON can hold it."""
Merge: TypeAlias = Callable[[Tally, Tally], Tally]
Step: TypeAlias = Callable[[Shard, Block, Sequence[OutputFormat]], tuple[Sequence[Chunk], Tally]]
"""Makes a chunk in each of the formats. It runs on any thread or worker, and starts no threads."""


@dataclass(frozen=True)
class Mapped:
    """What a run wrote. A resumed run counts the earlier shards too, and a rank only its own."""

    n_rows: int
    """The documents that were read."""
    n_shards: int
    n_resumed: int
    """The shards that an earlier run had finished."""
    n_skipped: int
    """The damaged records that were left out. The rest of a cut shard counts as one."""
    n_cut: int
    """The shards of which the end, or all, could not be read."""
    complete: bool
    """Whether every shard of the corpus is written. Until the last rank ends, it is not."""
    tally: Tally


def add_tallies(one: Tally, other: Tally) -> Tally:
    """Numbers add, and dicts merge by key. Of anything else, the first is kept."""
    merged = other | one
    for key in one.keys() & other.keys():
        if isinstance(one[key], dict):
            merged[key] = add_tallies(one[key], other[key])
        elif isinstance(one[key], int | float):
            merged[key] = one[key] + other[key]
    return merged


class Totals(NamedTuple):
    n_rows: int = 0
    n_skipped: int = 0
    n_cut: int = 0
    tally: Tally | None = None
    first_cause: str = ""
    """Why the first thing was skipped."""

    def require_some_read(self, name: str) -> None:
        """Damage in every row is a wrong option, such as the encoding, and no reason to go on."""
        if self.n_skipped and not self.n_rows:
            raise InputError(f"no row of {name} can be read: {self.first_cause}")

    def report(self, n_shards: int, n_resumed: int, complete: bool, log: FilePath | None) -> Mapped:
        """The end of a run, which warns of what the ``log`` lists."""
        n_rows, n_skipped, n_cut, tally, _ = self
        if n_skipped and log:
            parts = [count(n_skipped - n_cut, "damaged record")] * (n_skipped > n_cut)
            parts += [f"all or the rest of {count(n_cut, 'damaged shard')}"] * bool(n_cut)
            warn(f"skipped {', and '.join(parts)}; see {log}")
        return Mapped(n_rows, n_shards, n_resumed, n_skipped, n_cut, complete, tally or {})


class Part(NamedTuple):
    """What becomes of one block."""

    chunks: Sequence[Chunk]
    totals: Totals
    skipped: bytes
    """A line of JSON for each record that was left out."""


@dataclass(frozen=True)
class Work:
    step: Step
    layout: Layout
    runner: Runner
    merge: Merge

    def parts(
        self, formats: Sequence[OutputFormat], shard: Shard, cores: Cores
    ) -> Generator[Part, None, None]:
        try:
            yield from cores.map_blocks(partial(self._part, formats), shard, self.layout)
        except DamagedError as error:
            yield self._skip(shard, error, "the rest of the shard", Totals(n_skipped=1, n_cut=1))

    def add(self, one: Totals, other: Totals) -> Totals:
        tally = self.merge(one.tally, other.tally) if one.tally and other.tally else None
        tally = tally or one.tally or other.tally
        n_rows, n_skipped, n_cut = map(operator.add, one[:3], other[:3])
        return Totals(n_rows, n_skipped, n_cut, tally, one.first_cause or other.first_cause)

    def write(
        self,
        parts: Iterable[Part],
        streams: Sequence[Any],
        formats: Sequence[OutputFormat],
        note_skipped: Callable[[bytes], object],
        *,
        mixed: bool = False,
    ) -> Totals:
        """``mixed`` says that the parts are of several shards."""
        totals, writers = Totals(), list[ChunkWriter]()
        with ExitStack() as stack:
            for part in parts:
                if part.chunks and not writers:
                    made = map(partial(ChunkWriter, mixed=mixed), streams, formats)
                    writers = list(map(stack.enter_context, made))
                for writer, chunk in zip(writers, part.chunks, strict=False):
                    writer.write(chunk)
                if part.skipped:
                    note_skipped(part.skipped)
                totals = self.add(totals, part.totals)
        return totals

    def _part(self, formats: Sequence[OutputFormat], shard: Shard, raw: RawBlock) -> Part:
        try:
            block = self.runner.parse(raw)
        except DamagedError as error:
            what = f"{count(len(raw), 'row')} from row {raw.first_row:,}"
            return self._skip(shard, error, what, Totals(n_skipped=max(len(raw), 1)))
        chunks, tally = self.step(shard, block, formats)
        skipped = (
            _skipped_line(shard, each.message, row=each.row, record=each.data)
            for each in block.damaged
        )
        cause = block.damaged[0].message if block.damaged else ""
        totals = Totals(len(block), len(block.damaged), 0, tally, cause)
        return Part(chunks, totals, b"".join(skipped))

    def _skip(self, shard: Shard, error: DamagedError, what: str, totals: Totals) -> Part:
        if not self.runner.skip_damaged:
            raise error
        line = _skipped_line(shard, f"{error.args[0]} (skipped {what})")
        return Part((), totals._replace(first_cause=error.args[0]), line)


@dataclass
class SkipLog:
    """The list of what was skipped, whose file is opened only if there is any."""

    stack: ExitStack
    open: Callable[[], Any]
    file: Any = None

    def write(self, lines: bytes) -> None:
        self.file = self.file or self.stack.enter_context(self.open())
        self.file.write(lines)


def _skipped_line(
    shard: Shard, cause: str, *, row: int | None = None, record: bytes | None = None
) -> bytes:
    text = None if record is None else bytes(record).decode(errors="backslashreplace")
    line = {"shard": shard.name, "row": row, "cause": cause, "record": text}
    return f"{json.dumps(line)}\n".encode()
