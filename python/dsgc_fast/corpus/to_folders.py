"""Mapping a corpus to folders, a shard for each shard, from where an earlier run stopped."""

import logging
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial, reduce

from ..errors import InputError
from ..progress import count, warn
from ..tables.chunks import OutputFormat
from ..tables.shards import Shard
from .folder import OutputFolder
from .parts import Mapped, SkipLog, Totals, Work
from .runner import DAMAGE_ADVICE, DamagedError, Runner, as_damage
from .running import run_task
from .source import Corpus
from .threads import Cores

_log = logging.getLogger(__name__)
_N_NAMED = 5


def write_folders(
    corpus: Corpus, work: Work, folders: Sequence[OutputFolder], stage: str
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
            folder.clear(shard.name for shard in to_do)
        task = partial(_write_shard, work, folders)
        with closing(run_task(task, to_do, runner, stage, small=True)) as outcomes:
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
    complete = _mark_if_complete(corpus, folders, work)
    totals = reduce(work.add, (done[shard.name] for shard in own), Totals())
    return totals.report(len(own), n_resumed, complete, first.skipped_folder)


def _finished(
    folders: Sequence[OutputFolder], shards: Sequence[Shard], runner: Runner, *, refuse_edits: bool
) -> dict[str, Totals]:
    """The shards that every folder has. One with gaps counts only for a run that allows them."""
    first, *others = (folder.finished(shards, refuse_edits=refuse_edits) for folder in folders)
    return {
        name: Totals(*record.totals)
        for name, record in first.items()
        if all(name in other for other in others) and (runner.skip_damaged or not record.n_skipped)
    }


def _write_shard(
    work: Work, folders: Sequence[OutputFolder], shard: Shard, cores: Cores
) -> Generator[Totals | str, None, None]:
    """Yields its totals, or else what is damaged, so that the other shards go on."""
    first = folders[0]
    first.require_claim()
    try:
        with as_damage():
            formats = [OutputFormat.like(shard)] * len(folders)
        with ExitStack() as stack:
            drafts = [stack.enter_context(folder.drafting(shard.name)) for folder in folders]
            log = SkipLog(stack, partial(first.drafting, shard.name))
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


def _mark_if_complete(corpus: Corpus, folders: Sequence[OutputFolder], work: Work) -> bool:
    """Each rank looks after its own last shard, so the last to end sees them all."""
    done = _finished(folders, corpus.shards, work.runner, refuse_edits=False)
    if (n_missing := len(corpus.shards) - len(done)) and work.runner.world == 1:
        raise InputError(
            f"{folders[0].shown} was changed during the run, and lacks "
            f"{count(n_missing, 'shard')}; run the command again"
        )
    if n_missing:
        _log.info(f"Other ranks have yet to write {count(n_missing, 'shard')}.")
        return False
    try:
        counts = (done[shard.name]._replace(tally=None) for shard in corpus.shards)
        reduce(work.add, counts).require_some_read(corpus.name)
    except InputError:
        for folder in folders:  # So that a run with the right options is not refused.
            folder.clear(done)
        raise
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
