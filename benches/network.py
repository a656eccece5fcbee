"""``head="network"`` against the default head and PyG's networks.

    python -m benches.network numbers [NAME...]   # ROC AUC and CPU time, on the sets' own splits
    python -m benches.network texts [NAME...]     # accuracy with a random half labelled
    python -m benches.network labels [NAME...]    # the network's gain by the number of labels

Pin it to one core. Imports are not timed. ``--peer-splits 0`` leaves PyG out.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import to_torch_csr_tensor

import dsgc_fast as dsgc
from dsgc_fast.convolution import Convolution

from .data import DATA, GRAPHS, load_graph
from .paper.networks import GCN, edge_index
from .pipelines import tfidf

HEADS = "auto", "network"
NUMBERS = "minesweeper", "tolokers"
# A peer is checked every so many epochs, and stops after this many without a better score.
CHECK_EVERY, PATIENCE, MAX_EPOCHS = 5, 100, 1000
# The GCN's weight decays, of which the held-out labels pick one.
DECAYS = 5e-6, 5e-5

Score = Callable[[np.ndarray], float]


class Best(NamedTuple):
    score: float
    outputs: np.ndarray
    epoch: int
    seconds: float
    """Of CPU time until that epoch, without the later ones that showed it to be the best."""


class GraphSAGE(nn.Module):
    """Residual blocks with layer normalisation, as in Platonov et al. (2023), but narrower."""

    def __init__(self, n_features: int, width: int = 64, n_layers: int = 5) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(n_features, width), nn.GELU())
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(n_layers))
        self.convolutions = nn.ModuleList(SAGEConv(width, width) for _ in range(n_layers))
        self.outputs = nn.ModuleList(
            nn.Sequential(nn.GELU(), nn.Dropout(0.2), nn.Linear(width, width))
            for _ in range(n_layers)
        )
        self.last = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2))

    def forward(self, X: Tensor, graph: Tensor) -> Tensor:
        hidden = self.first(X)
        for norm, convolve, output in zip(self.norms, self.convolutions, self.outputs, strict=True):
            hidden = hidden + output(convolve(norm(hidden), graph))
        return self.last(hidden)


def train_to_best(
    model: nn.Module, logits: Callable[[], Tensor], shown: np.ndarray, score: Score, decay: float
) -> Best:
    """Full-batch Adam on the labels of ``shown`` that are not -1."""
    optimiser = torch.optim.Adam(model.parameters(), 0.01, weight_decay=decay, fused=True)
    targets, start = torch.from_numpy(shown), time.process_time()
    best = Best(-np.inf, shown, 0, 0.0)
    for epoch in range(1, MAX_EPOCHS + 1):
        model.train()
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits(), targets, ignore_index=-1).backward()
        optimiser.step()
        if epoch % CHECK_EVERY == 0:
            model.eval()
            with torch.no_grad():
                outputs = logits().softmax(dim=1).numpy()
            if (found := score(outputs)) > best.score:
                best = Best(found, outputs, epoch, time.process_time() - start)
        if epoch - best.epoch >= PATIENCE:
            break
    return best


class Numbers:
    """One of the graphs of Platonov et al., whose links join unlike nodes."""

    def __init__(self, name: str) -> None:
        self.arrays = dict(np.load(DATA / "heterophilous" / f"{name}.npz"))
        self.X, self.y, edges = (self.arrays[k] for k in ("node_features", "node_labels", "edges"))
        upper = sparse.csr_array((np.ones(len(edges), np.float32), edges.T), (len(self.y),) * 2)
        self.A = upper.maximum(upper.T)

    def shown(self, split: int) -> np.ndarray:
        return np.where(self.arrays["train_masks"][split], self.y, -1)

    def auc(self, probabilities: np.ndarray, split: int, part: str = "test") -> float:
        rows = self.arrays[f"{part}_masks"][split]
        return 100 * roc_auc_score(self.y[rows], probabilities[rows, 1])

    def graph_sage(self, split: int) -> Best:
        torch.manual_seed(split)
        X, model = torch.from_numpy(self.X), GraphSAGE(self.X.shape[1])
        graph = to_torch_csr_tensor(edge_index(self.A), size=len(X))
        return train_to_best(
            model,
            lambda: model(X, graph),
            self.shown(split),
            lambda p: self.auc(p, split, "val"),
            0,
        )


def fit(head: str, X: object, shown: np.ndarray, A: sparse.csr_array) -> tuple[np.ndarray, float]:
    """Every row's probabilities, and the CPU time."""
    start = time.process_time()
    model = dsgc.DSGCClassifier(head=head, device="cpu", progress=False).fit(X, shown, A)
    return model.label_distributions_, time.process_time() - start


