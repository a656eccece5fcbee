"""``dsgc-fast predict``."""

import click

from ..errors import InputError
from .messages import progress, warn
from .options import Command, max_novelty_option, moved_encoder_option, output_option, quiet_option
from .settings import threads_option
from .source import Source, source_options


@click.command(cls=Command, short_help="Label new documents with a saved model.")
@click.argument("path", metavar="MODEL")
@output_option
@max_novelty_option
@moved_encoder_option
@source_options(labels=False)
@threads_option
@quiet_option
def predict(
    path: str,
    source: Source,
    output: str | None,
    max_novelty: float | None,
    encoder: str | None,
    threads: int | None,
) -> None:
    """Label the documents of NODES with a MODEL from `classify --save` or `cluster --save`.

    The text and --link-by columns default to those that the model was made with. Edges may name
    both the new documents and the ones that the model was fitted on. After an `audit` with
    --precision, each row is marked accept or review.

    \b
    Example:
      dsgc-fast predict model.dsgc today.csv --edges today-edges.csv -o predictions.csv
    """
    from .. import pipeline
    from ..classify.model import Model
    from ..loading import load_fitted
    from ..review.guarantee import drift_warnings
    from ..review.survey import require_survey
    from ..tables.reader import read_documents
    from ..tables.targets import check_outputs
    from .models import open_model, warn_of_uninformed, write_predictions

    check_outputs([path, *source.paths], output)
    model = open_model(load_fitted, path, encoder, threads)
    if max_novelty is not None:
        if not isinstance(model, Model):
            raise InputError(f"{path} holds clusters, which flag outliers; drop --max-novelty")
        require_survey(model)
    documents = read_documents(source, fitted=model, progress=progress())
    if isinstance(model, Model):
        predictions = pipeline.predict(model, documents)
        for message in drift_warnings(model, predictions, documents.origin.name):
            warn(message)
        write_predictions(output, predictions, documents, max_novelty)
    else:
        from .topics import write_clusters

        results = model.place(documents)
        warn_of_uninformed(documents, results.uninformed)
        write_clusters(output, documents, model, results)
