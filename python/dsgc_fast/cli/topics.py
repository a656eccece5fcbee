"""What the commands share about topics: finding them, and tables of them that need no join."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..cluster.model import ClusteringOptions, Topics, fit_topics, shortfall
from ..cluster.naming import UNSPACED
from ..cluster.tree import Results
from ..errors import InputError
from ..tables.columns import named_column
from ..tables.documents import Documents
from ..tables.reader import DocumentReader, read_documents
from ..tables.readers.base import name_key
from ..tables.readers.rich_text import VisibleTexts
from ..tables.results import write_rows
from ..tables.rows import open_source
from ..tables.source import ALL_COLUMNS, Source
from .messages import progress, warn, writing
from .settings import Settings

N_WORDS, N_TYPICAL = 8, 3
TEXT_CHARACTERS = 1_000


def read_with_column(source: Source, by: str | None) -> tuple[Documents, Sequence[str] | None]:
    """The documents, and the cells of the column ``by``, which is kept only if that was asked."""
    if by is None:
        return read_documents(source, progress=progress()), None
    if source.is_matrix:
        raise InputError(f"{source.name} is a matrix, which has no column for --by; give a table")
    table = open_source(source)
    name = table.columns[named_column(table, by, "--by")]
    keeping = replace(source, keep_columns=(*source.keep_columns, name))
    documents = DocumentReader(keeping, table=table).read(progress())
    if (cells := documents.cells.get(name)) is None:
        raise InputError(f"{table.name}: the output replaces {name!r}, so --by cannot use it")
    asked = {name_key(one) for names in source.keep_columns for one in (names, *names.split(","))}
    if ALL_COLUMNS in source.keep_columns or name_key(name) in asked:
        return documents, cells
    return documents.select(key for key in documents.columns if key != name), cells


def find_topics(
    documents: Documents, settings: Settings, k: int | str, min_size: int = 1
) -> Topics:
    """Fit a clustering, as the command's options ask."""
    options = ClusteringOptions(
        n_clusters=k,
        min_cluster_size=min_size,
        head="spectral" if settings.paper else "auto",
        **settings.estimator_options(documents),
    )
    model = fit_topics(documents, options)
    if message := shortfall(model):
        warn(message)
    return model


def write_clusters(
    output: str | None, documents: Documents, model: Topics, results: Results
) -> None:
    """Each document's cluster, the kept columns, and then all else that is known of it."""
    with writing(output, len(documents)):
        write_rows(output, documents, *model.file_columns(results))


def summary_table(
    model: Topics, documents: Documents, results: Results
) -> dict[str, Sequence[object]]:
    """A row for each cluster, from the fit. Edited, it serves as a file of classes."""
    k, typical = model.n_clusters, model.typical_documents(N_TYPICAL)
    words = model.top_words(N_WORDS)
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