def numbers(name: str, n_splits: int, peer_splits: int) -> None:
    """Ours see the training labels alone. GraphSAGE also sees the validation ones, to stop."""
    data = Numbers(name)
    fit("network", data.X[:99], data.y[:99], data.A[:99, :99])  # Loads what is imported lazily.
    for head in HEADS:
        fits = [fit(head, data.X, data.shown(split), data.A) for split in range(n_splits)]
        aucs = [data.auc(found, split) for split, (found, _) in enumerate(fits)]
        seconds = np.mean([seconds for _, seconds in fits])
        print(
            f"{name} {head}: {np.mean(aucs):.2f} ±{np.std(aucs):.2f} in {seconds:.2f} s; "
            f"split 0: {aucs[0]:.2f} in {fits[0][1]:.2f} s"
        )
    for split in range(peer_splits):
        best = data.graph_sage(split)
        auc, epochs = data.auc(best.outputs, split), f"{best.epoch} epochs"
        print(f"{name} GraphSAGE, split {split}: {auc:.2f} in {best.seconds:.1f} s ({epochs})")


def random_labels(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    return np.where(np.random.default_rng(seed).permutation(len(y)) < count, y, -1)


def accuracy(probabilities: np.ndarray, y: np.ndarray, rows: np.ndarray) -> float:
    return 100 * float(np.mean(probabilities[rows].argmax(axis=1) == y[rows]))


@cache
def words(name: str) -> Convolution:
    return dsgc.convolve(sparse.csr_array(tfidf(load_graph(name).texts, 20_000)[0]))


def gcn(name: str, shown: np.ndarray, decay: float) -> Best:
    """PyG's GCN on tf-idf, with a tenth of the labels held out to stop it."""
    (_, y, A), X = load_graph(name), words(name)
    held = (shown >= 0) & (np.random.default_rng(0).random(len(y)) < 0.1)
    torch.manual_seed(0)
    model = GCN(X.shape[1], int(y.max()) + 1)
    model.dropout, edges = 0.5, model.edges(edge_index(A), len(y))
    return train_to_best(
        model,
        lambda: model(X @ model.weight, edges, edges),
        np.where(held, -1, shown),
        lambda found: accuracy(found, y, held),
        decay,
    )


def texts(name: str, n_splits: int, peer_splits: int) -> None:
    documents, y, A = load_graph(name)
    splits = [random_labels(y, len(y) // 2, seed) for seed in range(n_splits)]
    for head in HEADS:
        fits = [fit(head, documents, shown, A) for shown in splits]
        found = [accuracy(p, y, shown < 0) for (p, _), shown in zip(fits, splits, strict=True)]
        seconds = np.median([seconds for _, seconds in fits])
        print(f"{name} {head}: {np.mean(found):.2f} in {seconds:.2f} s; {np.round(found, 1)}")
    for seed, shown in enumerate(splits[:peer_splits]):
        best = max((gcn(name, shown, decay) for decay in DECAYS), key=lambda each: each.score)
        print(f"{name} GCN, split {seed}: {accuracy(best.outputs, y, shown < 0):.2f}")


def labels(name: str, n_splits: int, _: int) -> None:
    """In points of accuracy, or for numbers of ROC AUC."""
    if name in NUMBERS:
        data = Numbers(name)
        X, y, A = data.X, data.y, data.A
    else:
        X, y, A = load_graph(name)

    def score(head: str, shown: np.ndarray) -> float:
        found = np.zeros((len(y), y.max() + 1))
        found[:, np.unique(shown[shown >= 0])] = fit(head, X, shown, A)[0]
        if name in NUMBERS:
            return 100 * roc_auc_score(y[shown < 0], found[shown < 0, 1])
        return accuracy(found, y, shown < 0)

    for count in (100, 500, 1000):
        if count <= len(y) // 2:
            splits = [random_labels(y, count, seed) for seed in range(n_splits)]
            gain = np.mean([score("network", shown) - score("auto", shown) for shown in splits])
            print(f"{name}, {count} labels: {gain:+.2f}")


PARTS = {
    "numbers": (numbers, NUMBERS, 10),
    "texts": (texts, GRAPHS, 5),
    "labels": (labels, NUMBERS + GRAPHS, 3),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peer-splits", type=int, default=1)
    asked = parser.parse_args()
    run, names, n_splits = PARTS[asked.part]
    for name in asked.names or names:
        run(name, n_splits, asked.peer_splits)
