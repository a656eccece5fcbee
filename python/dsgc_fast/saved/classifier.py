"""A classifier's ``Model`` as a file."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..classify.estimate import Estimate
from ..classify.model import ClassifierOptions, Fitted, GroupThresholds, Guarantee, Model
from ..classify.novelty import Centres, MissingClass, Novelty, Survey
from ..classify.summary import Summary
from ..classify.supervision import LabelledTexts
from ..errors import InputError
from ..features.basis import Basis
from ..features.collection import X_SOURCE
from ..features.walk import STILL
from ..io.archive import State, saved_array, write_archive
from ..review.survey import survey
from ..tables.predictions import Predictions
from ..validation.labels import encode_labels
from ..validation.matrices import as_csr, check_finite
from ..validation.options import check_float, check_int
from .heads import Shapes, read_head, read_output, write_head, write_output
from .origin import read_origin, write_origin
from .parts import (
    array_or_none,
    as_state,
    read_options,
    read_remarks,
    read_walk,
    saved_share,
    write_options,
    write_walk,
)
from .rare_words import without_rare_words
from .sources import read_collection, read_space, write_collection, write_space


def save_classifier(model: Model, path: str | os.PathLike[str], *, documents: bool = True) -> None:
    """Without ``documents``, the file holds no id, link, passage or word of a single document."""
    fitted = model.fitted if documents else None
    origin = write_origin(model.ids, model.origin, None if fitted is None else len(fitted.codes))
    classes, texts, surveyed = model.classes.tolist(), model.labelled_texts, survey(model)
    accuracy, interval = model.estimate or (None, None)
    novelty = surveyed and surveyed.novelty
    state: State = origin | {
        "options": write_options(model.options),
        "inputs": write_space(model.space, documents=documents),
        "classes": tuple(classes) if isinstance(classes[0], str) else classes,
        "head": write_head(model.head, model.bases),
        "walk": write_walk(model.walk),
        "prior": model.prior,
        "summary": model.summary.prose(quotes=fitted is not None),
        "unquoted_summary": model.summary.prose(quotes=False),
        "accuracy": accuracy,
        "interval": interval and list(interval),
        "taught": model.taught,
        "labelled_texts": texts and as_state(texts),
        "neighbours": model.neighbours,
        **write_output(model.output),
        "novelty": novelty and as_state(novelty) | {"n_prototypes": len(novelty.prototypes)},
        "guarantee": model.guarantee and _write_guarantee(model.guarantee),
        "documents": None,
    }
    if model.group_thresholds is not None:
        state["group_thresholds"] = _write_group_thresholds(model.group_thresholds)
    if fitted is not None:
        state["documents"] = write_collection(fitted.collection) | {
            "codes": fitted.codes.astype(np.int32),
            "probabilities": fitted.predictions.probabilities,
            "confidence": np.nan_to_num(fitted.predictions.confidence),
            "taught": fitted.predictions.taught,
            "uninformed": fitted.predictions.uninformed,
            "novelty": surveyed and surveyed.scores,
            "missing": list(map(as_state, surveyed.missing)) if surveyed else [],
        }
    if not documents:
        state = without_rare_words(state, None if model.fitted is None else model.fitted.collection)
    write_archive(path, "classifier", state)


def read_classifier(state: State) -> Model:
    classes, order = encode_labels(list(state["classes"]), unlabelled=None)
    if not np.array_equal(order, np.arange(len(order))):
        raise InputError("the classes are not distinct and in order")
    space, walk = read_space(state["inputs"]), read_walk(state["walk"])
    output = read_output(state, len(classes))
    n_codes = len(classes if output.sets is None else output.sets)
    shapes = Shapes(space.widths, walk.n_depths, len(classes), output.sets)
    head, bases = read_head(state["head"], shapes)
    texts, guarantee, kept = state["labelled_texts"], state["guarantee"], state["documents"]
    by_group = state.get("group_thresholds")
    model = Model(
        options=ClassifierOptions(**read_options(state["options"])),
        space=space,
        classes=classes,
        head=head,
        bases=bases,
        walk=walk,
        neighbours=check_int("neighbours", state["neighbours"], minimum=0, maximum=1000),
        prior=saved_array(state, "prior", len(classes), dtype="f8"),
        output=output,
        labelled_texts=None if texts is None else _labelled_texts(texts, n_codes),
        estimate=None if state["accuracy"] is None else _estimate(state),
        taught=bool(state.get("taught")),
        summary=Summary(remarks=read_remarks(state)),
        guarantee=None if guarantee is None else _guarantee(guarantee),
        group_thresholds=None if by_group is None else _group_thresholds(by_group),
    )
    fitted = None if kept is None else _fitted(kept, model, n_codes)
    n_documents = None if fitted is None else len(fitted.codes)
    ids, origin = read_origin(state, n_documents)
    surveyed = None
    if state["novelty"] is not None:
        surveyed = _survey(_novelty(state["novelty"], bases, shapes), kept, n_documents)
    return replace(model, fitted=fitted, ids=ids, origin=origin, stored_survey=surveyed)


def _fitted(state: State, model: Model, n_codes: int) -> Fitted:
    collection = read_collection(state, model.space.texts, model.space.n_columns)
    codes = saved_array(state, "codes", len(collection), dtype="i4")
    if codes.min() < -1 or codes.max() >= n_codes:
        raise InputError("a label is not one of the classes")
    probabilities = saved_array(state, "probabilities", len(codes), len(model.classes), dtype="f8")
    if (confidence := array_or_none(state, "confidence", len(codes), dtype="f8")) is None:
        confidence = model.output.confidence(probabilities)
    predictions = Predictions(
        model.classes,
        probabilities,
        confidence,
        uninformed=saved_array(state, "uninformed", len(codes), dtype="?"),
        linked=collection.has_links & (model.walk != STILL),
        given=codes >= 0,
        chosen=model.output.decide(probabilities) if model.multilabel else None,
    )
    if state.get("taught") is not None:
        predictions = predictions.with_taught(saved_array(state, "taught", len(codes), dtype="?"))
    return Fitted(collection, codes, predictions)


def _survey(novelty: Novelty, documents: State, n_documents: int | None) -> Survey:
    if n_documents is None:
        return Survey(novelty)
    missing = [
        MissingClass(
            saved_share(group, "share"),
            list(map(str, group["words"])),
            [check_int("row", row, minimum=0, maximum=n_documents - 1) for row in group["rows"]],
        )
        for group in documents["missing"]
    ]
    return Survey(novelty, saved_array(documents, "novelty", n_documents, dtype="f8"), missing)


def _novelty(state: State, bases: Sequence[Basis], shapes: Shapes) -> Novelty:
    if not bases:
        raise InputError("a perceptron has no novelty")
    rank, centres = sum(basis.rank for basis in bases), None
    lift = int(not bases[-1].angular)  # The constant column that ``directions`` adds.
    if (kept := state["centres"]) is not None:
        centres = Centres(
            saved_array(kept, "scales", len(bases) * shapes.n_depths),
            saved_array(kept, "points", shapes.n_classes, rank * shapes.n_depths + lift),
            saved_array(kept, "usual", 2, 2),
        )
        if (centres.usual[:, 1] <= 0).any():
            raise InputError("a spread is not positive")
    rank_of_x = sum(basis.rank for basis in bases if basis.source == X_SOURCE)
    n_prototypes = check_int("n_prototypes", state["n_prototypes"])
    return Novelty(
        saved_array(state, "prototypes", n_prototypes, rank_of_x + lift),
        saved_array(state, "weights", 2, 2, 3),
        saved_share(state, "high"),
        saved_array(state, "mixes", 2, shapes.n_classes),
        centres,
        check_float("unfamiliar_weight", state["unfamiliar_weight"], minimum=0),
    )


def _write_guarantee(guarantee: Guarantee) -> State:
    """JSON has no infinity."""
    least = guarantee.min_confidence
    return guarantee._asdict() | {"min_confidence": least if least <= 1 else None}


def _guarantee(state: State) -> Guarantee:
    least = np.inf if state["min_confidence"] is None else saved_share(state, "min_confidence")
    shares = {name: saved_share(state, name) for name in ("precision", "unlinked", "coverage")}
    return Guarantee(min_confidence=least, by_teacher=bool(state.get("by_teacher")), **shares)


def _write_group_thresholds(given: GroupThresholds) -> State:
    own = {"values": tuple(given.by_value), "thresholds": np.array([*given.by_value.values()])}
    return {"field": given.field, "other": given.other, **own}


def _group_thresholds(state: State) -> GroupThresholds:
    values = list(map(str, state["values"]))
    thresholds = saved_array(state, "thresholds", len(values), dtype="f8", may_be_empty=True)
    by_value = dict(zip(values, thresholds.tolist(), strict=True))
    return GroupThresholds(str(state["field"]), by_value, check_float("other", state["other"]))


def _estimate(state: State) -> Estimate:
    if state["interval"] is None:
        return Estimate(saved_share(state, "accuracy"), None)
    low, high = (check_float("interval", end, minimum=0, maximum=1) for end in state["interval"])
    return Estimate(saved_share(state, "accuracy"), (low, high))


def _labelled_texts(state: State, n_codes: int) -> LabelledTexts:
    fingerprints = saved_array(state, "fingerprints", None, dtype="u8", may_be_empty=True)
    counts = as_csr(state["counts"], "counts", np.float32)
    check_finite(counts, "counts")
    in_order = (fingerprints[:-1] < fingerprints[1:]).all()
    if counts.shape != (len(fingerprints), n_codes) or (counts.data < 0).any() or not in_order:
        raise InputError("the labelled texts do not match their counts")
    return LabelledTexts(fingerprints, counts)
