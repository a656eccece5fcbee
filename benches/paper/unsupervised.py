"""Networks that need no labels: PyG's DGI and autoencoders, around encoders on ``spmm``."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.nn import ARGA, ARGVA, GAE, VGAE, DeepGraphInfomax

import dsgc_fast as dsgc

from .networks import edge_index, glorot, train

DGI_EPOCHS = 300


class _Infomax(nn.Module):
    """One GCN layer of 128 units. Shuffling the rows of X is the same as shuffling those of X W."""

    def __init__(self, G: Any) -> None:
        super().__init__()
        self.G, self.bias, self.activation = G, nn.Parameter(torch.zeros(128)), nn.PReLU()

    def forward(self, projected: Tensor) -> Tensor:
        return self.activation(self.G @ projected + self.bias)


def deep_graph_infomax(X: sparse.csr_array, A: sparse.csr_array) -> np.ndarray:
    torch.manual_seed(0)
    model = DeepGraphInfomax(
        128,
        _Infomax(dsgc.filters.symmetric(A, order=1)),
        summary=lambda z, *_: z.mean(0).sigmoid(),
        corruption=lambda rows: rows.index_select(0, torch.randperm(len(rows))),
    )
    model.projection = glorot(X.shape[1], 128)
    features = dsgc.convolve(X)

    def loss() -> Tensor:
        return model.loss(*model(features @ model.projection))

    train(model, loss, rate=0.001, epochs=DGI_EPOCHS, decay=0.0)
    with torch.no_grad():
        return model.encoder(features @ model.projection).numpy()


class _Encoder(nn.Module):
    """Two GCN layers, of 32 and 16 units. A variational one also gives the log-deviations."""

    def __init__(self, X: sparse.csr_array, A: sparse.csr_array, variational: bool) -> None:
        super().__init__()
        self.G = dsgc.filters.symmetric(A, order=1)
        self.features = dsgc.convolve(X, node_filter=self.G)
        self.first = glorot(X.shape[1], 32)
        self.heads = nn.ParameterList(glorot(32, 16) for _ in range(1 + variational))

    def forward(self) -> Any:
        hidden = (self.features @ self.first).relu()
        outputs = [self.G @ (hidden @ head) for head in self.heads]
        return outputs if len(outputs) == 2 else outputs[0]


class _Decoder(nn.Module):
    """PyG's inner product, with ``index_select``, whose gradient is faster than indexing's."""

    def forward(self, z: Tensor, index: Tensor, sigmoid: bool) -> Tensor:
        return (z.index_select(0, index[0]) * z.index_select(0, index[1])).sum(1).sigmoid()


def autoencoder(
    X: sparse.csr_array, A: sparse.csr_array, *, variational: bool, adversarial: bool
) -> np.ndarray:
    """The embedding of GAE, VGAE, ARGE or ARVGE, with the settings of Appendix A.4."""
    encoder, n = _Encoder(X, A, variational), A.shape[0]
    if adversarial:
        layers = nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 1)
        model = (ARGVA if variational else ARGA)(encoder, nn.Sequential(*layers), _Decoder())
        critic = torch.optim.Adam(model.discriminator.parameters(), 0.001)
    else:
        model = (VGAE if variational else GAE)(encoder, _Decoder())
    optimiser = torch.optim.Adam(encoder.parameters(), 0.001 if adversarial else 0.01, fused=True)
    edges = edge_index(sparse.triu(A, format="csr"))  # The decoder is symmetric.
    for _ in range(200):
        z = model.encode()
        loss = model.recon_loss(z, edges, torch.randint(n, edges.shape))
        if variational:
            loss = loss + model.kl_loss() / n
        if adversarial:
            critic.zero_grad()
            model.discriminator_loss(z).backward()
            critic.step()
            loss = loss + model.reg_loss(z)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        return model.eval().encode().numpy()
