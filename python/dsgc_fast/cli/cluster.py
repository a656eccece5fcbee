"""``dsgc-fast cluster``."""

import click

from .options import Command, output_option
from .settings import Settings, settings_options
from .source import Source, source_options


@click.command(cls=Command, short_help="Group the documents, with no labels.")
@click.option("-k", "--clusters", metavar="N", type=click.IntRange(1), default=8, help="How many.")
@output_option
@source_options(labels=False)
@settings_options()
def cluster(source: Source, settings: Settings, clusters: int, output: str | None) -> None:
    """Group the documents of NODES. The output has the columns id and cluster.

    \b
    Example:
      dsgc-fast cluster nodes.csv --edges edges.csv -k 10 -o clusters.csv
    """
    from .documents import read_documents
    from .results import check_outputs, write_rows

    check_outputs([*source.paths, *settings.paths], output)
    documents = read_documents(source)

    from ..estimators.clustering import DSGCClustering

    model = DSGCClustering(
        clusters,
        normalize=False if settings.paper else "auto",
        **settings.estimator_options(texts=documents.has_texts),
    )
    model.fit(documents.X, adjacency=documents.adjacency)
    write_rows(output, documents.nodes, {"cluster": model.labels_})
