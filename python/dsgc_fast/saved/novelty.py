"""What a classifier knows of documents that fit none of its classes."""

from collections.abc import Sequence

from ..errors import InputError
from ..features.basis import Basis
from ..features.collection import X_SOURCE
from ..io.archive import State, saved_array
from ..review.centres import Centres
from ..review.missing import MissingClass
from ..review.novelty import Novelty
from ..review.survey import Survey
from ..validation.options import check_float, check_int
from .heads import Shapes


def write_novelty(novelty: Novelty) -> State:
    centres = novelty.centres
    return {
        "prototypes": novelty.prototypes,
        "n_prototypes": len(novelty.prototypes),
        "weights": novelty.weights,
        "high": novelty.high,
        "mixes": novelty.mixes,
        "unfamiliar_weight": novelty.unfamiliar_weight,
        "centres": centres
        and {"scales": centres.scales, "points": centres.points, "usual": centres.usual},
    }


def read_survey(
    state: State, bases: Sequence[Basis], shapes: Shapes, n_documents: int | None
) -> Survey | None:
    """From the whole ``state`` of a classifier."""
    if state["novelty"] is None:
        return None
    novelty, kept = _read_novelty(state["novelty"], bases, shapes), state["documents"]
    if n_documents is None:
        return Survey(novelty)
    scores = saved_array(kept, "novelty", n_documents, dtype="f8")
    return Survey(novelty, scores, _read_missing(kept["missing"], n_documents))


def _read_novelty(state: State, bases: Sequence[Basis], shapes: Shapes) -> Novelty:
    if not bases:
        raise InputError("a perceptron has no novelty")
    rank, lift, centres = sum(basis.rank for basis in bases), int(not bases[-1].angular), None
    if (kept := state["centres"]) is not None:
        centres = Centres(
            saved_array(kept, "scales", len(bases) * shapes.n_depths),
            saved_array(kept, "points", shapes.n_classes, rank * shapes.n_depths + lift),
            saved_array(kept, "usual", 2, 2),
        )
        if (centres.usual[:, 1] <= 0).any():
            raise InputError("a spread is not positive")
    of_x = sum(basis.rank for basis in bases if basis.source == X_SOURCE)
    return Novelty(
        saved_array(
            state, "prototypes", check_int("n_prototypes", state["n_prototypes"]), of_x + lift
        ),
        saved_array(state, "weights", 2, 2, 3),
        check_float("high", state["high"], minimum=0, maximum=1),
        saved_array(state, "mixes", 2, shapes.n_classes),
        centres,
        check_float("unfamiliar_weight", state["unfamiliar_weight"], minimum=0),
    )


def write_missing(groups: Sequence[MissingClass]) -> list[State]:
    return [{"share": group.share, "words": group.words, "rows": group.rows} for group in groups]


def _read_missing(states: Sequence[State], n_rows: int) -> list[MissingClass]:
    return [
        MissingClass(
            check_float("share", state["share"], minimum=0, maximum=1),
            [str(word) for word in state["words"]],
            [check_int("row", row, minimum=0, maximum=n_rows - 1) for row in state["rows"]],
        )
        for state in states
    ]
