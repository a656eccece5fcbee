"""The GPU path on generated data: parity with the CPU, and its time beside the CPU's and PyG's.

    pytest benches/test_gpu.py

``DSGC_DEVICE`` names the device (default ``cuda``; ``cpu:0`` rehearses on CPU tensors),
``DSGC_DOCUMENTS`` the size of the collection (default 100,000), and ``DSGC_ENCODER`` the encoder,
such as a folder on a machine with no network (default ``auto``).
"""

import gc
import os
import subprocess
import sys
import warnings
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.metrics import normalized_mutual_info_score
from sklearn.neighbors import NearestCentroid

import dsgc_fast as dsgc
from dsgc_fast import devices
from dsgc_fast._native import pool
from dsgc_fast.cli import main
from dsgc_fast.devices import check_device, to_device, to_numpy
from dsgc_fast.encoders.cache import VARIABLE
from dsgc_fast.encoders.choice import Machine, choose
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
needs_cuda = pytest.mark.skipif(not ON_CUDA, reason="it reads or caps CUDA's allocator")


@pytest.fixture(autouse=True)
def _no_cached_vectors(monkeypatch):
    monkeypatch.setenv(VARIABLE, "off")


def prepare(planted):
    """The texts, X, F and the graph; with 20 labels a class in ``y``, and a tenth in ``many``."""
    check_device(DEVICE)
    texts, labels, A = planted.graph()
    features = dsgc.TextFeatures.paper()
    X = features.fit_transform(texts)
    F = dsgc.ppmi_graph(texts, vocabulary=features.vocabulary_, top_k=256).filter()
    y = np.full(len(labels), -1)
    for label in range(CLASSES):
        y[np.flatnonzero(labels == label)[:20]] = label
    many = np.where(np.arange(len(labels)) % 10 == 0, labels, -1)
    return SimpleNamespace(texts=texts, X=X, F=F, A=A, labels=labels, y=y, many=many, cpu_scores={})


@pytest.fixture(scope="module")
def data():
    return prepare(Planted(DOCUMENTS, vocabulary=min(20_000, DOCUMENTS), classes=CLASSES))


@pytest.fixture(scope="module")
def hard():
    """A small collection with few links, on which every classifier makes mistakes."""
    return prepare(Planted(10_000, 60, 5_000, 2, CLASSES, same_class_edges=0.6))


def classify(data, device, **options):
    model = dsgc.DSGCClassifier(attribute_filter=data.F, device=device, **options)
    return accuracy(data, model.fit(data.X, data.y, adjacency=data.A).transduction_)


def classify_texts(data, device):
    model = dsgc.DSGCClassifier(device=device)
    return accuracy(data, model.fit(data.texts, data.y, adjacency=data.A).transduction_)


def fit_network(data, device):
    model = dsgc.DSGCClassifier(attribute_filter=data.F, head="network", device=device)
    return model.fit(data.X, data.many, adjacency=data.A)


def cluster(data, device):
    model = dsgc.DSGCClustering(CLASSES, attribute_filter=data.F, device=device)
    return normalized_mutual_info_score(data.labels, model.fit_predict(data.X, adjacency=data.A))


def embed(data, device):
    model = dsgc.DSGCEmbedding(attribute_filter=data.F, device=device)
    vectors, given, some = model.fit_transform(data.X, adjacency=data.A), data.y >= 0, slice(10_000)
    centroids = NearestCentroid().fit(vectors[given], data.y[given])
    return centroids.score(vectors[some], data.labels[some])


def as_tensor(matrix, device):
    parts = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
    with warnings.catch_warnings(action="ignore"):  # torch says that the layout is in beta.
        return torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=True).to(device)


