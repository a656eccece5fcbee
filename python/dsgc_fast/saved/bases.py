"""A basis."""

from ..features.basis import Basis
from ..io.archive import State, saved_array


def write_basis(basis: Basis) -> State:
    return {
        "directions": basis.directions,
        "centre": basis.centre,
        "scales": basis.scales,
        "angular": basis.angular,
        "source": basis.source,
    }


def read_basis(state: State, n_columns: int | None) -> Basis:
    directions = saved_array(state, "directions", n_columns, None)
    centre, scales = (saved_array(state, key, directions.shape[1]) for key in ("centre", "scales"))
    return Basis(directions, centre, scales, bool(state["angular"]), state["source"])
