"""``dsgc-fast classify``."""

from dataclasses import replace
from os.path import realpath
from typing import TYPE_CHECKING, Literal

import click

from ..progress import count
from .messages import note, show, warn, writing
from .options import Command, max_novelty_option
from .runner import output_or_folder_option, runner_options
from .settings import (
    Settings,
    class_weight_option,
    head_option,
    sample_size_option,
    settings_options,
)
from .source import Source, source_options
from .teacher import TeacherOptions, teacher_options

if TYPE_CHECKING:
    from ..classify.model import Model
    from ..corpus import Runner
    from ..tables.documents import Documents


@click.command(cls=Command, short_help="Label every document from a few labels.")
@output_or_folder_option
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
@teacher_options(agreement=True)
@source_options()
@class_weight_option
@head_option
@settings_options
@sample_size_option
@runner_options(ranks=False)
def classify(
    source: Source,
    settings: Settings,
    teaching: TeacherOptions,
    output: str | None,
    save: str | None,
    without_documents: bool,
    suspects: str | None,
    max_novelty: float | None,
    class_weight: Literal["balanced"] | None,
    runner: "Runner",
    sample_size: int | None,
) -> None:
    """Label every document of NODES from the few that have a label.

    NODES is a table with a row for each document (.csv, .tsv, .xlsx, .ods, .jsonl, .parquet...), a
    mailbox, a folder of documents, a matrix, or - for standard input. The output has the columns
    id, label, confidence, source (given, teacher or predicted) and novelty, in the input's order.

    Past memory, the fit is on the labelled rows and a sample, and the rest are streamed. -o FOLDER
    writes a shard for each shard of NODES, and resumes a run that was stopped.

    \b
    Examples:
      dsgc-fast classify tickets.csv --encoder auto --classes names.txt -o labelled.csv
      dsgc-fast classify nodes.csv --edges edges.csv -o predictions.csv
      dsgc-fast classify tickets.xlsx --link-by customer --keep-columns -o review.xlsx
      dsgc-fast classify shards/ --labels labels.csv -o labelled/
      dsgc-fast classify tickets.csv --classes names.txt --teacher MODEL --teacher-url URL --dry-run
    """
    from ..corpus import is_folder
    from ..pipeline import fit_classifier, predict
    from ..saved.classifier import save_classifier
    from ..tables.output import check_size
    from ..tables.targets import check_outputs
    from .fitting import Nodes
    from .models import note_saved, write_predictions

    if without_documents and not save:
        raise click.UsageError("--without-documents applies to the model of --save.")
    if settings.paper and (suspects or max_novelty is not None):
        raise click.UsageError("--suspects and --max-novelty do not go with --paper.")
    file = None if (to_folder := is_folder(output)) else output
    answers = None
    if (teacher := teaching.load()) is not None:
        from ..labelling.answers import default_path
        from ..labelling.api import preview_teaching, teach_model

        answers = teaching.answers or default_path(source.nodes)
    # The answers may be read as labels too.
    labels = tuple(x for x in source.labels if not answers or realpath(x) != realpath(answers))
    inputs = [*replace(source, labels=labels).paths, *settings.paths]
    check_outputs(inputs, file, save, table=suspects, answers=answers)
    if teaching.agreement is not None:  # As labels, those of its audit would be learned.
        source = replace(source, labels=labels)
    printed, saves_documents = output in (None, "-"), bool(save) and not without_documents
    read = source.for_review() if suspects else source
    nodes = Nodes(read, settings, sample_size, runner, min_classes=2 if teacher is None else 0)
    nodes.check_output(output, [save, suspects, answers])
    documents = nodes.read(settings.classifier_bytes(saved=saves_documents), columns=bool(suspects))
    check_size(file, len(documents))

    options = settings.classifier_options(documents, class_weight)
    if teacher is None or answers is None:
        model = fit_classifier(documents, options, novelty=True, saves_documents=saves_documents)
    elif teaching.dry_run:
        return show(preview_teaching(documents, options, teacher, teaching.budget, answers))
    else:
        model = teach_model(
            documents, options, teacher, teaching.budget, answers, teaching.agreement
        )
    note(str(model.summary))
    _warn_of_copied_labels(model)
    # A folder may refuse this fit, and an earlier model must then stay as it was.
    if to_folder:
        nodes.stream(model, output, max_novelty)
    if save:
        save_classifier(model, save, documents=saves_documents)
        note_saved(model, save, documents=saves_documents)
    # A reader of standard output may stall, so what is printed comes last.
    if suspects and printed:
        _write_suspects(suspects, model, documents)
    if not nodes.streams(output):
        asked = documents if source.keep_columns else documents.select(())
        write_predictions(output, predict(model), asked, max_novelty)
    elif not to_folder:
        nodes.stream(model, output, max_novelty)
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
