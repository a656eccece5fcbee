"""The source of dense vectors: its basis, which encoder it had, and its anchors."""

from ..encoders.choice import Identity
from ..errors import InputError
from ..features.embeddings import Embeddings
from ..features.neighbours import NEIGHBOURS
from ..features.smoothing import Anchors
from ..io.archive import State, saved_array
from .bases import read_basis, write_basis


def write_embeddings(source: Embeddings, *, documents: bool) -> State:
    """The anchors are the vectors of documents, so they go only with those."""
    encoder, anchors = source.encoder, source.anchors if documents else None
    return {
        "basis": write_basis(source.basis),
        "encoder": encoder
        and {
            "option": encoder.option,
            "name": encoder.name,
            "revision": encoder.revision,
            "probes": encoder.probes,
        },
        "distilled": source.distilled,
        "anchors": anchors
        and {"points": anchors.points, "pulls": anchors.pulls, "originals": anchors.originals},
    }


def read_embeddings(state: State, n_columns: int) -> Embeddings:
    distilled, encoder, anchors = bool(state["distilled"]), state["encoder"], state["anchors"]
    width = n_columns if distilled else None
    if encoder is not None:
        option, probes = encoder["option"], saved_array(encoder, "probes", None, None)
        width = width or probes.shape[1]
        names = str(encoder["name"]), str(encoder["revision"])
        encoder = Identity(None if option is None else str(option), *names, probes)
    basis = read_basis(state["basis"], width)
    if anchors is not None:
        points = saved_array(anchors, "points", None, basis.rank)
        if len(points) < NEIGHBOURS:
            raise InputError("there are too few anchors")
        originals, shape = None, (len(points), len(basis.directions))
        if anchors.get("originals") is not None:
            originals = saved_array(anchors, "originals", *shape, dtype="f2")
        anchors = Anchors(points, saved_array(anchors, "pulls", *points.shape), originals)
    return Embeddings(basis, encoder, distilled, anchors)
