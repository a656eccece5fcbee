"""``predict_corpus``: a saved or fitted model's results for every document of a corpus."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from ..classify.model import Model
from ..errors import InputError
from ..io.streams import FilePath
from ..loading import as_fitted
from ..progress import warn
from ..review.guarantee import drift_counts, drift_warnings, guesses_warning
from ..review.survey import require_survey
from ..tables.blocks import Block, encode_results
from ..tables.chunks import Chunk, OutputFormat
from ..tables.output import Columns
from ..tables.predictions import Predictions
from ..tables.shards import Shard
from ..tables.source import SourceOptions
from ..validation.options import check_float
from .folder import is_folder
from .mapping import map_shards
from .parts import Mapped, Tally
from .runner import Runner
from .scoring import Scorer, model_digest
from .source import Corpus

if TYPE_CHECKING:
    from ..cluster.model import Topics
    from ..cluster.tree import Results

_Tabulate: TypeAlias = Callable[[Any, OutputFormat], tuple[Columns, Columns, Tally]]
"""Gives the columns before the documents' own, those after, and their tally."""


def predict_corpus(
    model: object,
    source: FilePath | Sequence[FilePath],
    *,
    output: FilePath,
    max_novelty: float | None = None,
    skip_damaged: bool = False,
    overwrite: bool = False,
    scheduler: Any = None,
    rank: int = 0,
    world: int = 1,
    n_threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[SourceOptions],
) -> Mapped:
    """Label a corpus of any size in constant memory, as ``dsgc-fast predict`` does.

    Parameters
    ----------
    model
        A fitted classifier or clustering of texts, or the path of a saved one.
    source
        Files of JSON Lines, CSV or Parquet: a file, a folder, a glob, a URL, or a list of those.
    output
        A file, ``"-"`` to print CSV, or a folder: a name with no suffix, or a URL. A folder gets a
        shard for each shard, and a call that was stopped resumes there.
    max_novelty
        Leave a row without a class if its novelty is above this.
    skip_damaged
        Go on past damaged records and shards, and keep a list of them.
    overwrite
        Start afresh in a folder that holds the results of another model or other settings.
    scheduler
        A Dask client, or the address of a scheduler, whose workers share the shards.
    rank, world
        Of ``world`` jobs that write one folder, this is number ``rank``, counting from 0.
    n_threads, progress
        By default every usable core, and a bar on a terminal.
    options
        Those of :func:`read_documents`, such as ``text_column`` and ``keep_columns``.

    Returns
    -------
    Mapped
        With ``n_rows``, ``n_shards``, ``n_resumed``, ``n_skipped``, ``n_cut`` and ``complete``.
    """
    runner = Runner(
        n_threads=n_threads,
        scheduler=scheduler,
        rank=rank,
        world=world,
        skip_damaged=skip_damaged,
        overwrite=overwrite,
        progress=progress,
    )
    path = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    fitted = as_fitted(model)
    check_max_novelty(fitted, max_novelty, path or "the model")
    corpus = Corpus.open(source, fitted=fitted, **options)
    return map_predictions(fitted, corpus, output, runner, model_file=path, max_novelty=max_novelty)


def check_max_novelty(model: "Model | Topics", max_novelty: float | None, name: str) -> None:
    if max_novelty is not None:
        if not isinstance(model, Model):
            raise InputError(f"{name} holds clusters, which flag outliers; drop --max-novelty")
        check_float("max_novelty", max_novelty, minimum=0, maximum=1)
        require_survey(model)


def map_predictions(
    model: "Model | Topics",
    corpus: Corpus,
    output: FilePath | None,
    runner: Runner,
    *,
    results: "Callable[[Shard, Block], Predictions | Results] | None" = None,
    model_file: str | None = None,
    identity: Mapping[str, Any] | None = None,
    drift: bool = True,
    max_novelty: float | None = None,
) -> Mapped:
    """Write the model's results, and warn of documents that it knows little about.

    ``results`` gives those of a block in place of the model, for a corpus that it was fitted on.
    ``identity`` is by default the digest of the model, or of its ``model_file``. ``drift`` says
    whether to warn of documents that are unlike the fitted ones. The tally counts the ``novel``
    rows, or the ``sizes`` and ``outliers`` of each cluster.
    """
    if identity is None and is_folder(output):
        identity = {"model": model_digest(model, model_file)}
    watched = None
    if results is None:
        scorer = Scorer(model, runner)
        results, runner, watched = partial(_score, scorer), scorer.runner, scorer.model
    tabulate: _Tabulate
    if isinstance(model, Model):
        tabulate = partial(
            _of_classes, watched if drift else None, bool(corpus.layout.kept_columns), max_novelty
        )
    else:
        tabulate = partial(_of_clusters, watched or model)
    step = partial(_predict, results, tabulate)
    identity = {**(identity or {}), "max novelty": max_novelty}
    mapped = map_shards(
        corpus, step, [output], runner, identity=identity, stage="Labelling", others=[model_file]
    )
    tally = mapped.tally
    if isinstance(model, Model) and "drift" in tally:
        for message in drift_warnings(model, tally["drift"], corpus.name):
            warn(message)
    if tally.get("uninformed"):
        warn(guesses_warning(tally["uninformed"], tally["first uninformed"]))
    return mapped


def _predict(
    results: Callable[[Shard, Block], Any],
    tabulate: _Tabulate,
    shard: Shard,
    block: Block,
    formats: Sequence[OutputFormat],
) -> tuple[list[Chunk], Tally]:
    (format,), found = formats, results(shard, block)
    first, last, tally = tabulate(found, format)
    guessed = (
        found.uninformed & ~found.given if isinstance(found, Predictions) else found.uninformed
    )
    if guessed.any():
        assert block.documents.ids is not None
        example = block.documents.ids[int(guessed.argmax())]
        tally |= {"uninformed": int(guessed.sum()), "first uninformed": str(example)}
    return [encode_results(block, first, last, format)], tally


def _score(scorer: Scorer, _: Shard, block: Block) -> Any:
    return scorer(block.documents)


def _of_classes(
    watched: Model | None,
    for_review: bool,
    max_novelty: float | None,
    found: Predictions,
    format: OutputFormat,
) -> tuple[Columns, Columns, Tally]:
    """``watched`` is the model whose drift is counted, if the documents are new to it."""
    tally: Tally = {"novel": int(found.novel(max_novelty).sum())}
    if watched is not None:
        tally["drift"] = drift_counts(watched, found)
    return *found.file_columns(f"results{format.suffix}", for_review, max_novelty), tally


def _of_clusters(
    model: "Topics", found: "Results", _: OutputFormat
) -> tuple[Columns, Columns, Tally]:
    tally = {"sizes": _sizes(found.labels), "outliers": _sizes(found.labels[found.outliers])}
    return *model.file_columns(found), tally


def _sizes(clusters: np.ndarray) -> dict[str, int]:
    return {str(cluster): size for cluster, size in enumerate(np.bincount(clusters).tolist())}
