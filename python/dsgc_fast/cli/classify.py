"""``dsgc-fast classify``."""

from dataclasses import replace

import click

from .messages import note
from .options import Command, max_novelty_option, output_option
from .settings import Settings, class_weight_option, settings_options
from .source import ALL_COLUMNS, Source, source_options


@click.command(cls=Command, short_help="Label every document from a few labels.")
@output_option
@click.option("--save", metavar="FILE", help="Save the model, for `predict` and `explain`.")
@click.option(
    "--without-documents",
    is_flag=True,
    help="Leave the documents' ids, words and links out of the saved model.",
)
@click.option(
    "--suspects", metavar="FILE", help="Write the given labels that look wrong, worst first."
)
@max_novelty_option
@source_options()
@class_weight_option
@settings_options()
def classify(
    source: Source,
    settings: Settings,
    output: str | None,
    save: str | None,
    without_documents: bool,
    suspects: str | None,
    max_novelty: float | None,
    class_weight: str | None,
) -> None:
    """Label every document of NODES from the few that have a label.

    NODES is a table with a row for each document (.csv, .tsv, .xlsx, .ods, .jsonl, .parquet...), a
    mailbox, a folder of documents, a matrix, or - for standard input. The output has the columns
    id, label, confidence, source (given or predicted) and novelty, in the order of the input.

    \b
    Examples:
      dsgc-fast classify tickets.csv --encoder auto --classes names.txt -o labelled.csv
      dsgc-fast classify nodes.csv --edges edges.csv -o predictions.csv
      dsgc-fast classify tickets.xlsx --link-by customer --keep-columns -o review.xlsx
    """
    from .documents import read_documents
    from .files.matrices import is_matrix_file
    from .files.output import check_size
    from .results import check_outputs, warn_of_guesses
    from .sheets import write_predictions, write_suspects

    if without_documents and not save:
        raise click.UsageError("--without-documents applies to the model of --save.")
    if settings.paper and (suspects or max_novelty is not None):
        raise click.UsageError("--suspects and --max-novelty do not go with --paper.")
    inputs = [*source.paths, *settings.paths]
    for table, second in (output, save), (suspects, save), (suspects, output):
        check_outputs(inputs, table, second)
    if suspects == "-" and output in (None, "-"):
        raise click.UsageError("only one table can be printed; name a file with -o or --suspects.")
    keeps = bool(source.keep_columns)
    if suspects and not (keeps or is_matrix_file(source.nodes)):
        source = replace(source, keep_columns=(ALL_COLUMNS,))
    keeper = None if settings.encoder else settings.read_ahead
    documents = read_documents(
        source, paper=settings.paper, labels=True, min_classes=2, keeper=keeper
    )
    check_size(output, len(documents.nodes))
    model = settings.classifier(documents, scikit=False, class_weight=class_weight)
    model.fit(documents.X, documents.y, adjacency=documents.adjacency)
    note(model.summary_)
    nodes = documents.nodes if keeps else replace(documents.nodes, kept={})
    warn_of_guesses(nodes, model.uninformed_ & ~model.labelled_)
    # A reader of standard output may leave early, so what is printed comes last.
    if save:
        model.save(
            save,
            documents=not without_documents,
            ids=nodes.ids,
            groups=nodes.groups,
            text_columns=nodes.text_columns or None,
        )
        note(f"Saved the model to {save}.")
    if suspects and output in (None, "-"):
        write_suspects(suspects, documents.nodes, model)
    write_predictions(
        output, nodes, model, model._documents.prediction, model.labelled_, max_novelty
    )
    if suspects and output not in (None, "-"):
        write_suspects(suspects, documents.nodes, model)
