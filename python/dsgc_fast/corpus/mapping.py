"""``map_shards``: a pass that writes what a step makes of each block of a corpus.

Blocks are cut by their content alone, and written in order. So an output has the same bytes at any
number of threads, on Dask, by rank, and after resuming.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .. import __version__
from ..io.streams import FilePath
from .folder import OutputFolder, is_folder
from .parts import Mapped, Merge, Step, Work, add_tallies
from .runner import Runner
from .source import Corpus
from .targets import check_targets
from .to_files import write_files
from .to_folders import write_folders


def map_shards(
    corpus: Corpus,
    step: Step,
    outputs: Sequence[FilePath | None],
    runner: Runner,
    *,
    identity: Mapping[str, Any],
    merge: Merge = add_tallies,
    stage: str = "Writing",
    others: Iterable[FilePath | None] = (),
) -> Mapped:
    """Write the chunks of ``step`` to ``outputs``: all folders, or all files and standard output.

    ``identity`` is all that decides the bytes of ``step``, and a folder holds shards of only one.
    ``merge`` joins the tallies of neighbouring parts of the corpus. ``others`` are those of
    ``check_targets``.
    """
    check_targets(corpus, outputs, runner, others)
    work = Work(step, corpus.layout, runner, merge)
    if not is_folder(outputs[0]):
        return write_files(corpus, work, outputs, stage)
    folders = [OutputFolder(output) for output in outputs if output]
    whole = {**identity, **corpus.reading, "version of dsgc-fast": __version__}
    identities = [whole | {"kind of output": number} for number in range(len(folders))]
    # One folder is not emptied if another is refused.
    replaced = [
        folder.in_the_way(own, corpus.shards, overwrite=runner.overwrite)
        for folder, own in zip(folders, identities, strict=True)
    ]
    for folder, own, names in zip(folders, identities, replaced, strict=True):
        folder.claim(own, corpus.shards, names)
    return write_folders(corpus, work, folders, stage)
