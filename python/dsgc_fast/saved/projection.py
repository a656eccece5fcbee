"""The projection of a clustering or of an embedding."""

from collections.abc import Mapping

from ..errors import InputError
from ..features.collection import EMBEDDINGS, X_SOURCE
from ..features.joined import Joined
from ..features.projection import Axes, Projection
from ..graphs.nodes import node_graph
from ..io.archive import State, saved_array
from ..validation.matrices import as_csr
from ..validation.options import check_float
from .bases import read_basis, write_basis
from .options import read_walk, write_walk

# The length that goes with the key "words", which holds one basis in place of "joined".
_WORDS_LENGTH = 0.6


def write_projection(projection: Projection, *, documents: bool) -> State:
    joined = projection.joined
    return {
        "weights": projection.axes.weights,
        "offset": projection.axes.offset,
        "unit": projection.axes.unit,
        "direct": projection.axes.direct,
        "walk": write_walk(projection.walk),
        "graph": projection.graph if documents else None,
        "fitted": projection.fitted if documents else None,
        "joined": joined
        and {"bases": [*map(write_basis, joined.bases)], "lengths": [*joined.lengths]},
    }


def read_projection(state: State, widths: Mapping[str, int]) -> Projection:
    n_columns, direct = widths[X_SOURCE], None
    if (joined := _read_joined(state, widths)) is not None:
        if state.get("direct") is not None:
            direct = saved_array(state, "direct", n_columns, None)
        n_columns = widths.get(EMBEDDINGS, 0) + sum(basis.rank for basis in joined.bases)
    weights, walk = saved_array(state, "weights", n_columns, None), read_walk(state["walk"])
    if walk.n_depths != 1:
        raise InputError("a projection has one depth")
    width = weights.shape[1] + (0 if direct is None else direct.shape[1])
    axes = Axes(weights, saved_array(state, "offset", width), bool(state["unit"]), direct)
    if state["fitted"] is None:
        return Projection(axes, walk, None, None, joined)
    fitted = saved_array(state, "fitted", None, width)
    graph = node_graph(as_csr(state["graph"], "graph"), len(fitted))
    return Projection(axes, walk, graph, fitted, joined)


def _read_joined(state: State, widths: Mapping[str, int]) -> Joined | None:
    if (joined := state.get("joined")) is not None:
        parts = list(zip(joined["bases"], joined["lengths"], strict=True))
    elif EMBEDDINGS in widths:
        parts = [(state["words"], _WORDS_LENGTH)]
    else:
        return None
    bases = tuple(read_basis(basis, widths[X_SOURCE]) for basis, _ in parts)
    return Joined(bases, tuple(check_float("lengths", length, minimum=0) for _, length in parts))
