"""Reading documents for a saved classifier, in the way that it read its own."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..classify.model import Prediction
from ..classify.novelty import MIN_ROWS
from ..estimators.classifier import DSGCClassifier
from ..io.columns import has_column
from .documents import open_source, read_rows
from .files.matrices import is_matrix_file
from .files.nodes import Nodes
from .messages import note, progress, warn
from .saved import load_classifier
from .source import NO_COLUMN, Source


def open_model(
    path: str, encoder: str | None, threads: int | None, *, or_clustering: bool = False
) -> Any:
    model = load_classifier(path, or_clustering=or_clustering)
    model.set_params(n_threads=threads, progress=progress())
    if encoder:
        if model.encoder is None:
            raise ValueError(f"{path} was made without an encoder; drop --encoder, or fit again")
        model.set_params(encoder=encoder)
    return model


def read_for_model(model: Any, path: str, source: Source) -> tuple[Source, Nodes, Any]:
    """``source`` with the model's columns filled in, its table, and its texts or its matrix."""
    is_matrix = is_matrix_file(source.nodes)
    if model._takes_vectors:
        if is_matrix or not source.features:
            raise ValueError(
                f"{path} was made from texts and a matrix; give a table and --features"
            )
    elif (model.features_ is None) != bool(is_matrix or source.features):
        raise ValueError(
            f"{path} was made from a matrix; give the new rows as NODES or as --features"
            if model.features_ is None
            else f"{path} was made from texts, so it needs a table of texts, and no matrix"
        )
    table = None
    if not is_matrix:
        table = open_source(source, model.text_columns_ or ())
        source = _with_saved_columns(source, table, model)
    return source, *read_rows(source, table=table)


def _with_saved_columns(source: Source, table: Any, model: Any) -> Source:
    """Where no option names the columns, use those of the model's that ``table`` has."""

    def present(names: Any, option: str) -> tuple[str, ...]:
        found = tuple(name for name in names or () if has_column(table, name))
        for name in set(names or ()).difference(found):
            warn(f"the model was made with {option} {name!r}, a column that {table.name} lacks")
        return found

    text = source.text_column or present(model.text_columns_, "--text-column")
    if model.features_ is None:
        text = ()
    elif source.features and not text:
        raise ValueError(f"name the column of text in {table.name} with --text-column")
    link_by = source.link_by or present(model.groups_, "--link-by")
    if link_by and not source.link_by:
        note(f"Linking by {' and '.join(map(repr, link_by))}, as the model did.")
    if source.link_separator is None:
        source = replace(source, link_separator=model._link_separator)
    return replace(source, text_column=text, link_by=link_by or (NO_COLUMN,))


def warn_of_drift(model: DSGCClassifier, nodes: Nodes, prediction: Prediction) -> None:
    """Say if the new documents are unlike the fitted ones."""
    guarantee = model._model.guarantee
    if guarantee is not None and not guarantee.covers(prediction.linked).all():
        warn(
            "the audited documents had links, so those without any are all marked review; "
            "give their links, or audit this table"
        )
    if model._model.novelty is None or prediction.novelty is None:
        return
    # Copies have the same scores, and count once.
    rows = np.unique(prediction.novelty + prediction.probabilities[:, 0], return_index=True)[1]
    rows = rows[~prediction.uninformed[rows]]
    how = model._model.novelty.drift(prediction.novelty[rows], prediction.probabilities[rows])
    if not how and 2 * prediction.uninformed.sum() > max(len(nodes), MIN_ROWS):
        how = "most have no known word"
    if how:
        lapsed = "estimated accuracy" if model.min_confidence_ is None else "audit's guarantee"
        warn(
            f"the documents of {nodes.name} are unlike the fitted ones: {how}. The {lapsed} may "
            "not hold for them; `dsgc-fast audit` measures them"
        )
