"""``dsgc-fast audit``."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from ..progress import count
from .messages import note, progress, show, warn, writing
from .options import Command, Whole, moved_encoder_option, output_option, quiet_option
from .settings import threads_option
from .source import Source, source_options

if TYPE_CHECKING:
    import numpy as np

    from ..classify.model import Model
    from ..tables.documents import Documents
    from ..tables.predictions import Predictions

DEFAULT_SIZE = 300


@click.command(cls=Command, short_help="Measure the accuracy on a random sample.")
@click.argument("path", metavar="MODEL")
@click.option(
    "-n", "--number", type=Whole(1), help=f"How many documents to draw. [default: {DEFAULT_SIZE}]"
)
@click.option("--answers", metavar="FILE", help="The sample, with its labels filled in.")
@click.option(
    "--precision",
    metavar="P",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Save in MODEL the confidence above which this share, such as 0.95, is right.",
)
@output_option
@click.option(
    "--labels-encoding", metavar="NAME", default="utf-8", help="That of --answers, if not UTF-8."
)
@click.option("--seed", type=Whole(0), default=0)
@moved_encoder_option
@source_options(labels=False)
@threads_option
@quiet_option
def audit(
    path: str,
    source: Source,
    number: int | None,
    answers: str | None,
    precision: float | None,
    output: str | None,
    seed: int,
    encoder: str | None,
    threads: int | None,
) -> None:
    """Measure how often MODEL is right about NODES, on a random sample that you label.

    NODES is the table that MODEL was fitted on, or new documents. The first run draws the sample,
    with more of the rare classes. With --answers it prints the accuracy, each class's precision and
    recall, and precision against coverage; -o then writes every prediction, marked accept or review
    if there is a --precision.

    \b
    Example:
      dsgc-fast audit model.dsgc tickets.csv -o sample.xlsx
      dsgc-fast audit model.dsgc tickets.csv --answers sample.xlsx --precision 0.95 -o out.csv
    """
    if precision and not answers:
        raise click.UsageError("--precision needs --answers; run without it to draw the sample.")
    if number and answers:
        raise click.UsageError("-n applies to drawing the sample, and not to --answers.")

    from ..loading import load_model
    from ..review.auditing import SampleAnswers, draw_sample, match_sample, run_audit
    from ..review.guarantee import with_decisions
    from ..saved.classifier import save_classifier
    from ..tables.label_files import read_answer_file
    from ..tables.targets import check_outputs, unless_changed
    from .models import open_model, write_predictions

    check_outputs([path, answers, *source.paths], output)
    if precision:
        check_outputs([], model=path)
    guard = unless_changed(path) if precision else None
    model = open_model(load_model, path, encoder, threads)
    documents, predictions, eligible = _predict(model, source if answers else source.for_review())
    if not answers:
        rows = draw_sample(predictions, eligible, seed)[: number or DEFAULT_SIZE]
        return _write_sample(output, documents.take(rows), model)

    # Indicators such as [0, 1, 0] follow the order of any --classes.
    order = list(map(str, model.options.classes or model.classes.tolist()))
    labels, was_drawn = read_answer_file(answers, documents, source, order, model.multilabel)
    found = SampleAnswers.from_cells(labels, model, answers)
    if len(seen := found.rows[~eligible[found.rows]]):
        raise InputError(
            f"{path} was trained on {(documents.ids or ())[seen[0]]!r}, so that row cannot test "
            "it; draw a new sample for this model"
        )
    if (match := match_sample(predictions, eligible, found.rows, [seed])) is None:
        _report_unknown_sample(answers, refuse=was_drawn and bool(precision))
    result = run_audit(predictions, eligible, found, match, precision)
    if guard and result.guarantee:
        with guard:
            save_classifier(replace(model, guarantee=result.guarantee), path)
        predictions = with_decisions(result.guarantee, predictions)
    show(str(result), err=output == "-")
    if precision:
        replaced = "" if model.guarantee is None else ", in place of its earlier threshold"
        note(f"Saved that in {path}{replaced}. `predict` marks each row accept or review.")
    if output:
        write_predictions(output, predictions, documents)


def _predict(model: "Model", source: Source) -> tuple["Documents", "Predictions", "np.ndarray"]:
    """The documents, their predictions, and whether each can test the model."""
    from ..pipeline import predict
    from ..review.auditing import recognise
    from ..tables.ids import as_texts
    from ..tables.reader import DocumentReader

    reader = DocumentReader(source, fitted=model)
    documents = reader.read_rows(progress())
    same_texts, had_label = recognise(model, documents)
    if is_fitted := same_texts and as_texts(model.ids) in (None, as_texts(documents.ids)):
        predictions = replace(predict(model), ids=documents.ids)
        had_label = predictions.given
        if source.edges:
            warn("--edges is not read, since the model has the links of its own documents")
    else:
        predictions = predict(model, reader.with_links(documents, progress()))
    if not (size := int((~had_label).sum())):
        name = documents.origin.name
        raise InputError(f"the model has a label for every document of {name}; audit others")
    if is_fitted:
        note(f"Auditing {count(size, 'unlabelled document')}.")
    else:
        left_out = f", besides {had_label.sum():,} whose labels it knows" if had_label.any() else ""
        note(f"Auditing {count(size, 'document')} as new to the model{left_out}.")
        if model.fitted is None and model.labelled_texts is None:
            warn("this model cannot tell which rows it was trained on; leave any such out of NODES")
    return documents, predictions, ~had_label


def _write_sample(output: str | None, sample: "Documents", model: "Model") -> None:
    from ..tables.readers.base import name_key
    from ..tables.results import write_to_label
    from ..tables.review_columns import AUDITED

    # A kept column of labels may hold the model's guesses, which would sway the answers.
    sample = sample.select(name for name in sample.columns if name_key(name) != "label")
    with writing(output, len(sample)):
        write_to_label(output, sample, AUDITED, model.classes.tolist())
    note("Fill in every label of the sample, and give it to `audit` as --answers.")


def _report_unknown_sample(path: str, *, refuse: bool) -> None:
    problem = f"{path} is not a sample that `audit` draws for this model and this table"
    if refuse:
        raise InputError(
            f"{problem}, so it can guarantee nothing; give the model, the table and the --seed "
            "that drew it, or draw a new sample"
        )
    warn(f"{problem}; the figures hold only if its rows were picked at random, and none is gone")
