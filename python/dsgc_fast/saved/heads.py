"""A classifier's head, with its bases, its scorers and its output function."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..classify.logistic import FeatureScorer, SparseWeights
from ..classify.model import Head
from ..classify.network import Ballots, NetworkScorer, count_inputs
from ..classify.outputs import OneClass, SeveralClasses
from ..classify.ridge import ViewScorer
from ..classify.scorer import Scorer
from ..classify.stack import Stack
from ..classify.votes import VoteScorer
from ..errors import InputError
from ..features.basis import Basis
from ..features.collection import EMBEDDINGS, X_SOURCE
from ..features.run import Run
from ..io.archive import State, saved_array
from ..paper.perceptron import Perceptron
from ..validation.options import check_float, check_int
from .parts import array_or_none, as_state, read_basis


class Shapes(NamedTuple):
    """What the rest of a file says that a head must fit."""

    widths: Mapping[str, int]
    n_depths: int
    n_classes: int
    sets: np.ndarray | None


def write_head(head: Head, bases: Sequence[Basis]) -> State:
    if isinstance(head, Perceptron):
        return {"kind": "perceptron"} | as_state(head)
    assert isinstance(head, Stack)
    return {
        "kind": "stack",
        "bases": list(map(as_state, bases)),
        "scorers": [_write_scorer(scorer) for scorer in (head.ridge, *head.others)],
        "coefficients": head.coefficients,
        "offsets": head.offsets,
    }


def _write_scorer(scorer: Scorer) -> State:
    if isinstance(scorer, ViewScorer):
        blocks = [{"weights": weights} for weights in scorer.weights]
        return {"kind": "views", "bases": blocks, "bias": scorer.bias}
    if isinstance(scorer, NetworkScorer):
        return {"kind": "network"} | as_state(scorer) | {"ballots": scorer.ballots.shares}
    if not isinstance(scorer, FeatureScorer):
        return {"kind": "votes"}
    return {
        "kind": "features",
        "sources": {
            name: {
                "features": weights.features.astype(np.int64),
                "weights": weights.formed(Run()).values,
            }
            for name, weights in scorer.weights.items()
        },
        "vector_weights": scorer.vector_weights,
        "bias": scorer.bias,
        "depths": scorer.n_learners,
    }


def read_head(state: State, shapes: Shapes) -> tuple[Stack | Perceptron, list[Basis]]:
    if state["kind"] == "perceptron":
        return _perceptron(state, shapes), []
    bases = [_basis(basis, shapes.widths) for basis in state["bases"]]
    ridge, *others = (_scorer(scorer, bases, shapes) for scorer in state["scorers"])
    if state["kind"] != "stack" or not bases or not isinstance(ridge, ViewScorer):
        raise InputError("the head has an unknown form")
    n_learners = 1 + sum(scorer.n_learners for scorer in others)
    coefficients = saved_array(state, "coefficients", 2, n_learners)
    offsets = saved_array(state, "offsets", 2, shapes.n_classes)
    return Stack(ridge, others, coefficients, offsets), bases


def _basis(state: State, widths: Mapping[str, int]) -> Basis:
    basis = read_basis(state, widths[X_SOURCE])
    if basis.source != X_SOURCE and (basis.source, basis.rank) != (EMBEDDINGS, widths[EMBEDDINGS]):
        raise InputError("a basis does not match its source")
    return basis


def _scorer(state: State, bases: Sequence[Basis], shapes: Shapes) -> Scorer:
    widths, n_depths, n_classes, sets = shapes
    if state["kind"] == "votes":
        return VoteScorer(n_depths, n_classes, sets)
    if state["kind"] == "network":
        return _network(state, bases, shapes)
    bias = saved_array(state, "bias", n_classes)
    if state["kind"] == "views":
        blocks = zip(state["bases"], bases, strict=True)
        weights = [saved_array(s, "weights", n_depths, b.rank, n_classes) for s, b in blocks]
        return ViewScorer(weights, bias)
    if state["kind"] != "features":
        raise InputError("a scorer has an unknown kind")
    sources = {n: _sparse_weights(s, widths[n], n_classes) for n, s in state["sources"].items()}
    vectors = array_or_none(state, "vector_weights", bases[-1].rank, n_classes)
    depths = check_int("depths", state["depths"], maximum=n_depths)
    return FeatureScorer(sources, vectors, bias, depths)


def _sparse_weights(state: State, width: int, n_classes: int) -> SparseWeights:
    features = saved_array(state, "features", None, dtype="i8", may_be_empty=True)
    if (np.diff(features, prepend=-1, append=width) <= 0).any():
        raise InputError("a scorer's features are out of order or out of range")
    values = saved_array(state, "weights", len(features), n_classes, may_be_empty=True)
    return SparseWeights(features, values)


def _perceptron(state: State, shapes: Shapes) -> Perceptron:
    if shapes.n_depths != 1:
        raise InputError("a perceptron has one depth")
    return Perceptron(*_layers(state, shapes.widths[X_SOURCE], shapes.n_classes))


def _network(state: State, bases: Sequence[Basis], shapes: Shapes) -> NetworkScorer:
    depths = saved_array(state, "linked_depths", shapes.n_depths, dtype="?")
    layers = _layers(state, count_inputs(bases, depths, shapes.n_classes), shapes.n_classes)
    ballots = Ballots(saved_array(state, "ballots", shapes.n_classes), shapes.sets)
    return NetworkScorer(*layers, ballots, depths)


def _layers(
    state: State, n_inputs: int, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The weights and the bias of a hidden layer, and then of the outputs."""
    weights = saved_array(state, "weights", n_inputs, None)
    return (
        weights,
        saved_array(state, "hidden_bias", weights.shape[1]),
        saved_array(state, "output_weights", weights.shape[1], n_classes),
        saved_array(state, "bias", n_classes),
    )


def write_output(output: OneClass | SeveralClasses) -> State:
    if isinstance(output, SeveralClasses):
        return {"several": as_state(output)}
    calibration = None
    if output.offsets is not None:
        calibration = {"offsets": output.offsets, "least_doubt": output.least_doubt}
    return {"tempering": output.tempering, "calibration": calibration}


def read_output(state: State, n_classes: int) -> OneClass | SeveralClasses:
    if (several := state.get("several")) is None:
        factors = array_or_none(state, "tempering", n_classes)
        if (calibration := state["calibration"]) is None:
            return OneClass(factors)
        doubt = check_float("least_doubt", calibration["least_doubt"], minimum=0, maximum=0.5)
        return OneClass(factors, saved_array(calibration, "offsets", n_classes), doubt)
    sets = saved_array(several, "sets", None, n_classes, dtype="?")
    if len(sets) < n_classes:
        raise InputError("a class is missing from the sets of labels")
    power = check_float("power", several["power"], minimum=0)
    return SeveralClasses(sets, saved_array(several, "thresholds", n_classes), power)
