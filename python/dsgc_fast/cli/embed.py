"""``dsgc-fast embed``."""

from types import SimpleNamespace

import click

from .messages import note, writing
from .options import Command, Whole
from .settings import Settings, settings_options
from .source import Source, source_options


@click.command(cls=Command, short_help="Give each document a short vector.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write a .npy array, or a .csv, .tsv, .xlsx, .jsonl or .parquet table. "
    "The default is to print CSV.",
)
@click.option("-d", "--dimensions", type=Whole(1, 2**16), default=128)
@click.option("--normalize", is_flag=True, help="Scale each vector to length 1.")
@source_options(labels=False)
@settings_options
def embed(
    source: Source, settings: Settings, output: str | None, dimensions: int, normalize: bool
) -> None:
    """Give each document of NODES a vector that reflects its words and its links.

    A table has the columns id, z0, z1 and so on. An array has a row for each document, in the
    order of the input.

    \b
    Example:
      dsgc-fast embed nodes.csv --edges edges.csv -d 64 -o vectors.npy
    """
    import numpy as np

    from ..cluster.embedding import EmbeddingOptions, fit_embedding
    from ..features.memory import projection_bytes
    from ..io.streams import format_suffix, open_output
    from ..tables.output import OUTPUT_SUFFIXES, check_size
    from ..tables.results import write_rows
    from ..tables.targets import check_outputs
    from .fitting import Nodes

    check_outputs([*source.paths, *settings.paths], output, suffixes=[".npy", *OUTPUT_SUFFIXES])
    documents = Nodes(source, settings).read_whole(
        lambda size, _: projection_bytes(size, dimensions, 0),
        "fit a DSGCEmbedding on some rows in Python, and transform each batch of iter_documents",
    )
    check_size(output, len(documents), dimensions + 1)
    shared = settings.estimator_options(documents)
    options = EmbeddingOptions(n_components=dimensions, normalize=normalize, **shared)
    vectors = fit_embedding(documents, options)[1]
    if output and format_suffix(output) == ".npy":
        with open_output(output) as stream:
            # Given a real file, NumPy writes past Python, and loses the cause of a failure.
            np.save(SimpleNamespace(write=stream.write), vectors)
        note(f"Wrote a {len(vectors):,} x {dimensions:,} array to {output}.")
    else:
        with writing(output, len(vectors)):
            write_rows(output, documents, {f"z{at}": z for at, z in enumerate(vectors.T)})
