"""``dsgc-fast report``."""

from dataclasses import replace

import click

from ..tables.source import NO_COLUMN
from .messages import note, progress
from .options import AutoOr, Command, Whole, by_option
from .settings import Settings, head_option, sample_size_option, settings_options
from .source import Source, source_options


@click.command(cls=Command, short_help="Write a page for reviewing the labels, with a map.")
@click.option("-o", "--output", metavar="FILE", default="report.html")
@click.option(
    "-k",
    "--clusters",
    type=AutoOr(minimum=1),
    help="Report on this many clusters, and ignore any labels. Without labels it is auto.",
)
@click.option(
    "--paper-panels", is_flag=True, help="End with the paper's comparison of X, GX, XF and GXF."
)
@click.option(
    "--map-size",
    type=Whole(0, 10_000),
    default=1500,
    help="The documents on each of the paper's maps; 0 skips every map.",
)
@by_option
@source_options()
@head_option
@settings_options
@sample_size_option
def report(
    source: Source,
    settings: Settings,
    output: str,
    clusters: int | str | None,
    paper_panels: bool,
    map_size: int,
    by: str | None,
    sample_size: int | None,
) -> None:
    """Label NODES as `classify` does, and write one HTML page about the result.

    The page says how far to trust the labels and which rows to review, and has a map to explore.
    With fewer than two classes labelled, it describes clusters.

    \b
    Example:
      dsgc-fast report nodes.csv --edges edges.csv -o report.html
    """
    from ..tables.targets import check_outputs

    check_outputs([*source.paths, *settings.paths], page=output)

    from ..features.memory import NO_TARGETS, Size, Targets
    from ..pipeline import can_fit, fit_classifier
    from ..report import Report
    from .fitting import Nodes
    from .topics import find_topics, topics_bytes

    if clusters is not None:
        source = replace(source, label_column=NO_COLUMN, labels=(), classes=None)
    nodes = Nodes(source, settings, sample_size, by=by)
    for_classes, for_topics = settings.classifier_bytes(), topics_bytes(clusters or "auto")

    def estimate(size: Size, targets: Targets) -> int:
        if targets is NO_TARGETS and clusters is None:  # The labels have not been read yet.
            return min(for_classes(size, targets), for_topics(size, targets))
        return (for_classes if targets.named or targets.classes > 1 else for_topics)(size, targets)

    documents = nodes.read(estimate)
    if clusters is None and not can_fit(documents):
        note("Fewer than two classes have a label, so the report describes clusters.")
    Report(
        fit_classifier(documents, settings.classifier_options(documents), novelty=True)
        if can_fit(documents)
        else find_topics(documents, settings, clusters or "auto"),
        documents,
        title=f"Report on {nodes.title}",
        map_size=map_size,
        by=nodes.by_cells,
        paper_panels=paper_panels,
        random_state=settings.seed,
        n_threads=settings.threads,
        progress=progress(),
    ).to_html(output)
    note(f"Wrote {output}.")
