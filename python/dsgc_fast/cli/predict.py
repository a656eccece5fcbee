"""``dsgc-fast predict``."""

from dataclasses import replace
from typing import Any

import click

from .messages import note, progress, warn
from .options import Command, output_option, quiet_option
from .settings import threads_option
from .source import Source, source_options


@click.command(cls=Command, short_help="Label new documents with a saved model.")
@click.argument("path", metavar="MODEL")
@output_option
@click.option(
    "--encoder", metavar="NAME|DIR", help="Where the model's encoder is, if it has moved."
)
@source_options(labels=False)
@threads_option
@quiet_option
def predict(
    path: str, source: Source, output: str | None, encoder: str | None, threads: int | None
) -> None:
    """Label the documents of NODES with a MODEL from `classify --save`, with no refit.

    The text and --link-by columns default to those that the model was made with. Edges may name
    both the new documents and the ones that the model was fitted on.

    \b
    Example:
      dsgc-fast predict model.dsgc today.csv --edges today-edges.csv -o predictions.csv
    """
    import numpy as np

    from ..io.matrices import is_matrix_file
    from .documents import open_source, read_rows
    from .links import read_new_links
    from .results import check_outputs, warn_of_guesses, write_predictions
    from .saved import load_classifier

    check_outputs([path, *source.paths], output)
    model = load_classifier(path).set_params(n_threads=threads, progress=progress())
    is_matrix = is_matrix_file(source.nodes)
    if encoder:
        if model.encoder is None:
            raise ValueError(f"{path} was made without an encoder; drop --encoder, or fit again")
        model.set_params(encoder=encoder)
    if model._takes_vectors:
        if is_matrix or not source.features:
            raise ValueError(
                f"{path} was made from texts and a matrix; give a table and --features"
            )
    elif (model.features_ is None) != bool(is_matrix or source.features):
        raise ValueError(
            f"{path} was made from a matrix; give the new rows as NODES or as --features"
            if model.features_ is None
            else f"{path} was made from texts, so it needs a table of texts, and no matrix"
        )
    table = None
    if not is_matrix:
        table = open_source(source, model.text_columns_ or ())
        source = _with_saved_columns(source, table, model)
    nodes, X = read_rows(source, table=table)
    adjacency, links = read_new_links(source, nodes, model.ids_, model.groups_ or {})
    prediction = model._predict_new(X, adjacency, links)
    warn_of_guesses(nodes, prediction.uninformed)
    probabilities = prediction.probabilities
    labels = model.classes_[probabilities.argmax(axis=1)]
    write_predictions(output, nodes, labels, probabilities, np.zeros(len(nodes), bool))


def _with_saved_columns(source: Source, table: Any, model: Any) -> Source:
    """Where no option names the columns, use those of the model's that ``table`` has."""
    from ..io.columns import has_column

    def present(names: Any, option: str) -> tuple[str, ...]:
        found = tuple(name for name in names or () if has_column(table, name))
        for name in set(names or ()).difference(found):
            warn(f"the model was made with {option} {name!r}, a column that {table.name} lacks")
        return found

    text = source.text_column or present(model.text_columns_, "--text-column")
    if model.features_ is None:
        text = ()
    elif source.features and not text:
        raise ValueError(f"name the column of text in {table.name} with --text-column")
    link_by = source.link_by or present(model.groups_, "--link-by")
    if link_by and not source.link_by:
        note(f"Linking by {' and '.join(map(repr, link_by))}, as the model did.")
    return replace(source, text_column=text, link_by=link_by)
