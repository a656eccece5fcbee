"""``dsgc-fast cluster``."""

from typing import TYPE_CHECKING

import click

from .messages import note, progress, writing
from .options import AutoOr, Command, Whole, by_option
from .runner import output_or_folder_option, runner_options
from .settings import Settings, sample_size_option, settings_options
from .source import Source, source_options

if TYPE_CHECKING:
    from ..corpus import Runner

# The clusters that are listed on the terminal.
_LISTED = 100


@click.command(cls=Command, short_help="Find and name the topics, with no labels.")
@click.option("-k", "--clusters", type=AutoOr(minimum=1), default="auto", help="How many clusters.")
@click.option(
    "--min-cluster-size", type=Whole(1), default=1, help="The fewest rows that a cluster may have."
)
@output_or_folder_option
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
@settings_options
@sample_size_option
@runner_options(ranks=False)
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
    sample_size: int | None,
    runner: "Runner",
) -> None:
    """Find the topics of NODES, at several levels, and name them.

    The output has the columns id, cluster, topic_name, margin, outlier, and the topic at
    each level, from level_1, the coarsest.

    Past memory, the topics are found in a sample, and then every row is placed and counted.
    -o FOLDER writes a shard for each shard of NODES, and resumes a run that was stopped.

    \b
    Examples:
      dsgc-fast cluster tickets.csv --encoder auto -o rows.csv --summary topics.xlsx
      dsgc-fast cluster tickets.csv --by created --page topics.html -o rows.csv
      dsgc-fast cluster nodes.csv --edges edges.csv -k 10 -o clusters.csv
    """
    from ..cluster.shares import shares_by
    from ..corpus import is_folder
    from ..saved.clustering import save_topics
    from ..tables.output import check_size, write_table
    from ..tables.targets import check_outputs
    from .fitting import Nodes
    from .models import note_saved, warn_of_uninformed
    from .topics import find_topics, summary_table, topics_bytes, write_clusters

    if without_documents and not save:
        raise click.UsageError("--without-documents applies to the model of --save.")
    file = None if (to_folder := is_folder(output)) else output
    check_outputs([*source.paths, *settings.paths], file, save, table=summary, page=page)
    if page:
        from ..report import Report  # A missing extra fails before the work does.
    nodes = Nodes(source, settings, sample_size, runner, by=by)
    nodes.check_output(output, [save, summary, page])
    documents = nodes.read(topics_bytes(clusters), columns=bool(by))
    column, streams = nodes.by_cells, nodes.streams(output)
    check_size(file, len(documents))
    model = find_topics(documents, settings, clusters, min_cluster_size)
    results = model.results
    assert results is not None
    note(model.summary)
    # A folder may refuse this fit, and an earlier model must then stay as it was.
    mapped = nodes.stream(model, output) if to_folder else None
    if save:
        save_topics(model, save, documents=not without_documents)
        note_saved(model, save, documents=not without_documents)

    # The sizes of the topics in a corpus are known only once all its rows have been placed.
    if streams and not to_folder:
        mapped = nodes.stream(model, output)
    table = summary_table(model, documents, results, mapped.tally if mapped else None)
    peaks = [""] * model.n_clusters
    if by and column is not None:
        shares = shares_by(column, results.labels, model.n_clusters)
        for value, by_cluster in zip(shares.values, shares.shares.T.round(4), strict=True):
            table[f"{by}={value}"] = by_cluster.tolist()
        peaks = [f"; {row.max():.0%} of {shares.values[row.argmax()]}" for row in shares.shares]
    rows = zip(table["size"], table["name"], table["words"], peaks, strict=True)
    for number, (size, name, words, peak) in enumerate([*rows][:_LISTED]):
        note(f"{number:4}: {size:7,} on {name} ({words}){peak}")
    if not streams:
        warn_of_uninformed(documents, results.uninformed)
    # A reader of standard output may leave early, so what is printed comes last.
    if not streams and output not in (None, "-"):
        write_clusters(output, documents, model, results)
    if summary:
        with writing(summary, model.n_clusters, "topic"):
            write_table(summary, table)
    if page:
        Report(
            model,
            documents,
            title=f"The topics of {nodes.title}",
            by=column,
            random_state=settings.seed,
            n_threads=settings.threads,
            progress=progress(),
        ).to_html(page)
        note(f"Wrote {page}.")
    if not streams and output in (None, "-"):
        write_clusters(output, documents, model, results)
