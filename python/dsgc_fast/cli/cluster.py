"""``dsgc-fast cluster``."""

from typing import Any

import click

from .messages import note
from .options import AutoOr, Command, output_option
from .settings import Settings, settings_options
from .source import Source, source_options

_N_WORDS, _N_TYPICAL = 8, 3


@click.command(cls=Command, short_help="Group the documents, with no labels.")
@click.option(
    "-k",
    "--clusters",
    type=AutoOr(minimum=1),
    default="auto",
    help="How many clusters. [default: auto]",
)
@output_option
@click.option(
    "--summary",
    metavar="FILE",
    help="Write a table of each cluster's size, top words and most typical documents.",
)
@source_options(labels=False)
@settings_options()
def cluster(
    source: Source, settings: Settings, clusters: int | str, output: str | None, summary: str | None
) -> None:
    """Group the documents of NODES. The output has the columns id and cluster.

    \b
    Example:
      dsgc-fast cluster nodes.csv --edges edges.csv -k 10 -o clusters.csv
    """
    from ..io.output import check_output, write_table
    from .documents import read_documents
    from .results import check_outputs, warn_of_guesses, write_rows

    check_outputs([*source.paths, *settings.paths], output, summary)
    check_output(summary)
    documents = read_documents(source, paper=settings.paper)

    from ..estimators.clustering import DSGCClustering

    model = DSGCClustering(
        clusters,
        normalize=False if settings.paper else "auto",
        **settings.estimator_options(texts=documents.has_texts),
    )
    model.fit(documents.X, adjacency=documents.adjacency)
    table = _describe(model, documents.nodes.ids)
    note(model.summary_)
    for number, size, words, typical in zip(*table.values(), strict=True):
        note(f"{number:4}: {size:7,} on {words}; such as {typical}")
    warn_of_guesses(documents.nodes, model.uninformed_)
    write_rows(output, documents.nodes, {"cluster": model.labels_})
    if summary:
        write_table(summary, table)


def _describe(model: Any, ids: list[str]) -> dict[str, list[Any]]:
    import numpy as np

    typical = model.typical_documents(_N_TYPICAL)
    return {
        "cluster": list(range(model.n_clusters_)),
        "size": np.bincount(model.labels_, minlength=model.n_clusters_).tolist(),
        "words": [", ".join(map(str, words)) for words in model.top_words(_N_WORDS)],
        "typical": [", ".join(ids[row] for row in rows) for rows in typical],
    }
