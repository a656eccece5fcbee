"""``dsgc-fast predict``."""

import click

from ..errors import InputError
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
    import numpy as np

    from ..tables.targets import check_outputs
    from .links import read_new_links
    from .new_documents import open_model, read_for_model, warn_of_drift
    from .results import warn_of_guesses
    from .sheets import write_predictions
    from .topic_tables import write_clusters

    check_outputs([path, *source.paths], output)
    model = open_model(path, encoder, threads, or_clustering=True)
    clusters = not hasattr(model, "classes_")
    if max_novelty is not None:
        if clusters:
            raise InputError(f"{path} holds clusters, which flag outliers; drop --max-novelty")
        model._check_novelty()
    source, nodes, X = read_for_model(model, path, source)
    adjacency, links = read_new_links(source, nodes, model.ids_, model.groups_ or {})
    if clusters:
        results = model._predict_new(X, adjacency, links)
        warn_of_guesses(nodes, results.uninformed)
        return write_clusters(output, nodes, model, results)
    prediction = model._predict_new(X, adjacency, links, novelty=True)
    warn_of_guesses(nodes, prediction.uninformed)
    warn_of_drift(model, nodes, prediction)
    write_predictions(output, nodes, model, prediction, np.zeros(len(nodes), bool), max_novelty)
