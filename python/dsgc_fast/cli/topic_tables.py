"""The tables of ``cluster``, which can be read without a join."""

from collections.abc import Sequence

import numpy as np

from ..cluster.model import Topics
from ..cluster.shares import Shares
from ..cluster.terms import UNSPACED
from ..cluster.tree import Results
from ..progress import count
from ..tables.documents import Documents
from ..tables.readers.rich_text import VisibleTexts
from ..tables.results import write_rows
from .messages import writing

N_WORDS, N_TYPICAL = 8, 3
TEXT_CHARACTERS = 1_000


def write_clusters(
    output: str | None, documents: Documents, model: Topics, results: Results
) -> None:
    """Each document's cluster, the kept columns, and then all else that is known of it."""
    columns = model.columns(results) | {"margin": results.margins.astype(np.float64).round(4)}
    with writing(output, count(len(documents), "row")):
        write_rows(output, documents, {"cluster": columns.pop("cluster")}, last=columns)


def summary_table(
    model: Topics, documents: Documents, results: Results
) -> dict[str, Sequence[object]]:
    """A row for each cluster, from the fit. Edited, it serves as a file of classes."""
    k, typical, words = (
        model.n_clusters,
        model.typical_documents(N_TYPICAL),
        model.top_words(N_WORDS),
    )
    ids = range(len(documents)) if documents.ids is None else documents.ids
    if documents.texts is not None:
        # The model reads unspaced scripts in pairs of characters, which are no words.
        pairs = zip(words, model.keywords[model.level], strict=True)
        words = [terms[:N_WORDS] if UNSPACED.search("".join(top)) else top for top, terms in pairs]
    table: dict[str, Sequence[object]] = {
        "cluster": list(range(k)),
        "size": np.bincount(results.labels, minlength=k).tolist(),
        "words": [", ".join(map(str, top)) for top in words],
        "typical": [", ".join(str(ids[row]) for row in rows.tolist()) for rows in typical],
        "name": model.names[model.level],
        "outliers": np.bincount(results.labels[results.outliers], minlength=k).tolist(),
    }
    paths = model.tree.paths
    leaves = np.unique(paths[model.level], return_index=True)[1]
    for level, names in enumerate(model.names[: model.level]):
        table[f"level_{level + 1}"] = [names[parent] for parent in paths[level, leaves]]
    if documents.texts is not None:
        shown = VisibleTexts(documents.texts)
        for place in range(N_TYPICAL):
            texts = (shown[rows[place]] if place < len(rows) else "" for rows in typical)
            table[f"text_{place + 1}"] = [" ".join(x.split())[:TEXT_CHARACTERS] for x in texts]
    return table


def share_columns(column: str, shares: Shares) -> dict[str, Sequence[object]]:
    pairs = zip(shares.values, shares.shares.T.round(4), strict=True)
    return {f"{column}={value}": by_cluster.tolist() for value, by_cluster in pairs}
