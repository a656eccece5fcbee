"""``dsgc-fast suggest``."""

import click

from ..errors import InputError
from .messages import writing
from .options import Command, Whole, output_option
from .settings import Settings, head_option, sample_size_option, settings_options
from .source import Source, source_options


@click.command(cls=Command, short_help="Pick the documents to label next.")
@click.option("-n", "--number", type=Whole(1), default=20, help="How many to pick.")
@output_option
@source_options()
@head_option
@settings_options
@sample_size_option
def suggest(
    source: Source, settings: Settings, number: int, output: str | None, sample_size: int | None
) -> None:
    """Pick the documents of NODES whose labels would help the most. It needs no labels to start.

    The output has each one's id and text, and an empty column of labels. Fill that in, or write
    yes beside the model's guess, and pass the file as --labels.

    \b
    Example:
      dsgc-fast suggest tickets.xlsx --link-by customer -o round1.xlsx
      dsgc-fast classify tickets.xlsx --link-by customer --labels round1.xlsx
    """
    from .. import pipeline
    from ..tables.results import write_to_label
    from ..tables.review_columns import SUGGESTED
    from ..tables.targets import check_outputs
    from .fitting import Nodes

    check_outputs([*source.paths, *settings.paths], output)
    documents = Nodes(source.for_review(), settings, sample_size).read(settings.classifier_bytes())
    if not (n_unlabelled := int((~documents.labelled).sum())):
        raise InputError("every document has a label already; `dsgc-fast evaluate` tests them")
    options = settings.classifier_options(documents)
    rows, model = pipeline.suggest(documents, options, min(number, n_unlabelled))
    guesses = None if model is None else pipeline.predict(model, novelty=False).take(rows)
    classes = () if documents.labels is None else documents.labels.classes.tolist()
    with writing(output, len(rows)):
        write_to_label(output, documents.take(rows), SUGGESTED, classes, guesses)
