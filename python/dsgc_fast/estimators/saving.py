"""A classifier as the plain tree that saved files hold, and back, with every part checked."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

from ..filters.steps import MAX_ORDER
from ..graphs.nodes import node_graph
from ..heads.basis import Basis
from ..heads.blend import Blend
from ..heads.perceptron import Perceptron
from ..io.archive import State
from ..validation.documents import as_list
from ..validation.labels import encode_labels
from ..validation.matrices import Matrix, as_csr, check_finite
from ..validation.options import check_float, check_int
from .projection import saved_array
from .training import Trained

# These describe the machine that fitted, not the model.
_UNSAVED = ("device", "n_threads", "progress")


@dataclass(frozen=True)
class Documents:
    """What a classifier keeps of the documents that it was fitted on."""

    X: Matrix
    graph: sparse.csr_array
    codes: np.ndarray
    """The number of each given label, or -1."""
    probabilities: np.ndarray
    uninformed: np.ndarray


def pack(
    options: dict[str, Any], classes: np.ndarray, trained: Trained, documents: Documents | None
) -> State:
    """The state of a fitted classifier, less its inputs and names."""
    labels, model = classes.tolist(), _fields(trained.model)
    if "bases" in model:
        model["bases"] = [_fields(basis) for basis in model["bases"]]
    kept = None if documents is None else _fields(documents)
    if kept is not None:
        kept["codes"] = kept["codes"].astype(np.int32)
        kept["X"] = sparse.csr_array(kept["X"]) if sparse.issparse(kept["X"]) else kept["X"]
    return {
        "options": {
            name: value
            for name, value in options.items()
            if isinstance(value, str | int | np.integer | None) and name not in _UNSAVED
        },
        "classes": tuple(labels) if isinstance(labels[0], str) else labels,
        "head": "blend" if isinstance(trained.model, Blend) else "perceptron",
        "model": model,
        "walk": list(trained.walk) if isinstance(trained.walk, tuple) else None,
        "prior": trained.prior,
        "summary": trained.summary,
        "accuracy": trained.accuracy,
        "neighbours": trained.neighbours,
        "documents": kept,
    }


def unpack(state: State, n_columns: int) -> tuple[np.ndarray, Trained, Documents | None]:
    """Undo ``pack``, for a model whose X has ``n_columns``."""
    classes, order = encode_labels(list(state["classes"]), unlabelled=None)
    if not np.array_equal(order, np.arange(len(order))):
        raise ValueError("the classes are not distinct and in order")
    walk = state["walk"]
    if walk is not None:
        walk = tuple(check_int("walk", order, minimum=0) for order in walk)
        check_int("the walk's length", sum(walk), minimum=0, maximum=MAX_ORDER)
    read: Any = {"blend": _blend, "perceptron": _perceptron}[state["head"]]
    accuracy = state["accuracy"]
    trained = Trained(
        read(state["model"], n_columns, 1 if walk is None else len(walk), len(classes)),
        walk,
        saved_array(state, "prior", len(classes), dtype="f8"),
        str(state["summary"]),
        None if accuracy is None else check_float("accuracy", accuracy, minimum=0, maximum=1),
        check_int("neighbours", state["neighbours"], minimum=0, maximum=1000),
    )
    kept = state["documents"]
    return classes, trained, None if kept is None else _documents(kept, n_columns, len(classes))


def check_names(names: State, documents: Documents | None) -> State:
    """The ids, the groups and the text columns as tuples of text. The first two need documents."""
    ids = groups = None
    if documents is not None and names["ids"] is not None:
        ids = _strings(names["ids"], "ids", len(documents.codes))
        if len(set(ids)) < len(ids):
            raise ValueError("ids has repeats; give each fitted document its own")
    if documents is not None and names["groups"] is not None:
        if any(not isinstance(name, str) for name in names["groups"]):
            raise TypeError("groups must map the name of each column to its values")
        groups = {
            name: _strings(values, f"groups[{name!r}]", len(documents.codes))
            for name, values in names["groups"].items()
        }
    columns = names["text_columns"]
    columns = None if columns is None else _strings(columns, "text_columns", None)
    return {"ids": ids, "groups": groups, "text_columns": columns}


def _strings(values: Any, name: str, length: int | None) -> tuple[str, ...]:
    if isinstance(values, str):
        raise TypeError(f"{name} must be a sequence of strings; put {values!r} in a list")
    strings = tuple("" if value is None else str(value) for value in as_list(values))
    if length not in (None, len(strings)):
        raise ValueError(f"{name} has {len(strings):,} values for {length:,} fitted documents")
    return strings


def _fields(record: Any) -> State:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _blend(state: State, n_columns: int, n_depths: int, n_classes: int) -> Blend:
    weights = saved_array(state, "weights", len(state["bases"]), n_depths, None, n_classes)
    rank, fine = weights.shape[2], state["word_weights"] is not None
    bases = [
        Basis(
            saved_array(basis, "directions", n_columns, rank),
            saved_array(basis, "centre", rank),
            bool(basis["angular"]),
        )
        for basis in state["bases"]
    ]
    return Blend(
        bases,
        weights,
        saved_array(state, "bias", n_classes),
        saved_array(state, "word_weights", n_columns, n_classes) if fine else None,
        saved_array(state, "word_bias", n_classes) if fine else None,
        saved_array(state, "coefficients", 2, 1 + 2 * n_depths * fine),
        saved_array(state, "offsets", 2, n_classes),
    )


def _perceptron(state: State, n_columns: int, n_depths: int, n_classes: int) -> Perceptron:
    if n_depths != 1:
        raise ValueError("a perceptron has one depth")
    weights = saved_array(state, "weights", n_columns, None)
    return Perceptron(
        weights,
        saved_array(state, "hidden_bias", weights.shape[1]),
        saved_array(state, "output_weights", weights.shape[1], n_classes),
        saved_array(state, "bias", n_classes),
    )


def _documents(state: State, n_columns: int, n_classes: int) -> Documents:
    codes = saved_array(state, "codes", None, dtype="i4")
    if codes.min() < -1 or codes.max() >= n_classes:
        raise ValueError("a label is not one of the classes")
    X = state["X"]
    if X.shape != (len(codes), n_columns) or X.dtype != np.float32:
        raise ValueError("X has the wrong shape or type")
    X = as_csr(X, "X") if sparse.issparse(X) else np.ascontiguousarray(X)
    check_finite(X, "X")
    return Documents(
        X,
        node_graph(as_csr(state["graph"], "graph"), len(codes)),
        codes,
        saved_array(state, "probabilities", len(codes), n_classes, dtype="f8"),
        saved_array(state, "uninformed", len(codes), dtype="?"),
    )
