"""Reading documents for a saved classifier, in the way that it read its own."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..classifier import DSGCClassifier
from ..classify.model import Prediction
from ..errors import InputError
from ..review.guarantee import covered
from ..review.novelty import MIN_ROWS
from ..tables.columns import TEXT, has_column, listing
from ..tables.matrices import is_matrix_file
from ..tables.nodes import Nodes
from .documents import open_source, read_rows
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
            raise InputError(f"{path} was made without an encoder; drop --encoder, or fit again")
        model.set_params(encoder=encoder)
    return model


def read_for_model(model: Any, path: str, source: Source) -> tuple[Source, Nodes, Any]:
    """``source`` with the model's columns filled in, its table, and its texts or its matrix."""
    is_matrix = is_matrix_file(source.nodes)
    if model._takes_vectors:
        if is_matrix or not source.features:
            raise InputError(
                f"{path} was made from texts and a matrix; give a table and --features"
            )
    elif (model.features_ is None) != bool(is_matrix or source.features):
        raise InputError(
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
    """Where no option names the columns, use the model's. Other inputs would void its figures."""

    def saved(names: Any, option: str, advice: str) -> tuple[str, ...]:
        # In an open-ended table a later row may have the column, so its reader has the last word.
        if lacking := [x for x in names or () if not (table.open_ended or has_column(table, x))]:
            raise InputError(
                f"the model was made with {option} {lacking[0]!r}, a column that {table.name} "
                f"lacks; {listing(table)}. {advice}"
            )
        return tuple(names or ())

    text, names = source.text_column, list(model.text_columns_ or ())
    if model.features_ is None:
        text = ()
    elif text and len(text) < len(names):
        warn(
            f"the model was made from {len(names)} columns of text; its confidence and any audit's "
            "guarantee hold only if those that you named have all of that text"
        )
    elif not text:
        # Folders and other formats without a header have their whole text under this name.
        if len(names) == 1 and not has_column(table, names[0]) and TEXT.name in table.columns:
            names = [TEXT.name]
        advice = "If it has another name, give every column of text with --text-column"
        text = saved(names, "--text-column", advice)
        if source.features and not text:
            raise InputError(f"name the column of text in {table.name} with --text-column")
    advice = "If it has another name, rename it; to do without those links, pass --link-by="
    link_by = source.link_by or saved(model.groups_, "--link-by", advice)
    if link_by and not source.link_by:
        note(f"Linking by {' and '.join(map(repr, link_by))}, as the model did.")
    if source.link_separator is None:
        source = replace(source, link_separator=model._link_separator)
    return replace(source, text_column=text, link_by=link_by or (NO_COLUMN,))


def warn_of_drift(model: DSGCClassifier, nodes: Nodes, prediction: Prediction) -> None:
    """Say if the new documents are unlike the fitted ones."""
    guarantee = model._model.guarantee
    if guarantee is not None and not covered(prediction.linked, guarantee.unlinked).all():
        warn(
            "most of the audited documents had links, so those without any are marked review; "
            "give their links, or audit a table without links"
        )
    if model._model.novelty is None or prediction.novelty is None:
        return
    # Copies have the same scores, and count once.
    rows = np.unique(prediction.novelty + prediction.probabilities[:, 0], return_index=True)[1]
    rows = rows[~prediction.uninformed[rows]]
    how = model._model.novelty.drift(prediction.novelty[rows], prediction.probabilities[rows])
    if not how and 2 * prediction.uninformed.sum() > max(len(nodes), MIN_ROWS):
        how = "most have no known word"
    if not how and guarantee is not None and len(nodes) >= MIN_ROWS:
        how = guarantee.drift(guarantee.accepts(prediction))
    if how:
        lapsed = "estimated accuracy" if model.min_confidence_ is None else "audit's guarantee"
        warn(
            f"the documents of {nodes.name} are unlike the fitted ones: {how}. The {lapsed} may "
            "not hold for them; `dsgc-fast audit` measures them"
        )
