"""``dsgc-fast report``."""

from pathlib import Path

import click

from .messages import note, progress
from .options import AutoOr, Command
from .settings import Settings, settings_options
from .source import Source, source_options


@click.command(cls=Command, short_help="Write a page on how far to trust the labels.")
@click.option(
    "-o", "--output", metavar="FILE", default="report.html", help="[default: report.html]"
)
@click.option(
    "-k",
    "--clusters",
    type=AutoOr(minimum=1),
    help="Report on this many clusters, and ignore any labels. Without labels it is auto.",
)
@click.option(
    "--map-size",
    metavar="N",
    type=click.IntRange(0, 10_000),
    default=1500,
    help="The documents on each t-SNE map; 0 skips the maps. [default: 1500]",
)
@source_options()
@settings_options()
def report(
    source: Source, settings: Settings, output: str, clusters: int | str | None, map_size: int
) -> None:
    """Label NODES as `classify` does, and write one HTML page about the result.

    The page says how far to trust the labels and what helped, and lists each class's words and
    the least certain documents. With fewer than two classes labelled, it describes clusters.

    \b
    Example:
      dsgc-fast report nodes.csv --edges edges.csv -o report.html
    """
    from ..io.output import check_output
    from .documents import read_documents

    check_output(output, [*source.paths, *settings.paths], suffixes=(".html", ".htm"))

    from ..estimators.clustering import DSGCClustering
    from ..report import Report

    documents = read_documents(source, paper=settings.paper, labels=clusters is None)
    if clusters is None and (documents.classes or len(set(documents.nodes.labels) - {None}) > 1):
        model = settings.classifier(documents)
    else:
        if clusters is None:
            note("Fewer than two classes have a label, so the report describes clusters.")
        model = DSGCClustering(
            clusters or "auto",
            normalize=False if settings.paper else "auto",
            **settings.estimator_options(texts=documents.has_texts),
        )
    model.fit(documents.X, documents.y, adjacency=documents.adjacency)
    Report(
        model,
        documents.X,
        adjacency=documents.adjacency,
        ids=documents.nodes.ids,
        title=f"Report on {Path(source.nodes).name}",
        map_size=map_size,
        random_state=settings.seed,
        n_threads=settings.threads,
        progress=progress(),
    ).to_html(output)
    note(f"Wrote {output}.")
