"""The supervised networks, from PyG's layers, with the settings of the paper's Appendix A.3.

Two things make them cheap on a CPU and change no result. The first layer's weights multiply the
sparse X before the neighbours are combined, and an epoch visits only the edges that can reach a
labelled node.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops

import dsgc_fast as dsgc

# A dense multiply-add is about this many times cheaper than a sparse one.
DENSE_ADVANTAGE = 2

Edges = tuple[Tensor, Tensor | None]


def edge_index(A: sparse.csr_array) -> Tensor:
    return torch.from_numpy(np.stack(A.nonzero()).astype(np.int64))


def glorot(n_inputs: int, n_outputs: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_inputs, n_outputs)))


def train(
    model: nn.Module, loss_of: Callable[[], Tensor], *, rate: float, epochs: int, decay: float
) -> None:
    """Run Adam, and leave ``model`` with the weights of the lowest training loss."""
    optimiser = torch.optim.Adam(model.parameters(), rate, weight_decay=decay, fused=True)
    best, lowest = None, np.inf
    model.train()
    for _ in range(epochs):
        optimiser.zero_grad()
        loss = loss_of()
        if loss.item() < lowest:
            best, lowest = copy.deepcopy(model.state_dict()), loss.item()
        loss.backward()
        optimiser.step()
    model.load_state_dict(best)
    model.eval()


class Network(nn.Module):
    """Two graph layers. The first takes ``X F weight`` in place of its own linear map."""

    rate, epochs, decay, dropout = 0.015, 200, 5e-6, 0.2
    weight: nn.Parameter
    first: nn.Module
    second: nn.Module

    def edges(self, index: Tensor, n: int) -> Edges:
        """The edges, and any weights, that the layers take."""
        raise NotImplementedError

    def hidden(self, projected: Tensor, edges: Edges) -> Tensor:
        raise NotImplementedError

    def output(self, hidden: Tensor, edges: Edges) -> Tensor:
        return self.second(hidden, *edges)

    def forward(self, projected: Tensor, inner: Edges, outer: Edges) -> Tensor:
        hidden = functional.dropout(self.hidden(projected, inner), self.dropout, self.training)
        return self.output(hidden, outer)


class GCN(Network):
    def __init__(self, n_features: int, n_classes: int) -> None:
        super().__init__()
        self.weight = glorot(n_features, 64)
        self.first = GCNConv(64, 64, normalize=False)
        self.second = GCNConv(64, n_classes, normalize=False)
        self.first.lin = nn.Identity()

    def edges(self, index: Tensor, n: int) -> Edges:
        return gcn_norm(index, num_nodes=n)

    def hidden(self, projected: Tensor, edges: Edges) -> Tensor:
        return self.first(projected, *edges).relu()


class GAT(Network):
    rate, epochs, dropout = 0.005, 400, 0.3

    def __init__(self, n_features: int, n_classes: int) -> None:
        super().__init__()
        self.weight = glorot(n_features, 64)
        self.first = GATConv(64, 8, heads=8, dropout=self.dropout, add_self_loops=False)
        self.second = GATConv(64, n_classes, dropout=self.dropout, add_self_loops=False)
        self.first.lin = nn.Identity()

    def edges(self, index: Tensor, n: int) -> Edges:
        return add_self_loops(index, num_nodes=n)

    def hidden(self, projected: Tensor, edges: Edges) -> Tensor:
        return functional.elu(self.first(projected, *edges))


class GraphSAGE(Network):
    """The mean aggregator over 25 neighbours in layer 1 and 5 in layer 2, drawn each epoch."""

    rate, epochs, decay, dropout = 0.01, 50, 0.0, 0.0

    def __init__(self, n_features: int, n_classes: int) -> None:
        super().__init__()
        self.weight = glorot(n_features, 2 * 128)  # for the neighbours, and for the node itself
        self.first = SAGEConv(128, 128)
        self.second = SAGEConv(128, 128, normalize=True)
        self.classify = nn.Linear(128, n_classes)
        self.first.lin_l = self.first.lin_r = nn.Identity()

    def edges(self, index: Tensor, n: int) -> Edges:
        return index, None

    def hidden(self, projected: Tensor, edges: Edges) -> Tensor:
        return self.first(projected.chunk(2, dim=1), _sample(edges[0], 25)).relu()

    def output(self, hidden: Tensor, edges: Edges) -> Tensor:
        return self.classify(self.second(hidden, _sample(edges[0], 5)))


def _sample(index: Tensor, count: int) -> Tensor:
    """At most ``count`` random edges into each node."""
    index = index[:, torch.argsort(index[1] + torch.rand(index.shape[1], dtype=torch.float64))]
    first = torch.searchsorted(index[1], index[1])
    return index[:, torch.arange(index.shape[1]) - first < count]


def run_network(
    kind: type[Network], X: sparse.csr_array, A: sparse.csr_array, F: Any, shown: np.ndarray
) -> np.ndarray:
    """Train on the rows where ``shown`` is not -1, and return a class for every row."""
    labels = torch.from_numpy(shown)
    model = kind(X.shape[1], int(labels.max()) + 1)
    edges = model.edges(edge_index(A), A.shape[0])
    outer, near = _into(edges, labels >= 0)
    inner, reached = _into(edges, near)
    numbers = reached.cumsum(0) - 1
    inner, outer = (numbers[inner[0]], inner[1]), (numbers[outer[0]], outer[1])
    rows = dsgc.convolve(X[reached.numpy()], attribute_filter=F)
    if np.prod(rows.shape) < DENSE_ADVANTAGE * rows.work:
        rows = torch.from_numpy(rows.toarray())

    def loss() -> Tensor:
        logits = model(rows @ model.weight, inner, outer)
        return functional.cross_entropy(logits, labels[reached], ignore_index=-1)

    train(model, loss, rate=model.rate, epochs=model.epochs, decay=model.decay)
    with torch.no_grad():
        projected = dsgc.convolve(X, attribute_filter=F) @ model.weight
        return model(projected, edges, edges).argmax(1).numpy()


def _into(edges: Edges, targets: Tensor) -> tuple[Edges, Tensor]:
    """The edges that end in the mask ``targets``, and that mask with their sources added."""
    index, weights = edges
    kept = targets[index[1]]
    reached = targets.index_fill(0, index[0, kept], True)
    return (index[:, kept], None if weights is None else weights[kept]), reached


def run_dense(
    Z: Any, shown: np.ndarray, model: nn.Sequential, *, rate: float, epochs: int, decay: float
) -> np.ndarray:
    """The same for a ``model`` without links, which starts with a linear layer, on rows of Z."""
    given = np.flatnonzero(shown >= 0)
    rows, labels = torch.from_numpy(np.ascontiguousarray(Z[given])), torch.from_numpy(shown[given])
    for layer in model:
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)

    def loss() -> Tensor:
        return functional.cross_entropy(model(rows), labels)

    train(model, loss, rate=rate, epochs=epochs, decay=decay)
    with torch.no_grad():
        return model[1:](Z @ model[0].weight.T + model[0].bias).argmax(1).numpy()
