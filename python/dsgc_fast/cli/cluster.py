"""``dsgc-fast cluster``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from .by import by_option, read_with_column
from .messages import count, note, progress
from .options import AutoOr, Command, output_option
from .saving import save_model
from .settings import Settings, settings_options
from .source import Source, source_options

if TYPE_CHECKING:
    from ..clustering import DSGCClustering
    from .documents import Documents

# The clusters that are listed on the terminal.
_LISTED = 100


@click.command(cls=Command, short_help="Find and name the topics, with no labels.")
@click.option(
    "-k",
    "--clusters",
    type=AutoOr(minimum=1),
    default="auto",
    help="How many clusters. [default: auto]",
)
@click.option(
    "--min-cluster-size",
    metavar="N",
    type=click.IntRange(1),
    default=1,
    help="The fewest rows that a cluster may have.",
)
@output_option
@click.option(
    "--summary",
    metavar="FILE",
    help="Write a table of each cluster's name, size, words and typical texts. Edit the names, "
    "and it serves as --classes.",
)
@click.option("--page", metavar="FILE", help="Write an HTML page with a map of the topics.")
@by_option
@click.option("--save", metavar="FILE", help="Save the model, for `predict`.")
@click.option(
    "--without-documents",
    is_flag=True,
    help="Leave the documents' ids, vectors and links out of the saved model.",
)
@source_options(labels=False)
@settings_options()
def cluster(
    source: Source,
    settings: Settings,
    clusters: int | str,
    min_cluster_size: int,
    output: str | None,
    summary: str | None,
    page: str | None,
    by: str | None,
    save: str | None,
    without_documents: bool,
) -> None:
    """Find the topics of NODES, at several levels, and name them.

    The output has the columns id, cluster, topic_name, margin, outlier, and the topic at
    each level, from level_1, the coarsest.

    \b
    Examples:
      dsgc-fast cluster tickets.csv --encoder auto -o rows.csv --summary topics.xlsx
      dsgc-fast cluster tickets.csv --by created --page topics.html -o rows.csv
      dsgc-fast cluster nodes.csv --edges edges.csv -k 10 -o clusters.csv
    """
    from ..cluster.shares import shares_by
    from ..tables.output import check_size, write_table
    from ..tables.targets import check_outputs
    from .results import warn_of_guesses
    from .topic_tables import share_columns, summary_table, write_clusters

    if without_documents and not save:
        raise click.UsageError("--without-documents applies to the model of --save.")
    if summary == "-" == output:
        raise click.UsageError("only one table can be printed; name a file with -o or --summary.")
    check_outputs([*source.paths, *settings.paths], output, save, table=summary, page=page)
    if page:
        from ..report import Report
    documents, column = read_with_column(source, by, paper=settings.paper)
    check_size(output, len(documents.nodes))
    model = clustering(settings, documents, clusters).set_params(min_cluster_size=min_cluster_size)
    model.fit(documents.X, adjacency=documents.adjacency)
    nodes = documents.nodes
    note(model.summary_)
    if save:
        save_model(model, save, source, nodes, documents=not without_documents)

    table, peaks = summary_table(model, nodes), [""] * model.n_clusters_
    if by and column is not None:
        shares = shares_by(column, model.labels_, model.n_clusters_)
        table |= share_columns(by, shares)
        peaks = [f"; {own.max():.0%} of {shares.values[own.argmax()]}" for own in shares.shares]
    rows = zip(table["size"], table["name"], table["words"], peaks, strict=True)
    for number, (size, name, words, peak) in enumerate([*rows][:_LISTED]):
        note(f"{number:4}: {size:7,} on {name} ({words}){peak}")
    warn_of_guesses(nodes, model.uninformed_)
    # A reader of standard output may leave early, so what is printed comes last.
    if output not in (None, "-"):
        write_clusters(output, nodes, model, model._results)
    if summary:
        write_table(summary, table)
        if summary != "-":
            note(f"Wrote {count(model.n_clusters_, 'topic')} to {summary}.")
    if page:
        Report(
            model,
            documents.X,
            adjacency=documents.adjacency,
            ids=nodes.ids,
            title=f"The topics of {Path(source.nodes).name}",
            by=column,
            paper_panels=False,
            random_state=settings.seed,
            n_threads=settings.threads,
            progress=progress(),
        ).to_html(page)
        note(f"Wrote {page}.")
    if output in (None, "-"):
        write_clusters(output, nodes, model, model._results)


def clustering(settings: Settings, documents: "Documents", k: int | str) -> "DSGCClustering":
    """An unfitted clustering, as the options ask."""
    from ..clustering import DSGCClustering

    options = settings.estimator_options(texts=documents.has_texts)
    return DSGCClustering(k, normalize=False if settings.paper else "auto", **options)
