"""Format version 1, read as the tree of version 2 that gives the same predictions.

Only the estimators differ. The result is then upgraded as any file of version 2 is.
"""

import numpy as np

from ..io.archive import State

_LOST = {"lost": True}


def upgrade(kind: str, state: State) -> State:
    if kind not in ("classifier", "clustering", "embedding"):
        return state
    # It had no source that reads only a document's opening, so any length will do.
    state = state | {"inputs": state["inputs"] | {"opening": 1}}
    if kind == "classifier":
        return _classifier(state)
    return state | {"options": _options(state), "walk": _projection_walk(state["walk"])}


def _options(state: State, *others: str) -> State:
    """Version 1 left out each option that was not a string, a whole number or ``None``."""
    absent: State = dict.fromkeys(("node_filter", "attribute_filter", *others), _LOST)
    if "features" in state["inputs"]:
        absent["features"] = {"features": state["inputs"]["features"]}
    return absent | dict(state["options"])


def _projection_walk(walk: object) -> State:
    if isinstance(walk, np.ndarray):
        return {"coefficients": walk}
    return _LOST if walk == "function" else {"orders": [walk or 0]}


def _classifier(state: State) -> State:
    model, documents = state["model"], state["documents"]
    if documents is not None:
        documents = documents | {"fingerprints": np.zeros(len(documents["codes"]), np.uint64)}
    return state | {
        "options": _options(state, "class_weight"),
        "head": _stack(model) if state["head"] == "blend" else model | {"kind": state["head"]},
        "walk": _LOST if state["walk"] is None else {"orders": state["walk"]},
        "interval": None,
        "labelled_texts": None,
        "tempering": None,
        "documents": documents,
    }


def _stack(blend: State) -> State:
    """A blend had ridge regression on the views and, with many labels, words and votes."""
    blocks = [{"weights": weights} for weights in blend["weights"]]
    scorers: list[State] = [{"kind": "views", "bases": blocks, "bias": blend["bias"]}]
    if (weights := blend["word_weights"]) is not None:
        words = {
            "kind": "features",
            "sources": {"X": {"features": np.arange(len(weights), dtype="i8"), "weights": weights}},
            "vector_weights": None,
            "bias": blend["word_bias"],
            "depths": blend["weights"].shape[1],
        }
        scorers += [words, {"kind": "votes"}]
    return {
        "kind": "stack",
        "bases": [basis | {"scales": np.ones_like(basis["centre"])} for basis in blend["bases"]],
        "scorers": scorers,
        "coefficients": blend["coefficients"],
        "offsets": blend["offsets"],
    }
