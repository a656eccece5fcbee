"""``dsgc-fast demo``."""

import filecmp
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from .options import Command

if TYPE_CHECKING:
    from .scipy_docs import Graph

LABELS_PER_CLASS, N_SPLITS = 5, 5
_METHODS = {
    "X": "the words alone",
    "GX": "averaged over linked documents",
    "XF": "averaged over related words",
    "GXF": "both",
    "auto": "the default, which chooses for itself",
}


@click.command(cls=Command, short_help="Try it on SciPy's documentation; needs no data.")
@click.option(
    "--write",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the collection as DIR/nodes.csv and DIR/edges.csv, and stop.",
)
def demo(folder: Path | None) -> None:
    """Label SciPy's functions by subpackage, from five labels of each.

    A document is the line that opens a function's docstring, or the whole of it. Its "See Also"
    entries are its links.
    """
    from .scipy_docs import scipy_graph

    graph = scipy_graph()
    if folder is not None:
        _write(folder, graph)
        return
    n_nodes, n_classes = len(graph.ids), len(set(graph.labels))
    click.echo(
        f"SciPy's documentation has {n_nodes:,} functions in {n_classes} subpackages, with "
        f'{graph.edges.shape[1]:,} "See Also" links.\n'
        f"Given the subpackage of {LABELS_PER_CLASS} functions in each, how many of the other "
        f"{n_nodes - LABELS_PER_CLASS * n_classes:,} can be placed?\n"
    )
    from ..classify.model import ClassifierOptions
    from ..pipeline import evaluate

    start = time.perf_counter()
    options = ClassifierOptions()
    short, whole = (
        evaluate(
            options.read(texts, graph.labels, graph.edges),
            options,
            labels_per_class=LABELS_PER_CLASS,
            n_splits=N_SPLITS,
        ).scores
        for texts in (graph.summaries, graph.texts)
    )
    n_fits, seconds = N_SPLITS * (len(short) + len(whole)), time.perf_counter() - start
    click.echo(f"  {'':46}{'one line':>8}{'whole page':>13}")
    for name, meaning in _METHODS.items():
        right = [scores[name].accuracy.mean() for scores in (short, whole)]
        click.echo(f"  {name:6}{meaning:40}{right[0]:8.1%}{right[1]:13.1%}")
    click.echo(
        "\nThe less a text says, the more its neighbours and its related words add.\n"
        f"Each is the mean of {N_SPLITS} draws of the labels; "
        f"the {n_fits} fits took {seconds:.1f} seconds."
    )
    click.echo(
        "\nOn your own table, with a column of text and a partly filled column of labels:\n"
        "  dsgc-fast classify nodes.csv --edges edges.csv -o predictions.csv\n"
        "The edges are optional. To see such files:\n"
        "  dsgc-fast demo --write example"
    )


def _write(folder: Path, graph: "Graph") -> None:
    import numpy as np

    from ..io.streams import atomic_write
    from ..review.evaluation import protocol_splits
    from ..tables.output import Columns, write_table
    from ..tables.predictions import blanked

    codes = np.unique(graph.labels, return_inverse=True)[1]
    y = blanked(graph.labels, next(protocol_splits(codes, LABELS_PER_CLASS, 1)) < 0)
    source, target = ([graph.ids[row] for row in end] for end in graph.edges)
    tables: dict[str, Columns] = {
        "nodes.csv": {"id": graph.ids, "text": graph.texts, "label": y},
        "edges.csv": {"source": source, "target": target},
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in tables.items():
            write_table(Path(scratch, name), table)
            if (folder / name).exists() and not filecmp.cmp(folder / name, Path(scratch, name)):
                raise InputError(f"{folder / name} exists and would be lost; name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for name in tables:
            with atomic_write(folder / name) as stream:
                stream.write(Path(scratch, name).read_bytes())
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    nodes, edges = (quote([str(folder / name)]) for name in tables)
    click.echo(
        f"Wrote {nodes} and {edges}. Label the rest of the documents with:\n"
        f"  dsgc-fast classify {nodes} --edges {edges} -o predictions.csv"
    )
