"""Parts of every estimator's file. A function cannot be saved, so its place is marked."""

import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass

import numpy as np

from ..errors import InputError
from ..features.basis import Basis
from ..features.options import FeatureOptions, Lost
from ..features.texts import Remarks
from ..features.walk import Custom, Polynomial, Powers, Walk
from ..filters import Filter
from ..filters.polynomials import read_coefficients
from ..filters.steps import MAX_ORDER
from ..graphs.word_graph import WordGraph
from ..io.archive import State, saved_array
from ..text.tfidf import TextSettings
from ..validation.labels import class_texts
from ..validation.options import check_float, check_int

# These describe the machine that fitted, not the model.
_UNSAVED = ("device", "n_threads", "progress", "memory_limit")


def as_state(record: object) -> State:
    """A dataclass as a tree, whose keys are the names of its fields. No array is copied."""
    assert is_dataclass(record)
    return {field.name: _as_node(getattr(record, field.name)) for field in fields(record)}


def _as_node(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_as_node, value))
    return as_state(value) if is_dataclass(value) else value


def saved_share(state: State, name: str) -> float:
    return check_float(name, state[name], minimum=0, maximum=1)


def array_or_none(
    state: State, name: str, *shape: int | None, dtype: str = "f4"
) -> np.ndarray | None:
    return None if state[name] is None else saved_array(state, name, *shape, dtype=dtype)


def read_basis(state: State, n_columns: int | None) -> Basis:
    directions = saved_array(state, "directions", n_columns, None)
    centre, scales = (saved_array(state, key, directions.shape[1]) for key in ("centre", "scales"))
    return Basis(directions, centre, scales, bool(state["angular"]), state["source"])


def read_remarks(state: State) -> Remarks:
    return Remarks(str(state["summary"]), str(state["unquoted_summary"]))


def write_options(options: FeatureOptions) -> State:
    """A generator of random numbers is left out, since its state has moved on."""
    generators = np.random.Generator | np.random.RandomState
    kept = (item for item in vars(options).items() if not isinstance(item[1], generators))
    return {name: _write_option(name, value) for name, value in kept if name not in _UNSAVED}


def _write_option(name: str, value: object) -> object:
    if name == "classes" and not isinstance(value, Lost | None):
        return {"classes": [list(pair) for pair in class_texts(value).items()]}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | int | float | np.number | np.bool_ | None):
        return value
    if isinstance(value, TextSettings):
        return {"features": value.to_state()}
    if isinstance(value, WordGraph):
        return {"word_graph": value._state()}
    if isinstance(value, Filter):
        return {"filter": value._state()}
    if isinstance(value, Mapping):
        return {"mapping": [[key, float(number)] for key, number in value.items()]}
    return {"lost": True}


def read_options(state: State) -> State:
    return {name: _read_option(name, value) for name, value in state.items()}


def _read_option(name: str, value: object) -> object:
    match value:
        case {"features": state}:
            return TextSettings.from_state(state)
        case {"word_graph": state}:
            return WordGraph._from_state(state)
        case {"filter": state}:
            return Filter._from_state(state)
        case {"mapping": pairs}:
            return dict(pairs)
        case {"classes": pairs}:
            about = dict(pairs)
            return about if any(about.values()) else list(about)
        case {"lost": True}:
            return Lost(name)
        case str() | int() | float() | None:
            return value
    raise InputError(f"the option {name} has an unknown form")


def write_walk(walk: Walk) -> State:
    if isinstance(walk, Powers):
        return {"orders": list(walk.orders)}
    return {"coefficients": walk.coefficients} if isinstance(walk, Polynomial) else {"lost": True}


def read_walk(state: State) -> Walk:
    match state:
        case {"orders": [_, *_] as orders}:
            checked = tuple(check_int("walk", order, minimum=0) for order in orders)
            check_int("the walk's length", sum(checked), minimum=0, maximum=MAX_ORDER)
            return Powers(checked)
        case {"coefficients": _}:
            read_coefficients(coefficients := saved_array(state, "coefficients", None), "walk")
            return Polynomial(coefficients)
        case {"lost": True}:
            return Custom(Lost("node_filter"))
    raise InputError("the walk has an unknown form")
