"""``dsgc-fast audit``."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from .messages import count, note, show, warn
from .options import Command, moved_encoder_option, output_option, quiet_option
from .settings import threads_option
from .source import Source, source_options

if TYPE_CHECKING:
    from ..classifier import DSGCClassifier
    from ..review.audit_answers import SampleAnswers
    from ..tables.nodes import Nodes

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

    import numpy as np

    from ..tables.readers.base import name_key
    from ..tables.replacing import Snapshot
    from ..tables.review_columns import AUDITED
    from ..tables.targets import check_outputs
    from .links import read_new_links
    from .new_documents import open_model, read_for_model
    from .sheets import class_names, write_predictions, write_to_label

    check_outputs([path, answers, *source.paths], output)
    if precision:
        check_outputs([], None, path)
    loaded = Snapshot(path) if precision else None
    model = open_model(path, encoder, threads)
    if not answers:
        source = source.for_review()
    source, nodes, X = read_for_model(model, path, source)
    same, labelled = model._recognise(X)
    fitted = model._documents if same and model.ids_ in (None, tuple(nodes.ids)) else None
    given = np.zeros(len(nodes), bool) if fitted is None else fitted.codes >= 0
    eligible = ~labelled if fitted is None else ~given
    _describe(model, nodes, eligible, is_fitted=fitted is not None)
    if fitted is None:
        links = read_new_links(source, nodes, model.ids_, model.groups_ or {})
        prediction = model._predict_new(X, *links, novelty=True)
    else:
        prediction = fitted.prediction
        if source.edges:
            warn("--edges is not read, since the model has the links of its own documents")
    if not answers:
        # A column of labels may hold the model's own guesses.
        nodes.kept = {
            name: cells for name, cells in nodes.kept.items() if name_key(name) != "label"
        }
        rows = model._draw(prediction, eligible, seed)[: number or DEFAULT_SIZE]
        write_to_label(output, nodes, rows, AUDITED, class_names(model))
        note("Fill in every label of the sample, and give it to `audit` as --answers.")
        return

    found, was_drawn = _read_answers(answers, model, nodes, source)
    if len(trained := found.rows[~eligible[found.rows]]):
        raise InputError(
            f"{path} was trained on {nodes.ids[trained[0]]!r}, so that row cannot test it; "
            "draw a new sample for this model"
        )
    replaced = ", in place of its earlier threshold" * (model.min_confidence_ is not None)
    on_unknown = partial(_unknown_sample, answers, refuse=was_drawn and bool(precision))
    result = model._audit(prediction, eligible, found, precision, [seed], nodes.ids, on_unknown)
    if loaded:
        with loaded.unchanged():
            model.save(path)
    show(str(result), err=output == "-")
    if precision:
        note(f"Saved that in {path}{replaced}. `predict` marks each row accept or review.")
    if output:
        write_predictions(output, nodes, model, prediction, given)


def _describe(model: "DSGCClassifier", nodes: "Nodes", eligible: Any, *, is_fitted: bool) -> None:
    if not (size := int(eligible.sum())):
        raise InputError(f"the model has a label for every document of {nodes.name}; audit others")
    if is_fitted:
        note(f"Auditing {count(size, 'unlabelled document')}.")
        return
    left_out = f", besides {len(nodes) - size:,} whose labels it knows" * (size < len(nodes))
    note(f"Auditing {count(size, 'document')} as new to the model{left_out}.")
    if model._documents is None and model._model.labelled_texts is None:
        warn("this model cannot tell which rows it was trained on; leave any such out of NODES")


def _unknown_sample(path: str, *, refuse: bool) -> None:
    problem = f"{path} is not a sample that `audit` draws for this model and this table"
    if refuse:
        raise InputError(
            f"{problem}, so it can guarantee nothing; give the model, the table and the --seed "
            "that drew it, or draw a new sample"
        )
    warn(f"{problem}; the figures hold only if its rows were picked at random, and none is gone")


def _read_answers(
    path: str, model: "DSGCClassifier", nodes: "Nodes", source: Source
) -> tuple["SampleAnswers", bool]:
    """The sample's answers, and whether its file is a sheet that a command wrote."""
    import numpy as np

    from ..review.audit_answers import SampleAnswers
    from ..tables.label_files import open_labels
    from ..tables.readers.base import ReadOptions
    from ..tables.review_columns import is_earlier_output
    from ..validation.cells import listed
    from ..validation.classes import plain_name
    from .labels import class_sizes, labels_by_row

    table = open_labels(path, ReadOptions(encoding=source.labels_encoding))
    classes = {str(name): code for code, name in enumerate(model.classes_.tolist())}
    # Two answers are no error of the file's: for a model of one class a row they are a mistake.
    source = replace(source, multi_label=True, label_separator=None if model.multilabel else "")
    # Indicators such as [0, 1, 0] follow the order of any --classes.
    order = list(map(str, classes if model.classes is None else model.classes))
    found = labels_by_row(nodes, table, source, order, blanks=True)
    alike, sizes = {plain_name(name): name for name in classes}, class_sizes(found.values())
    spellings = {x: x if x in classes else alike.get(plain_name(x)) for x in sizes}
    known = {answer: classes[name] for answer, name in spellings.items() if name is not None}
    if not known:
        raise InputError(f"{path} has none of the model's classes; fill in its column 'label'")
    if n_blank := [*found.values()].count(""):
        warn(
            f"rows with no answer count as mistakes, since hard rows get skipped: {n_blank:,}. "
            "To audit fewer, delete rows from the end of the sample as it was drawn"
        )
    if others := [label for label, _ in sizes.most_common() if label not in known]:
        warn(f"answers that are no class count as mistakes: {', '.join(map(repr, others[:5]))}")
    truth, usable = np.zeros((len(found), len(classes)), bool), np.zeros(len(found), bool)
    for at, cell in enumerate(found.values()):
        if len(labels := listed(cell) or [cell]) == 1 or model.multilabel:
            truth[at, [known[label] for label in labels if label in known]] = True
            usable[at] = known.keys() >= set(labels)
    blank = np.array([not cell for cell in found.values()])
    return SampleAnswers(np.array(list(found)), truth, usable, blank), is_earlier_output(table)
