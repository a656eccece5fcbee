"""``dsgc-fast evaluate``."""

from typing import Literal

import click

from .messages import show
from .options import Command, Whole
from .settings import (
    Settings,
    class_weight_option,
    head_option,
    sample_size_option,
    settings_options,
)
from .source import Source, source_options


@click.command(cls=Command, short_help="Measure the accuracy on labelled documents.")
@click.option(
    "--labels-per-class",
    type=Whole(1),
    help="Train on N labels of each class, and test on the rest.",
)
@click.option("--cross-validate", is_flag=True, help="Hide each label once, a fold at a time.")
@click.option(
    "--splits", type=Whole(1), default=10, help="The number of random splits, or of folds."
)
@source_options(keep_columns=False)
@class_weight_option
@head_option
@settings_options
@sample_size_option
def evaluate(
    source: Source,
    settings: Settings,
    labels_per_class: int | None,
    cross_validate: bool,
    splits: int,
    class_weight: Literal["balanced"] | None,
    sample_size: int | None,
) -> None:
    """Hide some labels of NODES, predict them, and print how often that is right.

    X uses the words alone, GX adds the links, XF adds related words, and GXF adds both. A fully
    labelled table is trained on 20 labels a class, and a partly labelled one is cross-validated.

    \b
    Example:
      dsgc-fast evaluate nodes.csv --edges edges.csv --labels-per-class 5
    """
    from .. import pipeline
    from .fitting import Nodes

    if cross_validate and labels_per_class:
        raise click.UsageError("give --cross-validate or --labels-per-class, not both.")
    documents = Nodes(source, settings, sample_size, min_classes=2).read(
        settings.classifier_bytes()
    )
    evaluation = pipeline.evaluate(
        documents,
        settings.classifier_options(documents, class_weight),
        labels_per_class=None if cross_validate else labels_per_class or "auto",
        n_splits=splits,
    )
    show(str(evaluation))
