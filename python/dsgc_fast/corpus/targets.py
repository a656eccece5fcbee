"""Refusing, before any work, the outputs that a pass over a corpus cannot write safely."""

import os
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from pathlib import Path

from ..errors import InputError
from ..io.stores import is_url, open_store
from ..io.streams import STANDARD_STREAM, FilePath, name_of
from ..tables.output import is_workbook
from ..tables.targets import check_apart, check_outputs
from .folder import OutputFolder, is_folder
from .runner import Runner
from .source import Corpus


def check_targets(
    corpus: Corpus,
    outputs: Sequence[FilePath | None],
    runner: Runner,
    others: Iterable[FilePath | None] = (),
) -> None:
    """``others`` are further files that the run reads or writes, such as a model."""
    names = [STANDARD_STREAM if output is None else os.fspath(output) for output in outputs]
    if len(kinds := set(map(is_folder, names))) > 1:
        raise InputError("the outputs must be all folders or all files")
    is_piped = corpus.shards[0].path == STANDARD_STREAM
    if is_piped and (True in kinds or runner.scheduler is not None):
        raise InputError(
            "standard input does not go with an output folder or --scheduler; name the files"
        )
    paths = [os.fspath(other) for other in others if other]
    if True in kinds:
        _check_folders(corpus, names, paths)
    else:
        _check_files(corpus, names, runner, paths)


def skipped_file(output: FilePath | None) -> Path | None:
    """Where the damage that was skipped is listed, if the output is a file on a disk."""
    if output is None or output == STANDARD_STREAM:
        return None
    path = Path(output)
    return Path(f"{path}.skipped.jsonl") if path.is_file() or not path.exists() else None


def _check_files(
    corpus: Corpus, names: Sequence[str], runner: Runner, others: Sequence[str]
) -> None:
    if runner.world > 1:
        raise InputError("with --world, the jobs would replace each other's file; give -o a folder")
    for name in names:
        if is_url(name):
            raise InputError(f"a store takes only a folder; end {name_of(name)} in / to name one")
        if is_workbook(name):
            raise InputError(
                "a workbook needs the whole table; give -o a folder, or a .parquet, .csv, .tsv or "
                ".jsonl file"
            )
    sources = [path for path in (*corpus.reader.source.paths, *others) if path]
    check_outputs(sources, names[0], table=(*names, None)[1])
    if (log := skipped_file(names[0])) and (runner.skip_damaged or log.exists()):
        for source in sources:
            check_apart(log, source)


def _check_folders(corpus: Corpus, names: Sequence[str], others: Sequence[str]) -> None:
    sources = [path for path in corpus.reader.source.paths if path]
    for name, other in [*combinations(names, 2), *product(names, [*sources, *others])]:
        if _overlap(_place(name), _place(other)):
            raise InputError(
                f"the output folder {name_of(name)} overlaps {name_of(other)}; write it elsewhere"
            )
    for name in names:
        place = _place(name)
        # A glob or a link may lead into the folder too.
        if inside := next((x for x in corpus.shards if _overlap(place, _place(x.path))), None):
            raise InputError(
                f"the output folder {name_of(name)} holds the input {inside.shown}; "
                "write it elsewhere"
            )
        for source in () if is_url(name) else sources:
            check_apart(Path(name), source)
        OutputFolder(name).check(corpus.shards)


def _place(name: str) -> str:
    """One spelling for all the names of a file or folder."""
    if not is_url(name):
        return os.path.realpath(name).replace(os.sep, "/")
    store, path = open_store(name)
    return str(store.unstrip_protocol(path)).removeprefix("file://").rstrip("/")


def _overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
