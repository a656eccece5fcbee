"""What the commands share about topics: finding them, and tables of them that need no join."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..cluster.model import ClusteringOptions, Topics, fit_topics, shortfall
from ..cluster.naming import UNSPACED
from ..cluster.space import WIDTH
from ..cluster.tree import Results
from ..features.memory import Size, Targets, projection_bytes
from ..tables.documents import Documents
from ..tables.readers.rich_text import VisibleTexts
from ..tables.results import write_rows
from .messages import warn, writing
from .settings import Settings

N_WORDS, N_TYPICAL = 8, 3
TEXT_CHARACTERS = 1_000


def topics_bytes(k: int | str) -> Callable[[Size, Targets], int]:
    """The estimate of a clustering's memory."""
    return lambda size, _: projection_bytes(size, WIDTH, k if isinstance(k, int) else 0)


def find_topics(
    documents: Documents, settings: Settings, k: int | str, min_size: int = 1
) -> Topics:
    """Fit a clustering, as the command's options ask. ``min_size`` counts the corpus's rows."""
    n_rows = len(documents) + documents.n_left_out
    options = ClusteringOptions(
        n_clusters=k,
        min_cluster_size=-(-min_size * len(documents) // n_rows),
        head="spectral" if settings.paper else "auto",
        **settings.estimator_options(documents),
    )
    model = fit_topics(documents, options)
    if message := shortfall(model):
        warn(message)
    if documents.n_left_out:
        sampled = f"The fit saw a uniform sample of {len(documents):,} of the {n_rows:,} documents."
        return replace(model, remarks=model.remarks.after(sampled))
    return model


def write_clusters(
    output: str | None, documents: Documents, model: Topics, results: Results
) -> None:
    """Each document's cluster, the kept columns, and then all else that is known of it."""
    with writing(output, len(documents)):
        write_rows(output, documents, *model.file_columns(results))


def summary_table(
    model: Topics, documents: Documents, results: Results, tally: Mapping[str, Any] | None = None
) -> dict[str, Sequence[object]]:
    """A row for each cluster. Edited, it serves as a file of classes.

    After a fit on a sample, the counts are the ``tally`` of the whole corpus, or else estimates.
    """

    def counts(name: str, labels: np.ndarray) -> list[int]:
        if tally is not None:
            return [tally.get(name, {}).get(str(cluster), 0) for cluster in range(k)]
        scale = 1 + documents.n_left_out / len(documents)
        return (np.bincount(labels, minlength=k) * scale).round().astype(int).tolist()

    k, typical = model.n_clusters, model.typical_documents(N_TYPICAL)
    words = model.top_words(N_WORDS)
    ids = range(len(documents)) if documents.ids is None else documents.ids
    if documents.texts is not None:
        # The model reads unspaced scripts in pairs of characters, which are no words.
        pairs = zip(words, model.keywords[model.level], strict=True)
        words = [terms[:N_WORDS] if UNSPACED.search("".join(top)) else top for top, terms in pairs]
    table: dict[str, Sequence[object]] = {
        "cluster": list(range(k)),
        "size": counts("sizes", results.labels),
        "words": [", ".join(map(str, top)) for top in words],
        "typical": [", ".join(str(ids[row]) for row in rows.tolist()) for rows in typical],
        "name": model.names[model.level],
        "outliers": counts("outliers", results.labels[results.outliers]),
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
