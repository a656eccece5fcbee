"""Format version 2, read as the tree of version 3 that gives the same predictions."""

import re

import numpy as np

from ..io.archive import State

# A file that lacks one of these text settings is older than it, and has it off.
_OFF = {"fold": False, "discount_repeats": False, "strip_html": False}


def upgrade(kind: str, state: State) -> State:
    if kind == "text_features":
        return _features(state)
    if kind not in ("classifier", "clustering", "embedding"):
        return state
    state = _estimator(state)
    if kind == "classifier":
        return _classifier(state)
    return _clustering(_projection(state)) if kind == "clustering" else _projection(state)


def _estimator(state: State) -> State:
    """What all three have. Version 1 had no link separator, and never split a cell."""
    inputs, options = dict(state["inputs"]), dict(state["options"])
    if "features" in inputs:
        inputs = {"placeholders": ()} | inputs | {"features": _features(inputs["features"])}
    if isinstance(options.get("features"), dict) and "features" in options["features"]:
        options["features"] = {"features": _OFF | options["features"]["features"]}
    added = {
        **dict.fromkeys(("ids", "groups", "text_columns")),
        "link_separator": inputs.pop("link_separator", ""),
        "unquoted_summary": re.sub(r'(?<=are discounted), such as ".*"', "", state["summary"]),
    }
    state = added | state | {"inputs": inputs, "options": options}
    _complete(state)
    return state


def _complete(node: object) -> None:
    """Wherever they are: a basis that names no source is of X, and anchors had other keys."""
    if isinstance(node, dict):
        if "angular" in node:
            node.setdefault("source", "X")
        if "pulls" in node:
            node["neighbour_terms"] = node.pop("pulls")
            node.setdefault("originals", None)
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        _complete(child)


def _classifier(state: State) -> State:
    novelty, guarantee, documents = map(state.get, ("novelty", "guarantee", "documents"))
    return (
        {"calibration": None}
        | state
        | {
            "novelty": novelty and {"unfamiliar_weight": 0.0} | novelty,
            "guarantee": guarantee and {"coverage": 0} | guarantee,
            "documents": documents and {"confidence": None, "missing": []} | documents,
        }
    )


def _projection(state: State) -> State:
    """Some files have no joined bases, or just one, under the key "words"."""
    joined = state.get("words") and {"bases": [state["words"]], "lengths": [0.6]}
    return {"joined": joined, "direct": None} | state


def _clustering(state: State) -> State:
    """``normalize`` chose the head. A file with no tree has one level, and no names."""
    options = dict(state["options"])
    heads = {"auto": "auto", False: "spectral", True: "normalized_spectral"}
    options["head"] = heads[options.pop("normalize", "auto")]
    if "tree" in state:
        return state | {"options": options}
    from ..cluster.naming import KEYWORDS, short_names
    from ..cluster.profiles import top_words
    from .sources import read_space

    centres, numbers = state["centres"], np.arange(len(state["centres"]), dtype=np.int64)
    tree = {"axes": None, "leaves": centres, "hosts": numbers, "paths": numbers[None], "main": 0}
    tree |= {"tight": centres[:0], "limits": centres[:0, 0], "stock": np.zeros(0, np.uint64)}
    words = top_words(state["contrasts"], read_space(state["inputs"]).column_names, KEYWORDS)
    return state | {
        "options": options,
        "tree": tree | {"fence": None, "floor": None},
        "names": [{"names": short_names(words), "keywords": list(map("\n".join, words))}],
        "outliers": state.get("uninformed"),
    }


def _features(state: State) -> State:
    """Version 2 did not list the words that are in just one document, but the idf tells.

    exp(largest idf − idf) is (1 + d) / (1 + least), for a word in d documents. The smallest value
    of ``least`` that gives whole numbers marks every such word, and at worst some others.
    """
    idf = np.asarray(state["idf"], np.float64)
    ratios, rare = np.exp(idf.max() - idf), np.zeros(len(idf), bool)
    # Only a word of repeated passages counts 0.
    for least in range(0 if "passages" in state else 1, 2) if state["min_df"] < 2 else ():
        counts = ratios * (1 + least) - 1
        if np.allclose(counts, counts.round(), rtol=0, atol=1e-4):
            rare = counts < 1.5
            break
    return _OFF | state | {"rare": rare}
