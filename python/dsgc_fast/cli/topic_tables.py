"""The tables of ``cluster``, which can be read without a join."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..cluster.shares import Shares
from ..cluster.terms import UNSPACED
from ..cluster.tree import Results
from ..tables.nodes import Nodes
from ..tables.readers.rich_text import VisibleTexts
from .results import write_rows

if TYPE_CHECKING:
    from ..clustering import DSGCClustering

N_WORDS, N_TYPICAL = 8, 3
TEXT_CHARACTERS = 1_000


def write_clusters(
    output: str | None, nodes: Nodes, model: "DSGCClustering", results: Results
) -> None:
    """Each document's cluster, the kept columns, and then all else that is known of it."""
    added = model._table(results) | {"margin": results.margins.astype(np.float64).round(4)}
    write_rows(output, nodes, {"cluster": added.pop("cluster")}, last=added)


def summary_table(model: "DSGCClustering", nodes: Nodes) -> dict[str, Sequence[Any]]:
    """A row for each cluster. Edited, it serves as a file of classes."""
    k, typical, ids = model.n_clusters_, model.typical_documents(N_TYPICAL), nodes.ids
    words = model.top_words(N_WORDS)
    if nodes.texts:  # The model reads unspaced scripts in pairs of characters, which are no words.
        phrases = zip(words, model._keywords[model.level_], strict=True)
        words = [own[:N_WORDS] if UNSPACED.search("".join(top)) else top for top, own in phrases]
    table: dict[str, Sequence[Any]] = {
        "cluster": list(range(k)),
        "size": np.bincount(model.labels_, minlength=k).tolist(),
        "words": [", ".join(map(str, own)) for own in words],
        "typical": [", ".join(ids[row] for row in rows) for rows in typical],
        "name": model.names_,
        "outliers": np.bincount(model.labels_[model.outliers_], minlength=k).tolist(),
    }
    paths = model._tree.paths
    leaves = np.unique(paths[model.level_], return_index=True)[1]
    for level, names in enumerate(model.level_names_[: model.level_]):
        table[f"level_{level + 1}"] = [names[parent] for parent in paths[level, leaves]]
    shown = VisibleTexts(nodes.texts)
    for place in range(N_TYPICAL if nodes.texts else 0):
        texts = (shown[rows[place]] if place < len(rows) else "" for rows in typical)
        table[f"text_{place + 1}"] = [" ".join(text.split())[:TEXT_CHARACTERS] for text in texts]
    return table


def share_columns(column: str, shares: Shares) -> dict[str, Sequence[Any]]:
    pairs = zip(shares.values, shares.shares.T.round(4), strict=True)
    return {f"{column}={value}": own.tolist() for value, own in pairs}
