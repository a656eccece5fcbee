"""``dsgc-fast classify``."""

import click

from .options import Command, output_option
from .settings import Settings, settings_options
from .source import Source, source_options


@click.command(cls=Command, short_help="Label every document from a few labels.")
@output_option
@source_options()
@settings_options()
def classify(source: Source, settings: Settings, output: str | None) -> None:
    """Label every document of NODES from the few that have a label.

    NODES is a table with a row for each document (.csv, .tsv, .xlsx, .jsonl or .parquet), a
    folder of text files, or a matrix. The output has the columns id, label, confidence and source
    (given or predicted), in the order of the input.

    \b
    Examples:
      dsgc-fast classify nodes.csv --edges edges.csv -o predictions.csv
      dsgc-fast classify tickets.xlsx --link-by customer --keep-columns -o review.xlsx
    """
    from .documents import read_documents
    from .results import check_outputs, warn_of_guesses, write_predictions

    check_outputs([*source.paths, *settings.paths], output)
    documents = read_documents(source, labels=True, min_classes=2)
    model = settings.classifier(texts=documents.has_texts)
    model.fit(documents.X, documents.y, adjacency=documents.adjacency)
    nodes = documents.nodes
    warn_of_guesses(nodes, model.uninformed_ & ~model.labelled_)
    write_predictions(
        output, nodes, model.transduction_, model.label_distributions_, model.labelled_
    )
