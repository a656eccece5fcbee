"""``dsgc-fast audit``."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from .messages import note, show, warn, writing
from .options import Command, Whole, moved_encoder_option, quiet_option
from .runner import output_or_folder_option, runner_options
from .settings import threads_option
from .source import Source, source_options

if TYPE_CHECKING:
    from ..classify.model import Model
    from ..corpus import Runner
    from ..tables.documents import Documents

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
@output_or_folder_option
@click.option(
    "--labels-encoding", metavar="NAME", default="utf-8", help="That of --answers, if not UTF-8."
)
@click.option("--seed", type=Whole(0), default=0)
@moved_encoder_option
@source_options(labels=False)
@threads_option
@quiet_option
@runner_options(ranks=False)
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
    runner: "Runner",
) -> None:
    """Measure how often MODEL is right about NODES, on a random sample that you label.

    NODES is the table that MODEL was fitted on, or new documents. The first run draws the sample,
    with more of the rare classes. With --answers it prints the accuracy, each class's precision and
    recall, and precision against coverage; -o then writes every prediction, marked accept or review
    if there is a --precision. New documents with no links are streamed, and -o may be a folder.

    \b
    Example:
      dsgc-fast audit model.dsgc tickets.csv -o sample.xlsx
      dsgc-fast audit model.dsgc tickets.csv --answers sample.xlsx --precision 0.95 -o out.csv
    """
    if precision and not answers:
        raise click.UsageError("--precision needs --answers; run without it to draw the sample.")
    if number and answers:
        raise click.UsageError("-n applies to drawing the sample, and not to --answers.")

    from ..corpus import is_folder
    from ..loading import load_model
    from ..review.auditing import SampleAnswers, draw_for_audit, match_sample, run_audit
    from ..saved.classifier import save_classifier
    from ..tables.targets import check_outputs, unless_changed
    from .audited import open_audited
    from .models import open_model

    check_outputs([path, answers, *source.paths], None if answers and is_folder(output) else output)
    if precision:
        check_outputs([], model=path)
    guard = unless_changed(path) if precision else None
    model = open_model(load_model, path, encoder, threads)
    audited = open_audited(model, source, runner, answers, output)
    predictions, eligible, _, counts = audited.pool
    if not answers:
        rows = draw_for_audit(predictions, eligible, seed, counts)
        sample = audited.sample(rows[: number or DEFAULT_SIZE])
        return _write_sample(output, sample, model)

    labels, was_drawn = audited.answers(answers)
    found = SampleAnswers.from_cells(labels, model, answers)
    if len(seen := found.rows[~eligible[found.rows]]):
        raise InputError(
            f"{path} was trained on {(predictions.ids or ())[seen[0]]!r}, so that row cannot test "
            "it; draw a new sample for this model"
        )
    if (match := match_sample(predictions, eligible, found.rows, [seed], counts)) is None:
        _report_unknown_sample(answers, refuse=was_drawn and bool(precision))
    result = run_audit(predictions, eligible, found, match, precision, counts)
    replaced = "" if model.guarantee is None else ", in place of its earlier threshold"
    if guard and result.guarantee:
        model = replace(model, guarantee=result.guarantee)
    # A folder may refuse these results, and the model must then stay as it was.
    if output and is_folder(output):
        audited.write(model, output)
    if guard and result.guarantee:
        with guard:
            save_classifier(model, path)
    show(str(result), err=output == "-")
    if precision:
        note(f"Saved that in {path}{replaced}. `predict` marks each row accept or review.")
    if output and not is_folder(output):
        audited.write(model, output)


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