def pyg(data, device, *, sage=False, with_f=False):
    """PyG's two-layer GCN or GraphSAGE, with a sparse X and a sparse graph, on a tenth labelled."""
    layers = pytest.importorskip("torch_geometric.nn")
    torch.manual_seed(0)
    if sage:  # Its layers take no sparse X, so a linear one comes first.
        reader = torch.nn.Linear(data.X.shape[1], 64, bias=False)
        first, second = layers.SAGEConv(64, 64), layers.SAGEConv(64, CLASSES)
    else:
        reader = torch.nn.Identity()
        first = layers.GCNConv(data.X.shape[1], 64, cached=True)
        second = layers.GCNConv(64, CLASSES, cached=True)
    network = torch.nn.ModuleList([reader, first, second]).to(device)
    X, graph = as_tensor(data.X, device), as_tensor(data.A, device)
    if with_f:
        dsgc.nn.with_attribute_filter(first, data.F.to(device))
    rows = np.flatnonzero(data.many >= 0)
    rows, targets = to_device(rows, device), to_device(data.many[rows], device)

    def logits(training):
        return second(torch.dropout(first(reader(X), graph).relu(), 0.5, training), graph)

    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(200):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits(True)[rows], targets).backward()
        optimiser.step()
    return accuracy(data, to_numpy(logits(False).argmax(1)))


def accuracy(data, predicted):
    return float(np.mean((predicted == data.labels)[(data.y < 0) & (data.many < 0)]))


CLASSIFIERS = {
    "classify, defaults": classify,
    "classify, texts": classify_texts,
    "classify, paper": partial(classify, node_filter=2, head="mlp"),
    "classify, network": lambda data, device: accuracy(
        data, fit_network(data, device).transduction_
    ),
}
JOBS = CLASSIFIERS | {"cluster": cluster, "embed": embed}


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


@pytest.mark.parametrize("job", CLASSIFIERS)
def test_classifiers_agree_where_they_make_mistakes(hard, job):
    on_cpu = JOBS[job](hard, "cpu")
    assert 5 / CLASSES < on_cpu < 0.99
    assert JOBS[job](hard, DEVICE) == pytest.approx(on_cpu, abs=0.005)


def test_a_fit_on_the_card_repeats_exactly(hard):
    first, second = (fit_network(hard, DEVICE).label_distributions_ for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_the_networks_module_gives_its_probabilities_on_the_card(hard):
    model, rows = fit_network(hard, DEVICE), hard.many < 0
    logits = model.to_torch().to(DEVICE)(to_device(model.torch_features()[rows], DEVICE))
    found = to_numpy(logits.softmax(dim=1))
    np.testing.assert_allclose(found, model.label_distributions_[rows], atol=1e-3)


@contextmanager
def room_for(n_bytes):
    """Cap torch's allocator at this much more than it holds."""
    index = torch.device(DEVICE).index or 0
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(index).total_memory
    limit = torch.cuda.memory_reserved(index) + n_bytes
    torch.cuda.set_per_process_memory_fraction(limit / total, index)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, index)


@needs_cuda
def test_a_card_that_fills_gives_an_error_unless_auto_chose_it(data, monkeypatch):
    monkeypatch.setattr(devices, "WARM_START_SECONDS", 0)
    with room_for(data.X.data.nbytes):
        with pytest.raises(MemoryError, match="GPU ran out of memory"):
            classify(data, DEVICE)
        with pytest.warns(UserWarning, match="ran out of memory, so the CPU does the work"):
            assert classify(data, "auto") > 5 / CLASSES


@pytest.mark.benchmark(group="Z @ W, 64 columns")
@pytest.mark.parametrize("device", [None, DEVICE], ids=["cpu", DEVICE])
def test_product_time(benchmark, data, device):
    G = dsgc.filters.random_walk(data.A)
    Z = dsgc.convolve(data.X, node_filter=G, attribute_filter=data.F).to(device)
    W = to_device(np.ones((Z.shape[1], 64), np.float32), device)
    # Reading a number back waits for the card.
    benchmark.pedantic(lambda: float((Z @ W)[0, 0]), rounds=10, warmup_rounds=1)


