"""``dsgc-fast classify``."""

from functools import partial
from typing import TYPE_CHECKING, Literal

import click

from ..progress import count
from .messages import note, progress, warn, writing
from .options import Command, Whole, max_novelty_option, output_option, section
from .settings import Settings, class_weight_option, settings_options
from .source import Source, source_options

if TYPE_CHECKING:
    from ..classify.model import Model
    from ..tables.documents import Documents

_machines = section("Several machines")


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
@settings_options
@_machines(
    "--scheduler",
    metavar="ADDRESS",
    help="Label a folder of Parquet files on this Dask cluster. -o may then be a folder.",
)
@_machines(
    "--sample-size",
    type=Whole(1),
    help="Learn from every labelled row, and from N others. [default: 100000]",
)
def classify(
    source: Source,
    settings: Settings,
    output: str | None,
    save: str | None,
    without_documents: bool,
    suspects: str | None,
    max_novelty: float | None,
    class_weight: Literal["balanced"] | None,
    scheduler: str | None,
    sample_size: int | None,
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
    from ..features.memory import check_read_so_far
    from ..pipeline import fit_classifier, predict
    from ..saved.classifier import save_classifier
    from ..tables.output import check_size
    from ..tables.reader import read_documents
    from ..tables.targets import check_outputs
    from .models import note_saved, write_predictions

    if without_documents and not save:
        raise click.UsageError("--without-documents applies to the model of --save.")
    if settings.paper and (suspects or max_novelty is not None):
        raise click.UsageError("--suspects and --max-novelty do not go with --paper.")
    file, folder = output, None
    if scheduler is not None:
        from .scheduler import check_options, classify_on_cluster, names_folder

        check_options(scheduler, source, output)
        if names_folder(output):
            file, folder = None, output
    elif sample_size is not None:
        raise click.UsageError("--sample-size applies to a cluster; add --scheduler.")
    check_outputs([*source.paths, *settings.paths], file, save, table=suspects, folder=folder)
    printed, saves_documents = output in (None, "-"), bool(save) and not without_documents
    if suspects:
        source = source.for_review()

    def fit(documents: "Documents") -> "Model":
        """Also writes the files that come before a printed table, whose reader may stall."""
        options = settings.classifier_options(documents, class_weight)
        model = fit_classifier(documents, options, novelty=True, saves_documents=saves_documents)
        note(str(model.summary))
        _warn_of_copied_labels(model)
        if save:
            save_classifier(model, save, documents=saves_documents)
            note_saved(model, save, documents=saves_documents)
        if suspects and printed:
            _write_suspects(suspects, model, documents)
        return model

    if scheduler is None:
        watch = partial(check_read_so_far, settings.memory_limit)
        documents = read_documents(source, min_classes=2, progress=progress(), watch=watch)
        check_size(output, len(documents))
        model = fit(documents)
        asked = documents if source.keep_columns else documents.select(())
        write_predictions(output, predict(model), asked, max_novelty)
    else:
        documents, model = classify_on_cluster(
            scheduler, source, output, fit, sample_size, settings.seed, max_novelty
        )
    if suspects and not printed:
        _write_suspects(suspects, model, documents)


def _warn_of_copied_labels(model: "Model") -> None:
    """Say so if most of the labels teach nothing, since another row has their text."""
    texts = model.labelled_texts
    if texts is not None and (n_labels := texts.counts.sum()) > 2 * len(texts.fingerprints):
        warn(
            f"the {n_labels:,.0f} labels are on only {count(len(texts.fingerprints), 'text')}, and "
            "copies count once; label other texts to teach the model more"
        )


def _write_suspects(output: str, model: "Model", documents: "Documents") -> None:
    from ..pipeline import predict
    from ..review.suspects import find_suspects
    from ..tables.results import write_suspects

    given = predict(model, novelty=False)
    rows, guesses, support = find_suspects(model).contradicted(given)
    with writing(output, len(rows)):
        write_suspects(output, documents.take(rows), given.take(rows), guesses, support)
