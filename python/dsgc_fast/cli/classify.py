"""``dsgc-fast classify``."""

from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from .messages import note
from .options import Command, max_novelty_option, output_option
from .saving import save_model
from .scheduler import Scheduler, scheduler_options
from .settings import Settings, class_weight_option, settings_options
from .source import Source, source_options

if TYPE_CHECKING:
    from ..distributed.sampling import Sample
    from .documents import Documents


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
@scheduler_options()
def classify(
    source: Source,
    settings: Settings,
    dask: Scheduler,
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
      dsgc-fast classify parquet-folder --scheduler tcp://HOST:8786 -o labels-folder
    """
    from ..tables.output import check_size, holds_lists
    from ..tables.targets import check_outputs
    from .documents import read_documents
    from .results import warn_of_copied_labels, warn_of_guesses
    from .sheets import write_predictions, write_suspects

    if without_documents and not save:
        raise click.UsageError("--without-documents applies to the model of --save.")
    if settings.paper and (suspects or max_novelty is not None):
        raise click.UsageError("--suspects and --max-novelty do not go with --paper.")
    dask.check(source, output)
    inputs, to_folder = [*source.paths, *settings.paths], dask.writes_folder(output)
    file, folder_name = (None, output) if to_folder else (output, None)
    check_outputs(inputs, file, save, table=suspects, folder=folder_name)
    printed = output in (None, "-")
    if suspects == "-" and printed:
        raise click.UsageError("only one table can be printed; name a file with -o or --suspects.")
    keeps = bool(source.keep_columns)
    if suspects:
        source = source.for_review()

    def fit(documents: "Documents", sample: "Sample | None" = None) -> Any:
        """A reader of standard output may leave early, so what is printed comes after this."""
        model = settings.classifier(documents, scikit=sample is not None, class_weight=class_weight)
        model._saves_documents = bool(save) and not without_documents
        model.fit(documents.X, documents.y, adjacency=documents.adjacency)
        if sample is not None:
            sample.add_to_summary(model)
        note(model.summary_)
        warn_of_copied_labels(model._model.labelled_texts)
        if save:
            save_model(model, save, source, documents.nodes, documents=not without_documents)
        if suspects and printed:
            write_suspects(suspects, documents.nodes, model)
        return model

    if dask.scheduler is None:
        keeper = None if settings.encoder else settings.read_ahead
        documents = read_documents(
            source, paper=settings.paper, labels=True, min_classes=2, keeper=keeper
        )
        check_size(output, len(documents.nodes))
        model = fit(documents)
        nodes = documents.nodes if keeps else replace(documents.nodes, kept={})
        warn_of_guesses(nodes, model.uninformed_ & ~model.labelled_)
        write_predictions(
            output, nodes, model, model._documents.prediction, model.labelled_, max_novelty
        )
    else:
        with dask.connect() as client:
            from .output_folder import output_folder
            from .partitioned import write_partitions
            from .sampled import read_sampled

            with output_folder(folder_name) if folder_name else nullcontext() as folder:
                typed = to_folder or holds_lists(output) or holds_lists(suspects)
                sampled = read_sampled(source, settings, dask.sample_size, typed=typed)
                model = fit(documents := sampled.documents, sampled.sample)
                sampled = sampled if keeps else replace(sampled, kept={})
                write_partitions(client, output, folder, sampled, model, max_novelty)
    if suspects and not printed:
        write_suspects(suspects, documents.nodes, model)
