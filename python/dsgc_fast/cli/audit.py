"""``dsgc-fast audit``."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from .messages import count, note, show, warn
from .options import Command, moved_encoder_option, output_option, quiet_option
from .settings import threads_option
from .source import ALL_COLUMNS, Source, source_options

if TYPE_CHECKING:
    from ..estimators.classifier import DSGCClassifier
    from ..io.nodes import Nodes

DEFAULT_SIZE = 300


@click.command(cls=Command, short_help="Measure the accuracy on a random sample.")
@click.argument("path", metavar="MODEL")
@click.option(
    "-n",
    "--number",
    metavar="N",
    type=click.IntRange(1),
    help=f"How many documents to draw. [default: {DEFAULT_SIZE}]",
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
@click.option("--seed", metavar="N", type=click.IntRange(0), default=0, help="[default: 0]")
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

    NODES is the table that MODEL was fitted on, or new documents. The first run draws the sample.
    With --answers it prints the accuracy, and precision against coverage; -o then writes every
    prediction, marked accept or review if there is a --precision.

    \b
    Example:
      dsgc-fast audit model.dsgc tickets.csv -o sample.xlsx
      dsgc-fast audit model.dsgc tickets.csv --answers sample.xlsx --precision 0.95 -o out.csv
    """
    if precision and not answers:
        raise click.UsageError("--precision needs --answers; run without it to draw the sample.")
    if number and answers:
        raise click.UsageError("-n applies to drawing the sample, and not to --answers.")

    import numpy as np

    from ..estimators.checking import draw_rows
    from ..io.matrices import is_matrix_file
    from ..io.review import AUDITED
    from .links import read_new_links
    from .new_documents import open_model, read_for_model
    from .results import check_outputs
    from .sheets import class_names, write_predictions, write_to_label

    check_outputs([path, answers, *source.paths], output)
    if precision:
        check_outputs([], None, path)
    model = open_model(path, encoder, threads)
    if not (answers or source.keep_columns or is_matrix_file(source.nodes)):
        source = replace(source, keep_columns=(ALL_COLUMNS,))
    source, nodes, X = read_for_model(model, path, source)
    fitted = (
        model._documents if model.ids_ == tuple(nodes.ids) and model._was_fitted_on(X) else None
    )
    given = np.zeros(len(nodes), bool) if fitted is None else fitted.codes >= 0
    if not (size := int((~given).sum())):
        raise ValueError(f"every document of {nodes.name} has a label; audit new ones")
    note(f"Auditing {count(size, 'new document' if fitted is None else 'unlabelled document')}.")
    if not answers:
        rows = draw_rows(~given, min(number or DEFAULT_SIZE, size), seed)
        write_to_label(output, nodes, rows, AUDITED, class_names(model))
        return

    rows, labels = _read_answers(answers, model, nodes, source)
    if given[rows].any():
        raise ValueError(
            f"{path} was trained on {nodes.ids[rows[given[rows].argmax()]]!r}, so that row cannot "
            "test it; draw a new sample for this model"
        )
    if set(rows) != set(draw_rows(~given, len(rows), seed)):
        warn(
            f"{answers} is not the sample that --seed {seed} draws for this model; the figures "
            "hold only if its rows were picked at random, and none was removed"
        )
    if fitted is None:
        links = read_new_links(source, nodes, model.ids_, model.groups_ or {})
        prediction = model._predict_new(X, *links, novelty=True)
    else:
        prediction = fitted.prediction
    result = model._audit(prediction.probabilities, ~given, rows, labels, precision)
    if precision:
        model.save(path)
    show(str(result), err=output == "-")
    if precision:
        note(f"Saved that in {path}, so `predict` marks each row accept or review.")
    if output:
        write_predictions(output, nodes, model, prediction, given)


def _read_answers(
    path: str, model: "DSGCClassifier", nodes: "Nodes", source: Source
) -> tuple[Any, list[list[Any]]]:
    """The sample's rows, and the labels of each: the model's own classes, where they are any."""
    import numpy as np

    from ..io.labels import open_labels
    from ..io.readers.base import ReadOptions
    from ..validation.cells import listed
    from ..validation.classes import plain_name
    from .labels import class_sizes, labels_by_row

    table = open_labels(path, ReadOptions(encoding=source.labels_encoding))
    source = replace(source, multi_label=model.multilabel)
    found = labels_by_row(nodes, table, source, blanks=True)
    classes = model.classes_.tolist()
    named = {plain_name(name): name for name in classes} | {str(name): name for name in classes}
    sizes = class_sizes(found.values())
    known = {x: named[key] for x in sizes if (key := x if x in named else plain_name(x)) in named}
    if not known:
        raise ValueError(f"{path} has none of the model's classes; fill in its column 'label'")
    if n_blank := [*found.values()].count(""):
        warn(
            f"rows with no answer count as mistakes, since hard rows get skipped: {n_blank:,}. "
            "To audit fewer, delete rows from the end of the sample as it was drawn"
        )
    if others := [label for label, _ in sizes.most_common() if label not in known]:
        warn(f"answers that are no class count as mistakes: {', '.join(map(repr, others[:5]))}")
    lists = [listed(cell) or [cell] for cell in found.values()]
    answers = [[known[x] for x in some] if known.keys() >= {*some} else [] for some in lists]
    return np.array(list(found)), answers
