"""A real linked collection that needs no download: the docstrings of the installed SciPy."""

import inspect
import re
from importlib import import_module
from typing import NamedTuple

import numpy as np

from ..errors import InputError

SUBPACKAGES = (
    "fft",
    "integrate",
    "interpolate",
    "linalg",
    "ndimage",
    "optimize",
    "signal",
    "sparse",
    "spatial",
    "special",
    "stats",
)
# Public modules that count as part of their subpackage.
_NESTED = ("signal.windows", "sparse.csgraph", "sparse.linalg", "spatial.distance")

_SEE_ALSO = re.compile(r"^See [Aa]lso\n-+\n(.*?)(?=^\S[^\n]*\n-{3,}\n|\Z)", re.M | re.S)
# A ufunc's docstring opens with its signature, once or twice.
_SIGNATURE = re.compile(r"\A(?:\w+\(.*?\n\n+)+", re.S)
_GIVEAWAYS = re.compile(rf"\b(?:scipy|{'|'.join(SUBPACKAGES)})\b", re.I)


class Graph(NamedTuple):
    ids: list[str]
    texts: list[str]
    summaries: list[str]
    """The sentence that opens each text."""
    labels: np.ndarray
    edges: np.ndarray
    """2 x m row numbers, with each undirected edge once."""


def scipy_graph() -> Graph:
    """A node is a public function, its edges are its "See Also", and its label its subpackage.

    The texts lose that section, and the subpackages' names, which would give the label away.
    """
    docs: dict[str, str] = {}
    row_of: dict[str, int] = {}
    rows: dict[str, int] = {}  # By docstring, so that a function's aliases share its row.
    for path in (*SUBPACKAGES, *_NESTED):
        module = import_module(f"scipy.{path}")
        for name in sorted(module.__all__):
            member = getattr(module, name, None)
            doc = inspect.getdoc(member) if callable(member) else None
            if doc and not inspect.isclass(member):
                if doc not in rows:
                    docs[f"{path}.{name}"] = doc
                row_of[f"{path}.{name}"] = rows.setdefault(doc, len(rows))
    if not docs:
        raise InputError("SciPy's docstrings are stripped; run Python without -OO")

    edges = set()
    for name, doc in docs.items():
        for entry in _see_also(doc):
            nearby = f"{name.rpartition('.')[0]}.{entry}"
            other = row_of.get(nearby, row_of.get(entry.removeprefix("scipy.")))
            if other not in (None, row_of[name]):
                edges.add(tuple(sorted((row_of[name], other))))
    texts = [_disguised(_SEE_ALSO.sub("", doc)) for doc in docs.values()]
    summaries = [_disguised(_SIGNATURE.sub("", doc).partition("\n\n")[0]) for doc in docs.values()]
    labels = np.array([name.partition(".")[0] for name in docs], dtype=object)
    return Graph(list(docs), texts, summaries, labels, np.array(sorted(edges)).T)


def _disguised(text: str) -> str:
    return " ".join(_GIVEAWAYS.sub("", text).split())


def _see_also(doc: str) -> list[str]:
    """The names in the section, without the descriptions that follow them."""
    section = _SEE_ALSO.search(doc)
    lines = re.sub(r":\w+:", "", section[1]).splitlines() if section else []
    heads = [line.partition(":")[0] for line in lines if not line.startswith(" ")]
    return re.findall(r"[\w.]+", " ".join(heads))
