"""The GPU path on generated data: parity with the CPU, and its time beside the CPU's and PyG's.

    pytest benches/test_gpu.py

``DSGC_DEVICE`` names the device (default ``cuda``; ``cpu:0`` rehearses on CPU tensors),
``DSGC_DOCUMENTS`` the size of the collection (default 100,000), and ``DSGC_ENCODER`` the encoder,
such as a folder on a machine with no network (default ``auto``).
"""

import os
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import normalized_mutual_info_score

import dsgc_fast as dsgc
from dsgc_fast.devices import check_device, to_device, to_numpy
from dsgc_fast.encoders.cache import VARIABLE
from dsgc_fast.encoders.choice import Machine, choose
from dsgc_fast.filters.tensors import as_tensor
from dsgc_fast.progress import Progress

from .synthetic import Planted

DEVICE = os.environ.get("DSGC_DEVICE", "cuda")
DOCUMENTS = int(os.environ.get("DSGC_DOCUMENTS", 100_000))
ENCODER = os.environ.get("DSGC_ENCODER", "auto")
CLASSES = 20
ON_CUDA = DEVICE.startswith("cuda")

pytestmark = pytest.mark.skipif(
    "DSGC_DEVICE" not in os.environ and not torch.cuda.is_available(),
    reason="torch finds no CUDA device, so nothing about the GPU was checked",
)


@pytest.fixture(scope="module")
def data():
    """X, F and the graph. Counting words is the same work on any device, so it is not timed."""
    check_device(DEVICE)
    planted = Planted(DOCUMENTS, vocabulary=min(20_000, DOCUMENTS), classes=CLASSES)
    texts, labels, A = planted.graph()
    features = dsgc.TextFeatures.paper()
    X = features.fit_transform(texts)
    F = dsgc.ppmi_graph(texts, vocabulary=features.vocabulary_, top_k=256).filter()
    y = np.full(DOCUMENTS, -1)
    for label in range(CLASSES):
        y[np.flatnonzero(labels == label)[:20]] = label
    return SimpleNamespace(X=X, F=F, A=A, labels=labels, y=y)


def classify(data, device, **options):
    model = dsgc.DSGCClassifier(attribute_filter=data.F, device=device, **options)
    return accuracy(data, model.fit(data.X, data.y, adjacency=data.A).transduction_)


def cluster(data, device):
    model = dsgc.DSGCClustering(CLASSES, attribute_filter=data.F, device=device)
    return normalized_mutual_info_score(data.labels, model.fit_predict(data.X, adjacency=data.A))


def gcn(data, device, *, with_f=False):
    """PyG's two-layer GCN, with a sparse X, a sparse graph and a cached normalisation."""
    layers = pytest.importorskip("torch_geometric.nn")
    torch.manual_seed(0)
    first = layers.GCNConv(data.X.shape[1], 64, cached=True).to(device)
    second = layers.GCNConv(64, CLASSES, cached=True).to(device)
    X, graph = as_tensor(data.X, device), as_tensor(data.A, device)
    parts = graph.crow_indices().long(), graph.col_indices().long(), graph.values()
    graph = torch.sparse_csr_tensor(*parts, graph.shape, check_invariants=True)
    if with_f:
        dsgc.nn.with_attribute_filter(first, data.F.to(device))
    rows = np.flatnonzero(data.y >= 0)
    rows, targets = to_device(rows, device), to_device(data.y[rows], device)

    def logits(training):
        return second(torch.dropout(first(X, graph).relu(), 0.5, training), graph)

    optimiser = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=0.01)
    for _ in range(200):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits(True)[rows], targets).backward()
        optimiser.step()
    return accuracy(data, to_numpy(logits(False).argmax(1)))


def accuracy(data, predicted):
    return float(np.mean((predicted == data.labels)[data.y < 0]))


JOBS = {
    "classify, defaults": classify,
    "classify, paper": partial(classify, node_filter=2, head="mlp"),
    "cluster": cluster,
}


