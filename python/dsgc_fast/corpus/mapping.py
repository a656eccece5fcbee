"""Passes over a corpus: ``scan`` only reads it, and ``map_shards`` writes what it makes of it.

Blocks are cut by their content alone, and written in order. So an output has the same bytes at any
number of threads, on Dask, by rank, and after resuming.
"""

import json
import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

from .. import __version__
from .._native import pool
from ..errors import InputError
from ..io.streams import STANDARD_STREAM, FilePath, atomic_write, format_suffix, open_output
from ..progress import Progress, count, warn
from ..tables.blocks import Block, RawBlock
from ..tables.chunks import Chunk, ChunkWriter, OutputFormat
from ..tables.layout import Layout
from ..tables.shards import Shard
from .folder import OutputFolder, is_folder
from .runner import DAMAGE_ADVICE, DamagedError, Runner, as_damage
from .source import Corpus
from .targets import check_targets, skipped_file
from .threads import Advance, Cores, Result, Task, run_on_threads

Tally: TypeAlias = dict[str, Any]
"""What a step counted, as JSON can hold it."""
Merge: TypeAlias = Callable[[Tally, Tally], Tally]
Step: TypeAlias = Callable[[Shard, Block, Sequence[OutputFormat]], tuple[Sequence[Chunk], Tally]]
"""Makes a chunk in each of the formats. It runs on any thread or worker, and starts no threads."""

_log = logging.getLogger(__name__)
_N_NAMED = 5


@dataclass(frozen=True)
class Mapped:
    """What a run wrote. A resumed run counts the earlier shards too, and a rank only its own."""

    n_rows: int
    """The documents that were read."""
    n_shards: int
    n_resumed: int
    """The shards that an earlier run had finished."""
    n_skipped: int
    """The damaged records, and the damaged ends of shards, that were left out."""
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


def scan(
    corpus: Corpus,
    function: Callable[[Shard, RawBlock], Result],
    runner: Runner,
    stage: str = "Reading",
) -> Generator[Result, None, None]:
    """The result of ``function`` for each block of every shard, in order, whatever the rank."""
    task = partial(_scan_shard, function, corpus.layout, runner.skip_damaged)
    return _run(task, corpus.shards, runner, stage)


def map_shards(
    corpus: Corpus,
    step: Step,
    outputs: Sequence[FilePath | None],
    runner: Runner,
    *,
    identity: Mapping[str, Any],
    merge: Merge = add_tallies,
    stage: str = "Writing",
) -> Mapped:
    """Write the chunks of ``step`` to ``outputs``: all folders, or all files and standard output.

    ``identity`` is all that decides the bytes of ``step``, and a folder holds shards of only one.
    ``merge`` joins the tallies of neighbouring parts of the corpus.
    """
    check_targets(corpus, outputs, runner)
    work = _Work(step, corpus.layout, runner, merge)
    if not is_folder(outputs[0]):
        return _write_files(corpus, work, outputs, stage)
    folders = [OutputFolder(output) for output in outputs if output]
    whole = {**identity, **corpus.reading, "version of dsgc-fast": __version__}
    identities = [whole | {"kind of output": number} for number in range(len(folders))]
    # One folder is not emptied if another is refused.
    for method in OutputFolder.check, OutputFolder.claim:
        for folder, own in zip(folders, identities, strict=True):
            method(folder, own, overwrite=runner.overwrite)
    return _write_folders(corpus, work, folders, stage)


class _Totals(NamedTuple):
    n_rows: int = 0
    n_skipped: int = 0
    tally: Tally | None = None


class _Part(NamedTuple):
    """What becomes of one block."""

    chunks: Sequence[Chunk]
    totals: _Totals
    skipped: bytes
    """A line of JSON for each record that was left out."""


