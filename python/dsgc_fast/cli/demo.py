"""``dsgc-fast demo``."""

import filecmp
import shlex
import tempfile
import time
from pathlib import Path
from typing import Any

import click

from .options import Command

LABELS_PER_CLASS = 5
_METHODS: dict[str, dict[str, Any]] = {
    "X    the words alone": {"node_filter": None, "attribute_filter": None},
    "GX   averaged over linked documents": {"node_filter": 2, "attribute_filter": None},
    "XF   averaged over related words": {"node_filter": None, "attribute_filter": "ppmi"},
    "GXF  both": {"node_filter": 2, "attribute_filter": "ppmi"},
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

    A document is a function's docstring, and its "See Also" entries are its links.
    """
    import numpy as np

    from .scipy_docs import scipy_graph

    graph = scipy_graph()
    classes = np.unique(graph.labels)
    rng = np.random.default_rng(0)
    y = np.full(len(graph.labels), None)
    for label in classes:
        y[rng.permutation(np.flatnonzero(graph.labels == label))[:LABELS_PER_CLASS]] = label
    if folder is not None:
        _write(folder, graph, y)
        return

    hidden = y != graph.labels
    click.echo(
        f"SciPy's documentation has {len(y):,} functions in {len(classes)} subpackages, with "
        f'{graph.edges.shape[1]:,} "See Also" links.\n'
        f"Given the subpackage of {LABELS_PER_CLASS} functions in each, "
        f"how many of the other {hidden.sum():,} can be placed?\n"
    )
    from ..estimators.classifier import DSGCClassifier

    click.echo(f"  {'':38}{'right':>6}{'seconds':>9}")
    for name, options in _METHODS.items():
        start = time.perf_counter()
        model = DSGCClassifier(**options).fit(graph.texts, y, adjacency=graph.edges)
        right = (model.transduction_ == graph.labels)[hidden].mean()
        click.echo(f"  {name:38}{right:6.1%}{time.perf_counter() - start:9.2f}")
    click.echo(
        "\nOn your own table, with a column of text and a partly filled column of labels:\n"
        "  dsgc-fast classify nodes.csv --edges edges.csv -o predictions.csv\n"
        "The edges are optional. To see such files:\n"
        "  dsgc-fast demo --write example"
    )


def _write(folder: Path, graph: Any, y: Any) -> None:
    from ..io.atomic import atomic_write
    from ..io.output import write_table

    source, target = ([graph.ids[row] for row in end] for end in graph.edges)
    tables = {
        "nodes.csv": {"id": graph.ids, "text": graph.texts, "label": y},
        "edges.csv": {"source": source, "target": target},
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in tables.items():
            write_table(Path(scratch, name), table)
            if (folder / name).exists() and not filecmp.cmp(folder / name, Path(scratch, name)):
                raise ValueError(f"{folder / name} exists and would be lost; name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for name in tables:
            with atomic_write(folder / name) as stream:
                stream.write(Path(scratch, name).read_bytes())
    nodes, edges = (shlex.quote(str(folder / name)) for name in tables)
    click.echo(
        f"Wrote {nodes} and {edges}. Label the rest of the documents with:\n"
        f"  dsgc-fast classify {nodes} --edges {edges} -o predictions.csv"
    )