@pytest.mark.parametrize("device", ["cpu", DEVICE, "auto"])
@pytest.mark.parametrize("job", JOBS)
def test_job_time_and_score(benchmark, data, hard, job, device):
    """Accuracy, or NMI, must be within half a point of the CPU's."""
    benchmark.group = job
    if device == DEVICE:
        JOBS[job](hard, device)  # A card's first call loads its kernels.
    score = benchmark.extra_info["score"] = benchmark.pedantic(JOBS[job], (data, device))
    if job not in data.cpu_scores:
        data.cpu_scores[job] = score if device == "cpu" else JOBS[job](data, "cpu")
    assert data.cpu_scores[job] > 5 / CLASSES
    assert score == pytest.approx(data.cpu_scores[job], abs=0.005)


PEERS = {"GCN": pyg, "GCN with F": partial(pyg, with_f=True), "GraphSAGE": partial(pyg, sage=True)}


@pytest.mark.benchmark(group="PyG, 200 epochs")
@pytest.mark.parametrize("peer", PEERS)
def test_peer_time(benchmark, data, hard, peer):
    PEERS[peer](hard, DEVICE)
    score = benchmark.extra_info["score"] = benchmark.pedantic(PEERS[peer], (data, DEVICE))
    assert score > 2 / CLASSES


def sentences(count):
    """Of 40 common English words each, so that an encoder sees whole words."""
    words = np.random.default_rng(0).choice(sorted(ENGLISH_STOP_WORDS), (count, 40))
    return list(map(" ".join, words.tolist()))


def encode(texts, device):
    machine = Machine(device, pool.resolve_threads(None), True)
    return choose(ENCODER, texts, machine, for_labels=True).vectors(texts, Progress(False))


@pytest.mark.benchmark(group="encode, a text for every ten documents")
@pytest.mark.parametrize("device", [None, DEVICE], ids=["cpu", DEVICE])
def test_encoder_time_and_vectors(benchmark, device):
    texts = ["the reset link has expired, and I cannot sign in", *sentences(DOCUMENTS // 10)]
    expected = encode(texts[:200], None)
    encode(texts[:200], device)
    vectors = benchmark.pedantic(encode, (texts, device))
    benchmark.extra_info["least cosine"] = least = float((vectors[:200] * expected).sum(1).min())
    assert least > 0.99


def test_a_model_fitted_on_the_card_predicts_without_one(tmp_path):
    texts, y = sentences(400), np.r_[np.arange(40) % 2, np.full(360, -1)]
    texts = [f"{('football', 'banking')[row % 2]} {text[:30]}" for row, text in enumerate(texts)]
    model = dsgc.DSGCClassifier(encoder=ENCODER, device=DEVICE).fit(texts, y)
    model.save(tmp_path / "model.dsgc")
    new = ["a goal in the last minute", "the interest on my loan"]
    script = (
        "import sys, numpy, dsgc_fast;"
        f"numpy.save('found', dsgc_fast.load('model.dsgc').predict_proba({new}));"
        "sys.exit('torch' in sys.modules)"
    )
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=hidden, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "found.npy"), model.predict_proba(new), atol=0.02)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    Planted(3_000, vocabulary=3_000, classes=CLASSES).write(folder)
    return [str(folder / "nodes.csv"), "--edges", str(folder / "edges.csv")]


@needs_cuda
@pytest.mark.parametrize(
    "command", ["classify", "cluster", "embed -o out.npy", "evaluate --splits 2", "suggest"]
)
def test_a_command_uses_the_card(files, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gc.collect()
    torch.cuda.reset_peak_memory_stats(DEVICE)
    before = torch.cuda.memory_allocated(DEVICE)
    result = CliRunner().invoke(main, [*command.split(), *files, "--device", DEVICE])
    assert result.exit_code == 0, result.output
    assert torch.cuda.max_memory_allocated(DEVICE) > before + 1_000_000


@pytest.mark.benchmark(group="a new process, classify on 3,000 documents")
@pytest.mark.parametrize("device", ["cpu", DEVICE])
def test_start_time(benchmark, files, device, tmp_path):
    """The difference is the card's cold start."""
    line = ["-m", "dsgc_fast", "classify", *files, "--device", device, "-o", tmp_path / "out.csv"]
    benchmark.pedantic(subprocess.run, ([sys.executable, *line],), {"check": True})