@pytest.mark.parametrize(
    "build",
    [
        dsgc.filters.random_walk,
        dsgc.filters.symmetric,
        dsgc.filters.lazy_walk,
        dsgc.filters.autoregressive,
        dsgc.filters.doubly_stochastic,
        partial(dsgc.filters.chebyshev, response=lambda x: np.exp(-x), order=8),
    ],
)
def test_products_agree(data, build):
    Z = dsgc.convolve(data.X, node_filter=build(data.A), attribute_filter=data.F)
    for operator in (Z, Z.T):
        signal = np.random.default_rng(0).normal(size=(operator.shape[1], 16)).astype(np.float32)
        moved, expected = to_device(signal, DEVICE), operator @ signal
        result = operator.to(DEVICE) @ moved
        assert result.device == moved.device
        np.testing.assert_allclose(to_numpy(result), expected, atol=1e-4 * abs(expected).max())
    np.testing.assert_allclose(Z.to(DEVICE)[[3, 1]], Z[[3, 1]], atol=1e-5)


@pytest.mark.parametrize("form", ["tensor", "lazy"])
def test_the_layers_gradient_agrees(data, form):
    gradients = []
    for device in ("cpu", DEVICE):
        torch.manual_seed(0)
        layer = dsgc.nn.AttributeLinear(data.F, 16).to(device)
        X = as_tensor(data.X, device) if form == "tensor" else dsgc.convolve(data.X)
        layer(X).square().sum().backward()
        gradients.append(layer.weight.grad.cpu())
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-4 * float(gradients[0].abs().max()))


@pytest.mark.parametrize("job", JOBS)
def test_scores_agree_within_half_a_point(data, job):
    on_cpu = JOBS[job](data, "cpu")
    assert on_cpu > 5 / CLASSES
    assert JOBS[job](data, DEVICE) == pytest.approx(on_cpu, abs=0.005)


@pytest.mark.skipif(not ON_CUDA, reason="only CUDA's allocator can be capped")
def test_a_full_card_gives_a_clear_error(data):
    Z = dsgc.convolve(data.X).to(DEVICE)
    index = torch.device(DEVICE).index or 0
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6, index)
    try:
        with pytest.raises(MemoryError, match="GPU ran out of memory"):
            Z @ np.ones((Z.shape[1], 2048), np.float32)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, index)


@pytest.mark.benchmark(group="Z @ W, 64 columns")
@pytest.mark.parametrize("device", [None, DEVICE], ids=["cpu", DEVICE])
def test_product_time(benchmark, data, device):
    G = dsgc.filters.random_walk(data.A)
    Z = dsgc.convolve(data.X, node_filter=G, attribute_filter=data.F).to(device)
    W = to_device(np.ones((Z.shape[1], 64), np.float32), device)
    # Reading a number back waits for the card.
    benchmark.pedantic(lambda: float((Z @ W)[0, 0]), rounds=10, warmup_rounds=1)


TIMED = [(job, device) for job in JOBS for device in ("cpu", DEVICE, "auto")]
PEERS = {"classify, PyG GCN": gcn, "classify, PyG GCN with F": partial(gcn, with_f=True)}


@pytest.mark.parametrize(("job", "device"), TIMED + [(job, DEVICE) for job in PEERS])
def test_job_time(benchmark, data, job, device):
    benchmark.group = job.split(",")[0]
    run = partial((JOBS | PEERS)[job], data, device)
    # Only a card has a first call to leave out: it loads its kernels.
    score = benchmark.pedantic(run, rounds=1, warmup_rounds=int(ON_CUDA and device != "cpu"))
    benchmark.extra_info["score"] = score
    assert score > 2 / CLASSES


def test_the_encoder_gives_the_cpus_vectors(monkeypatch):
    monkeypatch.setenv(VARIABLE, "off")
    texts = ["where is my parcel?", "the reset link has expired, and I cannot sign in"]
    cpu, card = (
        choose(ENCODER, texts, Machine(device, 2, True), for_labels=True).vectors(
            texts, Progress(False)
        )
        for device in (None, DEVICE)
    )
    assert (cpu * card).sum(axis=1).min() > 0.99
