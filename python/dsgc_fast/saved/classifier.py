"""A fitted classifier: its classes, its model, and what it keeps of its documents."""

import numpy as np

from ..classify.copies import LabelledTexts
from ..classify.estimate import Estimate
from ..classify.model import Documents, Model, Prediction
from ..errors import InputError
from ..features.texts import TextSources, without_quote
from ..features.walk import STILL
from ..io.archive import State, saved_array
from ..review.guarantee import Guarantee
from ..validation.labels import encode_labels
from ..validation.matrices import as_csr, check_finite
from ..validation.options import check_float, check_int
from .heads import Shapes, read_head, read_output, write_head, write_output
from .novelty import read_missing, read_novelty, write_missing, write_novelty
from .options import read_walk, write_walk
from .sources import read_collection, source_widths, write_collection


def write_classifier(classes: np.ndarray, model: Model, documents: Documents | None) -> State:
    """The state of a fitted classifier, less its options, inputs and names."""
    labels, texts = classes.tolist(), model.labelled_texts
    accuracy, interval = model.estimate or (None, None)
    return {
        "classes": tuple(labels) if isinstance(labels[0], str) else labels,
        "head": write_head(model.head, model.bases),
        "walk": write_walk(model.walk),
        "prior": model.prior,
        "summary": model.summary if documents else without_quote(model.summary),
        "accuracy": accuracy,
        "interval": interval and list(interval),
        "labelled_texts": texts and {"fingerprints": texts.fingerprints, "counts": texts.counts},
        "neighbours": model.neighbours,
        **write_output(model.output),
        "novelty": model.novelty and write_novelty(model.novelty),
        "guarantee": model.guarantee and _write_guarantee(model.guarantee),
        "documents": documents and _write_documents(documents),
    }


def _write_documents(documents: Documents) -> State:
    return write_collection(documents.collection) | {
        "codes": documents.codes.astype(np.int32),
        "probabilities": documents.prediction.probabilities,
        "confidence": documents.prediction.confidence,
        "uninformed": documents.prediction.uninformed,
        "novelty": documents.prediction.novelty,
        "missing": write_missing(documents.missing),
    }


def _write_guarantee(guarantee: Guarantee) -> State:
    least = guarantee.min_confidence
    return {
        "precision": guarantee.precision,
        "min_confidence": least if least <= 1 else None,
        "unlinked": guarantee.unlinked,
        "coverage": guarantee.coverage,
    }


def read_classifier(
    state: State, sources: TextSources | None, n_columns: int
) -> tuple[np.ndarray, Model, Documents | None]:
    """Undo ``write_classifier``, for a model whose X has ``n_columns``."""
    classes, order = encode_labels(list(state["classes"]), unlabelled=None)
    if not np.array_equal(order, np.arange(len(order))):
        raise InputError("the classes are not distinct and in order")
    walk, texts, kept = read_walk(state["walk"]), state["labelled_texts"], state["documents"]
    output = read_output(state, len(classes))
    n_codes = len(classes if output.sets is None else output.sets)
    shapes = Shapes(source_widths(sources, n_columns), walk.n_depths, len(classes), output.sets)
    head, bases = read_head(state["head"], shapes)
    novelty, guarantee = state.get("novelty"), state.get("guarantee")
    model = Model(
        head,
        bases,
        walk,
        sources is not None,
        saved_array(state, "prior", len(classes), dtype="f8"),
        str(state["summary"]),
        _estimate(state["accuracy"], state["interval"]),
        None if texts is None else _labelled_texts(texts, n_codes),
        check_int("neighbours", state["neighbours"], minimum=0, maximum=1000),
        output,
        None if novelty is None else read_novelty(novelty, bases, shapes),
        None if guarantee is None else _guarantee(guarantee),
    )
    if kept is None:
        return classes, model, None
    collection = read_collection(kept, sources, n_columns)
    codes = saved_array(kept, "codes", len(collection), dtype="i4")
    if codes.min() < -1 or codes.max() >= n_codes:
        raise InputError("a label is not one of the classes")
    probabilities = saved_array(kept, "probabilities", len(codes), len(classes), dtype="f8")
    prediction = Prediction(
        probabilities,
        # Before format version 3, the confidence followed from the probabilities.
        saved_array(kept, "confidence", len(codes), dtype="f8")
        if "confidence" in kept
        else output.confidence(probabilities),
        saved_array(kept, "uninformed", len(codes), dtype="?"),
        collection.has_links & (walk != STILL),
        None if novelty is None else saved_array(kept, "novelty", len(codes), dtype="f8"),
    )
    missing = read_missing(kept.get("missing", []), len(codes))
    return classes, model, Documents(collection, codes, prediction, missing)


def _guarantee(state: State) -> Guarantee:
    least = state["min_confidence"]
    return Guarantee(
        check_float("precision", state["precision"], minimum=0, maximum=1),
        np.inf if least is None else check_float("min_confidence", least, minimum=0, maximum=1),
        check_float("unlinked", state["unlinked"], minimum=0, maximum=1),
        check_float("coverage", state.get("coverage", 0), minimum=0, maximum=1),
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
