"""The projection of a clustering or of an embedding."""

from collections.abc import Mapping

from ..graphs.nodes import node_graph
from ..io.archive import State, saved_array
from ..model.collection import EMBEDDINGS, X_SOURCE
from ..model.projection import Axes, Projection
from ..validation.matrices import as_csr
from .bases import read_basis, write_basis
from .options import read_walk, write_walk


def write_projection(projection: Projection, *, documents: bool) -> State:
    return {
        "weights": projection.axes.weights,
        "offset": projection.axes.offset,
        "unit": projection.axes.unit,
        "walk": write_walk(projection.walk),
        "graph": projection.graph if documents else None,
        "fitted": projection.fitted if documents else None,
        "words": projection.words and write_basis(projection.words),
    }


def read_projection(state: State, widths: Mapping[str, int]) -> Projection:
    n_columns, words = widths[X_SOURCE], None
    if EMBEDDINGS in widths:
        words = read_basis(state["words"], n_columns)
        n_columns = widths[EMBEDDINGS] + words.rank
    weights, walk = saved_array(state, "weights", n_columns, None), read_walk(state["walk"])
    if walk.n_depths != 1:
        raise ValueError("a projection has one depth")
    axes = Axes(weights, saved_array(state, "offset", weights.shape[1]), bool(state["unit"]))
    if state["fitted"] is None:
        return Projection(axes, walk, None, None, words)
    fitted = saved_array(state, "fitted", None, weights.shape[1])
    graph = node_graph(as_csr(state["graph"], "graph"), len(fitted))
    return Projection(axes, walk, graph, fitted, words)
