"""``predict_corpus``: a saved or fitted model's results for every document of a corpus."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ..classify.model import Model
from ..errors import InputError, InputTypeError
from ..io.streams import FilePath
from ..loading import load_fitted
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
from .mapping import Mapped, Tally, map_shards
from .runner import Runner
from .scoring import Scorer, model_digest
from .source import Corpus
from .targets import check_targets

if TYPE_CHECKING:
    from ..cluster.model import Topics
    from ..cluster.tree import Results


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
        With ``n_rows``, ``n_shards``, ``n_resumed``, ``n_skipped`` and ``complete``.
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
    fitted = load_fitted(path) if path else getattr(model, "model_", model)
    if not (isinstance(fitted, Model) or hasattr(fitted, "tree")):
        raise InputTypeError(
            f"model must be a fitted classifier or clustering, or its file; got {model!r:.80}"
        )
    check_max_novelty(fitted, max_novelty, path or "the model")
    corpus = Corpus.open(source, fitted=fitted, **options)
    check_targets(corpus, [output], runner, [path])
    identity = {"model": model_digest(path)} if path and is_folder(output) else None
    return write_predictions(
        fitted, corpus, output, runner, identity=identity, max_novelty=max_novelty
    )


def check_max_novelty(model: "Model | Topics", max_novelty: float | None, name: str) -> None:
    if max_novelty is not None:
        if not isinstance(model, Model):
            raise InputError(f"{name} holds clusters, which flag outliers; drop --max-novelty")
        check_float("max_novelty", max_novelty, minimum=0, maximum=1)
        require_survey(model)


def write_predictions(
    model: "Model | Topics",
    corpus: Corpus,
    output: FilePath | None,
    runner: Runner,
    *,
    results: "Callable[[Shard, Block], Predictions | Results] | None" = None,
    identity: Mapping[str, Any] | None = None,
    max_novelty: float | None = None,
) -> Mapped:
    """Write the model's results, and warn of documents that it knows little about.

    ``results`` gives those of a block in place of the model, for a corpus that it was fitted on.
    ``identity`` is by default the model's digest. The tally counts the ``novel`` rows, or the
    ``sizes`` and ``outliers`` of each cluster.
    """
    to_folder, is_new = is_folder(output), results is None
    if to_folder and identity is None:
        identity = {"model": model_digest(model)}
    scorer = Scorer(model, runner)
    step = _Predict(scorer, results, bool(corpus.layout.kept_columns), max_novelty)
    mapped = map_shards(
        corpus,
        step,
        [output],
        scorer.runner if is_new else runner,
        identity={**(identity or {}), "max novelty": max_novelty},
        stage="Labelling",
    )
    tally = mapped.tally
    if isinstance(model, Model) and "drift" in tally:
        for message in drift_warnings(model, tally["drift"], corpus.name):
            warn(message)
    if tally.get("uninformed"):
        warn(guesses_warning(tally["uninformed"], tally["first uninformed"]))
    return mapped


@dataclass(frozen=True)
class _Predict:
    scorer: Scorer
    results: "Callable[[Shard, Block], Predictions | Results] | None"
    for_review: bool
    max_novelty: float | None

    def __call__(
        self, shard: Shard, block: Block, formats: Sequence[OutputFormat]
    ) -> tuple[list[Chunk], Tally]:
        (format,), documents = formats, block.documents
        found = self.scorer(documents) if self.results is None else self.results(shard, block)
        if isinstance(found, Predictions):
            first, last, tally = self._of_classes(found, format)
            uninformed = found.uninformed & ~found.given
        else:
            first, last, tally = self._of_clusters(found)
            uninformed = found.uninformed
        if uninformed.any():
            assert documents.ids is not None
            example = documents.ids[int(uninformed.argmax())]
            tally |= {"uninformed": int(uninformed.sum()), "first uninformed": str(example)}
        return [encode_results(block, first, last, format)], tally

    def _of_classes(
        self, found: Predictions, format: OutputFormat
    ) -> tuple[Columns, Columns, Tally]:
        tally: Tally = {"novel": int(found.novel(self.max_novelty).sum())}
        if self.results is None:
            tally["drift"] = drift_counts(self.scorer.model, found)
        name = f"results{format.suffix}"
        return *found.file_columns(name, self.for_review, self.max_novelty), tally

    def _of_clusters(self, found: "Results") -> tuple[Columns, Columns, Tally]:
        tally = {"sizes": _sizes(found.labels), "outliers": _sizes(found.labels[found.outliers])}
        return *self.scorer.model.file_columns(found), tally


def _sizes(clusters: np.ndarray) -> dict[str, int]:
    return {str(cluster): size for cluster, size in enumerate(np.bincount(clusters).tolist())}
