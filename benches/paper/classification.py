"""The rows of Tables 1 and 2. Each maps inputs, shown labels and a seed to every row's class."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from torch import nn

import dsgc_fast as dsgc

from .inputs import Inputs
from .networks import GAT, GCN, GraphSAGE, Network, run_dense, run_network


class Method(NamedTuple):
    run: Callable[..., np.ndarray]
    needs: str | None = None
    """A part of ``Inputs``. It is built before the clock starts, and passed as ``part``."""


def paper(order: int | None, data: Inputs, part: Any, shown: np.ndarray, seed: int) -> np.ndarray:
    model = dsgc.DSGCClassifier(
        node_filter=order, attribute_filter=part, head="mlp", random_state=seed, progress=False
    )
    return model.fit(data.X, shown, adjacency=data.A).transduction_


def defaults(data: Inputs, part: None, shown: np.ndarray, seed: int) -> np.ndarray:
    model = dsgc.DSGCClassifier(random_state=seed, progress=False)
    return model.fit(data.texts, shown, adjacency=data.A).transduction_


def label_propagation(data: Inputs, part: None, shown: np.ndarray, seed: int) -> np.ndarray:
    """The partially absorbing random walk, (I + αL)⁻¹ Y with α = 100."""
    indicators = (shown[:, None] == np.arange(data.n_classes)).astype(np.float64)
    return (dsgc.filters.doubly_stochastic(100 * data.A.astype(np.float64)) @ indicators).argmax(1)


def glp(data: Inputs, part: None, shown: np.ndarray, seed: int) -> np.ndarray:
    """An MLP of 16 units after the autoregressive filter, which is stronger with fewer labels."""
    alpha = 10 if np.count_nonzero(shown == 0) >= 20 else 20
    Z = dsgc.convolve(data.X, node_filter=dsgc.filters.autoregressive(data.A, alpha=alpha))
    model = nn.Sequential(
        nn.Linear(Z.shape[1], 16), nn.ReLU(), nn.Dropout(0.5), nn.Linear(16, data.n_classes)
    )
    return run_dense(Z, shown, model, rate=0.01, epochs=200, decay=5e-4)


def dgi(data: Inputs, part: np.ndarray, shown: np.ndarray, seed: int) -> np.ndarray:
    model = nn.Sequential(nn.Linear(part.shape[1], data.n_classes))
    return run_dense(dsgc.convolve(part), shown, model, rate=0.01, epochs=100, decay=0.0)


def network(
    kind: type[Network], data: Inputs, part: Any, shown: np.ndarray, seed: int
) -> np.ndarray:
    return run_network(kind, data.X, data.A, part, shown)


def logistic(data: Inputs, part: Any, shown: np.ndarray, seed: int) -> np.ndarray:
    given = np.flatnonzero(shown >= 0)
    return LogisticRegression(C=10, max_iter=1000).fit(part[given], shown[given]).predict(part)


TABLE_1 = {
    "MLP": Method(partial(paper, None)),
    "LP": Method(label_propagation),
    "GLP": Method(glp),
    "GCN": Method(partial(network, GCN)),
    "GAT": Method(partial(network, GAT)),
    "DGI": Method(dgi, "dgi"),
    "GraphSAGE": Method(partial(network, GraphSAGE)),
    "DSGC G": Method(partial(paper, 2)),
    "DSGC G + PPMI": Method(partial(paper, 2), "ppmi"),
    "DSGC G + Emb": Method(partial(paper, 2), "glove"),
    "DSGC PPMI": Method(partial(paper, None), "ppmi"),
    "DSGC Emb": Method(partial(paper, None), "glove"),
    "tf-idf": Method(logistic, "X"),
    "MiniLM": Method(logistic, "minilm"),
    "MiniLM + G": Method(logistic, "smoothed_minilm"),
    "Defaults": Method(defaults),
}
TABLE_2 = {
    name: method
    for kind in (GAT, GCN, GraphSAGE)
    for name, method in (
        (kind.__name__, TABLE_1[kind.__name__]),
        (f"{kind.__name__} + PPMI", Method(partial(network, kind), "ppmi")),
    )
}
