"""Mapping a corpus to files or to standard output, in the order of the input."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from ..io.streams import (
    STANDARD_STREAM,
    FilePath,
    atomic_write,
    format_suffix,
    open_output,
    replacing_with,
)
from ..progress import warn
from ..tables.chunks import OutputFormat
from ..tables.targets import replace
from .parts import Mapped, Part, SkipLog, Work
from .running import run_task
from .source import Corpus
from .targets import skipped_file


def write_files(
    corpus: Corpus, work: Work, outputs: Sequence[FilePath | None], stage: str
) -> Mapped:
    """A file appears only if the whole run ends well."""
    formats = [_format_of(output, corpus) for output in outputs]
    log = skipped_file(outputs[0])
    with ExitStack() as stack:
        streams = [stack.enter_context(_raw_output(output)) for output in outputs]
        note_skipped = SkipLog(stack, partial(_log_file, log)).write if log else _warn_of_each
        parts = run_task(partial(work.parts, formats), corpus.shards, work.runner, stage)
        checked = _one_behind(stack.enter_context(closing(parts)), work, corpus.name)
        totals = work.write(checked, streams, formats, note_skipped, mixed=len(corpus.shards) > 1)
    if log and not totals.n_skipped and log.is_file():
        # An earlier run's list is out of date. Replacing it first sets aside any other file.
        with _log_file(log):
            pass
        log.unlink()
    return totals.report(len(corpus.shards), 0, True, log)


@contextmanager
def _log_file(path: Path) -> Iterator[BinaryIO]:
    """The user did not name it, so even in Python it replaces no one's file."""
    with replacing_with(replace), atomic_write(path) as stream:
        yield stream


def _format_of(output: FilePath | None, corpus: Corpus) -> OutputFormat:
    """Rows that are copied keep their format, where the output has no name to ask for one."""
    if corpus.layout.whole_rows and not format_suffix(output or STANDARD_STREAM):
        return OutputFormat.like(corpus.shards[0])._replace(compression=None)
    return OutputFormat.of(output)


def _one_behind(parts: Iterator[Part], work: Work, name: str) -> Iterator[Part]:
    """Each part once the next is known, so that a small table is refused before it is printed."""
    held = next(parts)
    totals = held.totals._replace(tally=None)
    for part in parts:
        yield held
        held, totals = part, work.add(totals, part.totals._replace(tally=None))
    totals.require_some_read(name)
    if not totals.n_rows:
        raise InputError(f"{name} has a header but no rows; it needs a row for each document")
    yield held


def _raw_output(output: FilePath | None) -> Any:
    """Chunks are compressed already."""
    return open_output(None) if output in (None, STANDARD_STREAM) else atomic_write(output)


def _warn_of_each(lines: bytes) -> None:
    for line in lines.splitlines():
        warn(f"skipped {json.loads(line)['cause']}")
