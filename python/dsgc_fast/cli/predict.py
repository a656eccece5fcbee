"""``dsgc-fast predict``."""

from typing import TYPE_CHECKING

import click

from .messages import note, progress, warn
from .options import Command, max_novelty_option, moved_encoder_option, quiet_option
from .runner import output_or_folder_option, runner_options
from .settings import threads_option
from .source import Source, source_options

if TYPE_CHECKING:
    from ..classify.model import Model
    from ..cluster.model import Topics
    from ..corpus import Runner
    from ..tables.documents import Documents


@click.command(cls=Command, short_help="Label new documents with a saved model.")
@click.argument("path", metavar="MODEL")
@output_or_folder_option
@max_novelty_option
@moved_encoder_option
@source_options(labels=False)
@runner_options()
@threads_option
@quiet_option
def predict(
    path: str,
    source: Source,
    output: str | None,
    max_novelty: float | None,
    encoder: str | None,
    runner: "Runner",
    threads: int | None,
) -> None:
    """Label the documents of NODES with a MODEL from `classify --save` or `cluster --save`.

    The text and --link-by columns default to those that the model was made with. Edges may name
    both the new documents and the ones that the model was fitted on. After an `audit` with
    --precision, each row is marked accept or review.

    Without links, files of JSON Lines, CSV or Parquet are streamed, whatever their size. If -o is a
    folder, it gets a shard for each shard, and a stopped run resumes.

    \b
    Examples:
      dsgc-fast predict model.dsgc today.csv --edges today-edges.csv -o predictions.csv
      dsgc-fast predict model.dsgc crawl/ --keep-columns url -o labels/
    """
    from ..corpus.folder import is_folder
    from ..corpus.predicting import check_max_novelty
    from ..corpus.source import Corpus, not_streamed
    from ..io.stores import is_url
    from ..loading import load_fitted
    from ..tables.output import is_workbook
    from ..tables.reader import DocumentReader
    from ..tables.targets import check_outputs
    from .models import open_model, stream_predictions

    to_folder = is_folder(output) or is_url(output)
    if not to_folder:
        check_outputs([path, *source.paths], output)
    model = open_model(load_fitted, path, encoder, threads)
    check_max_novelty(model, max_novelty, path)
    reader = DocumentReader(source, fitted=model)
    corpus, must_stream = Corpus.from_reader(reader), to_folder or runner.needs_shards
    if corpus is None and must_stream:
        raise not_streamed(reader)
    if corpus is None or (is_workbook(output) and not must_stream):
        _predict_whole(model, reader.read(progress()), output, max_novelty)
        return
    note(f"Reading {corpus.name}: {corpus.description}.")
    stream_predictions(model, corpus, output, runner, model_file=path, max_novelty=max_novelty)


def _predict_whole(
    model: "Model | Topics", documents: "Documents", output: str | None, max_novelty: float | None
) -> None:
    from .. import pipeline
    from ..classify.model import Model
    from ..review.guarantee import drift_counts, drift_warnings
    from .models import warn_of_uninformed, write_predictions

    if isinstance(model, Model):
        predictions = pipeline.predict(model, documents)
        counts = drift_counts(model, predictions)
        for message in drift_warnings(model, counts, documents.origin.name):
            warn(message)
        write_predictions(output, predictions, documents, max_novelty)
    else:
        from .topics import write_clusters

        results = model.place(documents)
        warn_of_uninformed(documents, results.uninformed)
        write_clusters(output, documents, model, results)
