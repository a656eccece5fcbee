"""A classifier's ``Model`` as a file."""

import os
from dataclasses import replace

import numpy as np

from ..classify.estimate import Estimate
from ..classify.model import ClassifierOptions, Fitted, Guarantee, Model
from ..classify.summary import Summary
from ..classify.supervision import LabelledTexts
from ..errors import InputError
from ..features.texts import Remarks
from ..features.walk import STILL
from ..io.archive import State, saved_array, write_archive
from ..review.survey import SURVEY, survey
from ..tables.predictions import Predictions
from ..validation.labels import encode_labels
from ..validation.matrices import as_csr, check_finite
from ..validation.options import check_float, check_int
from .heads import Shapes, read_head, read_output, write_head, write_output
from .novelty import read_survey, write_missing, write_novelty
from .options import read_options, read_walk, write_options, write_walk
from .origin import read_origin, write_origin
from .rare_words import without_rare_words
from .sources import read_collection, read_space, write_collection, write_space


def save_classifier(model: Model, path: str | os.PathLike[str], *, documents: bool = True) -> None:
    """Without ``documents``, the file holds no id, link, passage or word of a single document."""
    fitted = model.fitted if documents else None
    origin = write_origin(model.ids, model.origin, None if fitted is None else len(fitted.codes))
    classes, texts, surveyed = model.classes.tolist(), model.labelled_texts, survey(model)
    accuracy, interval = model.estimate or (None, None)
    state: State = origin | {
        "options": write_options(vars(model.options)),
        "inputs": write_space(model.space, documents=documents),
        "classes": tuple(classes) if isinstance(classes[0], str) else classes,
        "head": write_head(model.head, model.bases),
        "walk": write_walk(model.walk),
        "prior": model.prior,
        "summary": model.summary.prose(quotes=fitted is not None),
        "unquoted_summary": model.summary.prose(quotes=False),
        "accuracy": accuracy,
        "interval": interval and list(interval),
        "labelled_texts": texts and {"fingerprints": texts.fingerprints, "counts": texts.counts},
        "neighbours": model.neighbours,
        **write_output(model.output),
        "novelty": surveyed and write_novelty(surveyed.novelty),
        "guarantee": model.guarantee and _write_guarantee(model.guarantee),
        "documents": None,
    }
    if fitted is not None:
        state["documents"] = write_collection(fitted.collection) | {
            "codes": fitted.codes.astype(np.int32),
            "probabilities": fitted.predictions.probabilities,
            "confidence": fitted.predictions.confidence,
            "uninformed": fitted.predictions.uninformed,
            "novelty": surveyed and surveyed.scores,
            "missing": write_missing(surveyed.missing if surveyed else ()),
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
        estimate=_estimate(state["accuracy"], state["interval"]),
        summary=Summary(remarks=Remarks(str(state["summary"]), str(state["unquoted_summary"]))),
        guarantee=None if guarantee is None else _guarantee(guarantee),
    )
    fitted = None if kept is None else _fitted(kept, model, n_codes)
    n_documents = None if fitted is None else len(fitted.codes)
    ids, origin = read_origin(state, n_documents)
    cache: dict[str, object] = {SURVEY: read_survey(state, bases, shapes, n_documents)}
    return replace(model, fitted=fitted, ids=ids, origin=origin, cache=cache)


def _fitted(state: State, model: Model, n_codes: int) -> Fitted:
    collection = read_collection(state, model.space.texts, model.space.n_columns)
    codes = saved_array(state, "codes", len(collection), dtype="i4")
    if codes.min() < -1 or codes.max() >= n_codes:
        raise InputError("a label is not one of the classes")
    probabilities = saved_array(state, "probabilities", len(codes), len(model.classes), dtype="f8")
    if state["confidence"] is None:  # It follows from the probabilities.
        confidence = model.output.confidence(probabilities)
    else:
        confidence = saved_array(state, "confidence", len(codes), dtype="f8")
    predictions = Predictions(
        model.classes,
        probabilities,
        confidence,
        uninformed=saved_array(state, "uninformed", len(codes), dtype="?"),
        linked=collection.has_links & (model.walk != STILL),
        given=codes >= 0,
        chosen=model.output.decide(probabilities) if model.multilabel else None,
    )
    return Fitted(collection, codes, predictions)


def _write_guarantee(guarantee: Guarantee) -> State:
    least = guarantee.min_confidence
    return {
        "precision": guarantee.precision,
        "min_confidence": least if least <= 1 else None,
        "unlinked": guarantee.unlinked,
        "coverage": guarantee.coverage,
    }


def _guarantee(state: State) -> Guarantee:
    least = state["min_confidence"]
    return Guarantee(
        check_float("precision", state["precision"], minimum=0, maximum=1),
        np.inf if least is None else check_float("min_confidence", least, minimum=0, maximum=1),
        check_float("unlinked", state["unlinked"], minimum=0, maximum=1),
        check_float("coverage", state["coverage"], minimum=0, maximum=1),
    )


def _estimate(accuracy: object, interval: list[object] | None) -> Estimate | None:
    def share(value: object) -> float:
        return check_float("accuracy", value, minimum=0, maximum=1)

    if accuracy is None:
        return None
    if interval is None:
        return Estimate(share(accuracy), None)
    low, high = map(share, interval)
    return Estimate(share(accuracy), (low, high))


def _labelled_texts(state: State, n_codes: int) -> LabelledTexts:
    fingerprints = saved_array(state, "fingerprints", None, dtype="u8", may_be_empty=True)
    counts = as_csr(state["counts"], "counts", np.float32)
    check_finite(counts, "counts")
    in_order = (fingerprints[:-1] < fingerprints[1:]).all()
    if counts.shape != (len(fingerprints), n_codes) or (counts.data < 0).any() or not in_order:
        raise InputError("the labelled texts do not match their counts")
    return LabelledTexts(fingerprints, counts)
