"""The files of a clustering and of an embedding, which share a projection."""

from collections.abc import Mapping

import numpy as np

from ..cluster.apart import TightGroups
from ..cluster.embedding import Embedding, EmbeddingOptions
from ..cluster.model import ClusteringOptions, Topics
from ..cluster.refinement import Head
from ..cluster.tree import Results, Tree
from ..errors import InputError
from ..features.collection import EMBEDDINGS, X_SOURCE
from ..features.projection import Axes, Joined, Projection
from ..io.archive import State, saved_array, write_archive
from ..io.streams import FilePath
from ..tables.graph import node_graph
from ..validation.matrices import as_csr
from ..validation.options import check_float, check_int
from .origin import read_origin, write_origin
from .parts import (
    array_or_none,
    as_state,
    read_basis,
    read_options,
    read_remarks,
    read_walk,
    write_options,
    write_walk,
)
from .rare_words import without_rare_words
from .sources import read_space, write_space


def save_topics(model: Topics, path: FilePath, *, documents: bool = True) -> None:
    """Without ``documents``, the file also lacks the words that only one of them has."""
    state = _write_shared(model, documents=documents) | _write_tree(model.tree)
    state["contrasts"] = model.contrasts
    # A cluster's keywords are the lines of one string.
    state["names"] = [
        {"names": tuple(map(str, names)), "keywords": tuple(map("\n".join, keywords))}
        for names, keywords in zip(model.names, model.keywords, strict=True)
    ]
    n_documents = None
    if documents and (results := model.results) is not None:
        n_documents = len(results.leaves)
        state |= {
            "labels": results.leaves,
            "margins": results.margins,
            "outliers": results.outliers,
            "uninformed": results.uninformed,
            "typicality": model.typicality,
        }
    state |= write_origin(model.ids, model.origin, n_documents)
    write_archive(path, "clustering", state if documents else without_rare_words(state))


def read_topics(state: State) -> Topics:
    space = read_space(state["inputs"])
    projection = _read_projection(state, space.widths)
    tree = _read_tree(state, len(projection.axes.offset))
    names = [list(map(str, level["names"])) for level in state["names"]]
    keywords = [[words.splitlines() for words in level["keywords"]] for level in state["names"]]
    if not [*map(len, names)] == [*map(len, keywords)] == (tree.paths.max(axis=1) + 1).tolist():
        raise InputError("the names do not match the clusters")
    n_documents = None if projection.fitted is None else len(projection.fitted)
    ids, origin = read_origin(state, n_documents)
    return Topics(
        options=ClusteringOptions(**read_options(state["options"])),
        space=space,
        projection=projection,
        tree=tree,
        names=names,
        keywords=keywords,
        contrasts=saved_array(state, "contrasts", space.n_columns, tree.n_clusters),
        remarks=read_remarks(state),
        results=None if n_documents is None else _read_results(state, n_documents, tree),
        typicality=None if n_documents is None else saved_array(state, "typicality", n_documents),
        ids=ids,
        origin=origin,
    )


def save_embedding(model: Embedding, path: FilePath, *, documents: bool = True) -> None:
    """As :func:`save_topics`."""
    state = _write_shared(model, documents=documents) | {"singular_values": model.singular_values}
    write_archive(path, "embedding", state if documents else without_rare_words(state))


def read_embedding(state: State) -> Embedding:
    options, space = EmbeddingOptions(**read_options(state["options"])), read_space(state["inputs"])
    projection = _read_projection(state, space.widths)
    values = saved_array(state, "singular_values", projection.axes.weights.shape[1])
    return Embedding(options, space, projection, values, read_remarks(state))


def _write_shared(model: Topics | Embedding, *, documents: bool) -> State:
    projection = model.projection
    return as_state(projection.axes) | {
        "options": write_options(model.options),
        "inputs": write_space(model.space, documents=documents),
        "summary": model.remarks.full if documents else model.remarks.unquoted,
        "unquoted_summary": model.remarks.unquoted,
        "walk": write_walk(projection.walk),
        "graph": projection.graph if documents else None,
        "fitted": projection.fitted if documents else None,
        "joined": projection.joined and as_state(projection.joined),
    }


def _read_projection(state: State, widths: Mapping[str, int]) -> Projection:
    n_columns, joined, direct = widths[X_SOURCE], None, None
    if state["joined"] is not None:
        bases = tuple(read_basis(basis, n_columns) for basis in state["joined"]["bases"])
        lengths = tuple(check_float("lengths", a, minimum=0) for a in state["joined"]["lengths"])
        if len(bases) != len(lengths):
            raise InputError("the bases do not match their lengths")
        joined = Joined(bases, lengths)
        direct = array_or_none(state, "direct", n_columns, None)
        n_columns = widths.get(EMBEDDINGS, 0) + sum(basis.rank for basis in bases)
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


def _write_tree(tree: Tree) -> State:
    levels = {
        "axes": tree.head.axes,
        "leaves": tree.centres,
        "hosts": tree.hosts.astype(np.int64),
        "tight": tree.tight.centres,
        "limits": tree.tight.limits,
        "stock": tree.stock,
        "paths": tree.paths.astype(np.int64),
        "main": tree.main,
        "fence": tree.fence,
        "floor": tree.floor,
    }
    return {"centres": tree.head.centres, "tree": levels}


def _read_tree(state: State, width: int) -> Tree:
    """For points of ``width`` columns."""
    tree = state["tree"]
    axes = array_or_none(tree, "axes", None, None)
    wide, narrow = (width, width) if axes is None else axes.shape
    if wide > width:
        raise InputError("the axes read more columns than the points have")
    head = Head(axes, saved_array(state, "centres", None, narrow + width - wide))
    centres = saved_array(tree, "leaves", None, wide)
    hosts = saved_array(tree, "hosts", len(centres), dtype="i8")
    limits = saved_array(tree, "limits", None, may_be_empty=True)
    tight = TightGroups(saved_array(tree, "tight", len(limits), wide, may_be_empty=True), limits)
    stock = np.sort(saved_array(tree, "stock", None, dtype="u8", may_be_empty=True))
    paths = saved_array(tree, "paths", None, len(hosts) + len(limits) + len(stock), dtype="i8")
    numbered = [(hosts, len(head.centres)), *((path, len(np.unique(path))) for path in paths)]
    if not all(np.array_equal(np.unique(numbers), np.arange(n)) for numbers, n in numbered):
        raise InputError("the clusters are not numbered from 0")
    main = check_int("main", tree["main"], minimum=0, maximum=len(paths) - 1)
    fence, floor = (tree[key] and check_float(key, tree[key]) for key in ("fence", "floor"))
    return Tree(head, centres, hosts, tight, stock, paths, main, fence, floor)


def _read_results(state: State, n: int, tree: Tree) -> Results:
    leaves = saved_array(state, "labels", n, dtype="i8")
    if not 0 <= leaves.min() <= leaves.max() < tree.paths.shape[1]:
        raise InputError("a document's cluster is out of range")
    flags = (saved_array(state, key, n, dtype="?") for key in ("outliers", "uninformed"))
    return tree.results(leaves, saved_array(state, "margins", n), *flags)
