"""A clustering's tree, its names, and what it holds of the fitted documents."""

import numpy as np

from ..cluster.apart import TightGroups
from ..cluster.naming import Names
from ..cluster.refinement import Head
from ..cluster.tree import Results, Tree
from ..errors import InputError
from ..io.archive import State, saved_array
from ..validation.options import check_float, check_int


def write_tree(tree: Tree) -> State:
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


def read_tree(state: State, width: int) -> Tree:
    """For points of ``width`` columns. A file with no tree has one level."""
    if (tree := state.get("tree")) is None:
        return Tree.flat(Head(None, saved_array(state, "centres", None, width)))
    axes = None if tree["axes"] is None else saved_array(tree, "axes", None, None)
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


def write_names(names: Names) -> list[State]:
    """A cluster's keywords are the lines of one string."""
    levels = zip(names.names, names.keywords, strict=True)
    return [
        {"names": (*map(str, own),), "keywords": (*map("\n".join, words),)} for own, words in levels
    ]


def read_names(levels: list[State], tree: Tree) -> Names:
    names = [list(map(str, level["names"])) for level in levels]
    keywords = [[words.splitlines() for words in level["keywords"]] for level in levels]
    counts = (tree.paths.max(axis=1) + 1).tolist()
    if not [*map(len, names)] == [*map(len, keywords)] == counts:
        raise InputError("the names do not match the clusters")
    return Names(names, keywords)


def write_results(results: Results) -> State:
    return dict(zip(("labels", *results._fields[1:]), results, strict=True))


def read_results(state: State, n: int, tree: Tree) -> Results:
    """The labels are the leaves. With no outliers in the file, they are the uninformed."""
    leaves = saved_array(state, "labels", n, dtype="i8")
    if not 0 <= leaves.min() <= leaves.max() < tree.paths.shape[1]:
        raise InputError("a document's cluster is out of range")
    keys = "outliers" if "outliers" in state else "uninformed", "uninformed"
    flags = (saved_array(state, key, n, dtype="?") for key in keys)
    return Results(leaves, saved_array(state, "margins", n), *flags)