@dataclass(frozen=True)
class _Work:
    step: Step
    layout: Layout
    runner: Runner
    merge: Merge

    def parts(
        self, formats: Sequence[OutputFormat], shard: Shard, cores: Cores
    ) -> Generator[_Part, None, None]:
        try:
            yield from cores.map_blocks(partial(self._part, formats), shard, self.layout)
        except DamagedError as error:
            yield self._skip(shard, error, "the rest of the shard")

    def add(self, one: _Totals, other: _Totals) -> _Totals:
        tally = self.merge(one.tally, other.tally) if one.tally and other.tally else None
        tally = tally or one.tally or other.tally
        return _Totals(one.n_rows + other.n_rows, one.n_skipped + other.n_skipped, tally)

    def write(
        self,
        parts: Iterable[_Part],
        streams: Sequence[Any],
        formats: Sequence[OutputFormat],
        note_skipped: Callable[[bytes], object],
        *,
        mixed: bool = False,
    ) -> _Totals:
        """``mixed`` says that the parts are of several shards."""
        totals, writers = _Totals(), list[ChunkWriter]()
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

    def _part(self, formats: Sequence[OutputFormat], shard: Shard, raw: RawBlock) -> _Part:
        try:
            block = self.runner.parse(raw)
        except DamagedError as error:
            return self._skip(shard, error, f"{count(len(raw), 'row')} from row {raw.first_row:,}")
        chunks, tally = self.step(shard, block, formats)
        skipped = (
            _skipped_line(shard, each.message, row=each.row, record=each.data)
            for each in block.damaged
        )
        return _Part(chunks, _Totals(len(block), len(block.damaged), tally), b"".join(skipped))

    def _skip(self, shard: Shard, error: DamagedError, what: str) -> _Part:
        if not self.runner.skip_damaged:
            raise error
        return _Part(
            (), _Totals(n_skipped=1), _skipped_line(shard, f"{error.args[0]} (skipped {what})")
        )


def _skipped_line(
    shard: Shard, cause: str, *, row: int | None = None, record: bytes | None = None
) -> bytes:
    text = None if record is None else bytes(record).decode(errors="backslashreplace")
    line = {"shard": shard.name, "row": row, "cause": cause, "record": text}
    return f"{json.dumps(line)}\n".encode()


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


def _write_files(
    corpus: Corpus, work: _Work, outputs: Sequence[FilePath | None], stage: str
) -> Mapped:
    """A file appears only if the whole run ends well."""
    formats = [_format_of(output, corpus) for output in outputs]
    log = skipped_file(outputs[0]) if work.runner.skip_damaged else None
    with ExitStack() as stack:
        streams = [stack.enter_context(_raw_output(output)) for output in outputs]
        note_skipped = _Log(stack, partial(atomic_write, log)).write if log else _warn_of_each
        parts = _run(partial(work.parts, formats), corpus.shards, work.runner, stage)
        checked = _one_behind(stack.enter_context(closing(parts)), corpus.name)
        totals = work.write(checked, streams, formats, note_skipped, mixed=len(corpus.shards) > 1)
    if totals.n_skipped and log is not None:
        _warn_of_skipped(totals.n_skipped, os.fspath(log))
    return Mapped(totals.n_rows, len(corpus.shards), 0, totals.n_skipped, True, totals.tally or {})


def _format_of(output: FilePath | None, corpus: Corpus) -> OutputFormat:
    """Rows that are copied keep their format, where the output has no name to ask for one."""
    if corpus.layout.whole_rows and not format_suffix(output or STANDARD_STREAM):
        return OutputFormat.like(corpus.shards[0])._replace(compression=None)
    return OutputFormat.of(output)


def _one_behind(parts: Iterator[_Part], name: str) -> Iterator[_Part]:
    """Each part once the next is known, so that a small table is refused before it is printed."""
    held = next(parts)
    has_rows = bool(held.totals.n_rows)
    for part in parts:
        yield held
        held, has_rows = part, has_rows or bool(part.totals.n_rows)
    if held.skipped and not has_rows:
        raise InputError(
            f"no row of {name} can be read: {json.loads(held.skipped.splitlines()[0])['cause']}"
        )
    if not has_rows:
        raise InputError(f"{name} has a header but no rows; it needs a row for each document")
    yield held


def _raw_output(output: FilePath | None) -> Any:
    """Chunks are compressed already."""
    return open_output(None) if output in (None, STANDARD_STREAM) else atomic_write(output)


@dataclass
class _Log:
    """The list of what was skipped, whose file is opened only if there is any."""

    stack: ExitStack
    open: Callable[[], Any]
    file: Any = None

    def write(self, lines: bytes) -> None:
        self.file = self.file or self.stack.enter_context(self.open())
        self.file.write(lines)


