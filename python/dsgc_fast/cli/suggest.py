"""``dsgc-fast suggest``."""

import click

from ..errors import InputError
from .options import Command, output_option
from .settings import Settings, settings_options
from .source import Source, source_options


@click.command(cls=Command, short_help="Pick the documents to label next.")
@click.option(
    "-n",
    "--number",
    metavar="N",
    type=click.IntRange(1),
    default=20,
    help="How many to pick. [default: 20]",
)
@output_option
@source_options()
@settings_options()
def suggest(source: Source, settings: Settings, number: int, output: str | None) -> None:
    """Pick the documents of NODES whose labels would help the most. It needs no labels to start.

    The output has each one's id and text, and an empty column of labels. Fill that in, or write
    yes beside the model's guess, and pass the file as --labels.

    \b
    Example:
      dsgc-fast suggest tickets.xlsx --link-by customer -o round1.xlsx
      dsgc-fast classify tickets.xlsx --link-by customer --labels round1.xlsx
    """
    from ..tables.review_columns import SUGGESTED
    from ..tables.targets import check_outputs
    from .documents import read_documents
    from .labels import class_sizes

    check_outputs([*source.paths, *settings.paths], output)
    documents = read_documents(source.for_review(), paper=settings.paper, labels=True)
    n_unlabelled = documents.nodes.labels.count(None)
    if not n_unlabelled:
        raise InputError("every document has a label already; `dsgc-fast evaluate` tests them")

    from ..estimators.suggestion import pick_rows
    from .sheets import write_to_label

    model, nodes = settings.classifier(documents), documents.nodes
    rows = pick_rows(
        model, documents.X, documents.y, documents.adjacency, min(number, n_unlabelled)
    )
    classes = sorted(documents.classes or class_sizes(nodes.labels))
    guessed = model if hasattr(model, "classes_") else None
    write_to_label(output, nodes, rows, SUGGESTED, classes, guessed)
