"""``dsgc-fast evaluate``."""

import click

from .messages import printable
from .options import Command
from .settings import Settings, settings_options
from .source import Source, source_options


@click.command(cls=Command, short_help="Measure the accuracy on labelled documents.")
@click.option(
    "--labels-per-class",
    metavar="N",
    type=click.IntRange(1),
    default=20,
    help="Train on N labels of each class, and test on the rest. [default: 20]",
)
@click.option(
    "--splits",
    metavar="N",
    type=click.IntRange(1),
    default=10,
    help="Repeat N times. [default: 10]",
)
@source_options(keep_columns=False)
@settings_options()
def evaluate(source: Source, settings: Settings, labels_per_class: int, splits: int) -> None:
    """Hide some labels of NODES, predict them, and print how often that is right.

    X uses the words alone, GX adds the links, XF adds related words, and GXF adds both.

    \b
    Example:
      dsgc-fast evaluate nodes.csv --edges edges.csv --labels-per-class 5
    """
    from .documents import read_documents

    documents = read_documents(source, labels=True, min_classes=2)

    from ..evaluation import evaluate as run

    estimator = settings.classifier(texts=documents.has_texts)
    evaluation = run(
        documents.X,
        documents.y,
        adjacency=documents.adjacency,
        labels_per_class=labels_per_class,
        n_splits=splits,
        estimator=estimator,
    )
    click.echo("\n".join(map(printable, str(evaluation).split("\n"))))