def _write_folders(
    corpus: Corpus, work: _Work, folders: Sequence[OutputFolder], stage: str
) -> Mapped:
    runner, first = work.runner, folders[0]
    own = corpus.shards[runner.rank :: runner.world]
    done = _finished(folders, own, runner, refuse_edits=True)
    n_resumed, to_do = len(done), [shard for shard in own if shard.name not in done]
    if n_resumed:
        _log.info(f"{first.shown} already has {n_resumed:,} of {count(len(own), 'shard')}.")
    damage: dict[str, str] = {}
    if to_do:
        for folder in folders:
            folder.mark(corpus.shards, complete=False)
            folder.clear(to_do)
        task = partial(_write_shard, work, folders)
        with closing(_run(task, to_do, runner, stage, small=True)) as outcomes:
            for outcome, shard in zip(outcomes, to_do, strict=True):
                if isinstance(outcome, str):
                    damage[shard.name] = outcome
                else:
                    done[shard.name] = outcome
    for folder in folders:
        folder.require_claim()
        folder.remove_drafts([shard.name for shard in own])
    if damage:
        raise _damaged_shards(damage, len(done), first)
    complete = _mark_if_complete(corpus, folders, runner)
    totals = reduce(work.add, (done[shard.name] for shard in own), _Totals())
    if totals.n_skipped:
        _warn_of_skipped(totals.n_skipped, first.skipped_folder)
    return Mapped(
        totals.n_rows, len(own), n_resumed, totals.n_skipped, complete, totals.tally or {}
    )


def _finished(
    folders: Sequence[OutputFolder], shards: Sequence[Shard], runner: Runner, *, refuse_edits: bool
) -> dict[str, _Totals]:
    """The shards that every folder has. One with gaps counts only for a run that allows them."""
    first, *others = (folder.finished(shards, refuse_edits=refuse_edits) for folder in folders)
    return {
        name: _Totals(*record.totals)
        for name, record in first.items()
        if all(name in other for other in others) and (runner.skip_damaged or not record.n_skipped)
    }


def _write_shard(
    work: _Work, folders: Sequence[OutputFolder], shard: Shard, cores: Cores
) -> Generator[_Totals | str, None, None]:
    """Yields its totals, or else what is damaged, so that the other shards go on."""
    first = folders[0]
    first.require_claim()
    try:
        with as_damage():
            formats = [OutputFormat.like(shard)] * len(folders)
        with ExitStack() as stack:
            drafts = [stack.enter_context(folder.drafting(shard.name)) for folder in folders]
            log = _Log(stack, partial(first.drafting, shard.name))
            parts = stack.enter_context(closing(work.parts(formats, shard, cores)))
            totals = work.write(parts, drafts, formats, log.write)
            if log.file:
                first.commit_skipped(shard, log.file)
            for folder, draft in zip(folders, drafts, strict=True):
                folder.commit(shard, draft, totals, totals.n_skipped)
    except DamagedError as error:
        yield error.args[0]
    else:
        yield totals


def _mark_if_complete(corpus: Corpus, folders: Sequence[OutputFolder], runner: Runner) -> bool:
    """Each rank looks after its own last shard, so the last to end sees them all."""
    n_missing = len(corpus.shards) - len(
        _finished(folders, corpus.shards, runner, refuse_edits=False)
    )
    if n_missing and runner.world == 1:
        raise InputError(
            f"{folders[0].shown} was changed during the run, and lacks "
            f"{count(n_missing, 'shard')}; run the command again"
        )
    if n_missing:
        _log.info(f"Other ranks have yet to write {count(n_missing, 'shard')}.")
        return False
    for folder in folders:
        folder.mark(corpus.shards, complete=True)
        if names := folder.left_over(corpus.shards):
            warn(
                f"{folder.shown} also holds the results of {count(len(names), 'shard')} that "
                f"{corpus.name} lacks, such as {names[0]}; delete any that you no longer want"
            )
    return True


def _damaged_shards(damage: Mapping[str, str], n_done: int, folder: OutputFolder) -> InputError:
    first, *others = damage
    named = ", ".join(others[:_N_NAMED]) + (", and more" if others[_N_NAMED:] else "")
    return InputError(
        f"{damage[first]}. {f'Also damaged: {named}. ' if others else ''}"
        f"{folder.shown} has {count(n_done, 'good shard')}, and lacks "
        f"{count(len(damage), 'damaged one')}, which the same command writes once repaired. "
        f"{DAMAGE_ADVICE}"
    )


def _warn_of_skipped(n_skipped: int, place: str) -> None:
    warn(f"skipped {count(n_skipped, 'damaged part')} of the input; see {place}")


def _warn_of_each(lines: bytes) -> None:
    for line in lines.splitlines():
        warn(f"skipped {json.loads(line)['cause']}")


def _run(
    task: Task[Result], shards: Sequence[Shard], runner: Runner, stage: str, *, small: bool = False
) -> Generator[Result, None, None]:
    with _bar(shards, runner, stage) as advance:
        if runner.scheduler is None:
            yield from run_on_threads(task, shards, pool.resolve_threads(runner.n_threads), advance)
        else:
            from .cluster import run_on_cluster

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
