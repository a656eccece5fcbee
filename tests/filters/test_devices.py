"""The choice of a device, with the card played by mocks."""

import os
import pickle
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from scipy import sparse

import dsgc_fast as dsgc
from dsgc_fast import devices, filters
from dsgc_fast.encoders import transformer
from dsgc_fast.features import embeddings
from dsgc_fast.features.run import Run
from dsgc_fast.filters import tensors
from dsgc_fast.filters.walks import word_filter
from dsgc_fast.paper import mlp
from tests.card import CARD, Card
from tests.reference import filters as reference

LONG_JOB = 1e15


@pytest.fixture
def card(monkeypatch):
    """A card that torch lists. Its tensors are really in main memory."""
    ones = torch.ones
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    driver = SimpleNamespace(cuInit=lambda _: 0)
    monkeypatch.setattr(devices, "ctypes", SimpleNamespace(CDLL=lambda _: driver))
    monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(*shape))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (2**33, 2**34))
    return driver


def test_auto_takes_a_card_only_for_a_job_that_repays_its_start(card, monkeypatch):
    def choice(seconds, **options):
        work = seconds * devices.WORK_PER_SECOND
        return devices.resolve_device("auto", work=work, n_threads=1, **options)

    assert devices.resolve_device("cpu", work=LONG_JOB) is None
    assert devices.resolve_device(torch.device("cuda"), work=0) == "cuda"
    assert (choice(0.5), choice(2), choice(2, loading=3)) == (None, "cuda", None)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    assert (choice(0.1), choice(0.5)) == (None, "cuda")
    monkeypatch.setattr(devices, "sys", SimpleNamespace(platform="linux", modules={}))
    assert (choice(2), choice(10)) == (None, "cuda")


def test_auto_starts_no_card_for_an_encoder_that_could_not_use_it(card, monkeypatch):
    run = Run(wanted_device="auto")
    monkeypatch.delitem(sys.modules, "sentence_transformers", raising=False)
    for installed, expected in (True, "cuda"), (False, None):
        monkeypatch.setattr(transformer, "is_installed", Mock(return_value=installed))
        assert embeddings._machine(LONG_JOB, run).device == expected


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore"),
        RuntimeError("CUDA error: all CUDA-capable devices are busy or unavailable"),
        AssertionError("Torch not compiled with CUDA enabled"),
        torch.cuda.DeferredCudaCallError("CUDA call failed lazily at initialization"),
    ],
)
def test_a_listed_card_that_cannot_work_is_passed_over_or_refused(card, error, monkeypatch):
    monkeypatch.setattr(torch, "ones", Mock(side_effect=error))
    with pytest.warns(UserWarning, match=r"cannot run on 'cuda' \(.*CUDA.*\), so the CPU"):
        assert devices.resolve_device("auto", work=LONG_JOB) is None
    with pytest.raises(ValueError, match=r"cannot run on 'cuda'.*use device 'cpu'"):
        devices.resolve_device("cuda", work=0)


@pytest.mark.parametrize(
    "error",
    [
        torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB"),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"),
    ],
)
def test_a_full_card_is_passed_over_or_refused(card, error, monkeypatch):
    monkeypatch.setattr(torch, "ones", Mock(side_effect=error))
    with pytest.warns(UserWarning, match="GPU is full, so the CPU"):
        assert devices.resolve_device("auto", work=LONG_JOB) is None
    with pytest.raises(MemoryError, match="GPU ran out of memory"):
        devices.resolve_device("cuda", work=0)


def test_auto_leaves_a_nearly_full_card_unless_torch_holds_its_memory(card, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (2**20, 2**34))
    with pytest.warns(UserWarning, match="GPU is full"):
        assert devices.resolve_device("auto", work=LONG_JOB) is None
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: 2**33)
    assert devices.resolve_device("auto", work=LONG_JOB) == "cuda"


@pytest.mark.parametrize("error", ["OSError", "ImportError"])
def test_auto_passes_over_a_torch_that_does_not_import(card, error, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(f"raise {error}('libcudnn.so.9: no such file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch")
    with pytest.warns(UserWarning, match="libcudnn.*so the CPU"):
        assert devices.resolve_device("auto", work=LONG_JOB) is None


@pytest.mark.skipif(os.path.exists("/dev/kfd"), reason="this machine has an AMD card")
def test_a_driver_that_finds_no_card_leaves_the_job_on_the_kernels(card):
    card.cuInit = lambda _: 100  # CUDA_ERROR_NO_DEVICE
    assert devices.resolve_device("auto", work=LONG_JOB) is None


def test_apples_gpu_gets_only_the_jobs_that_need_no_float64(card, monkeypatch):
    monkeypatch.setattr(devices, "sys", SimpleNamespace(platform="darwin", modules={}))
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_driver_has_card", lambda: False)
    for device in "auto", "mps":
        assert devices.resolve_device(device, work=LONG_JOB) == "mps"
        assert devices.resolve_device(device, work=LONG_JOB, needs_float64=True) is None


def test_hidden_cards_are_not_looked_for(card, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices.resolve_device("auto", work=LONG_JOB) is None


@pytest.mark.parametrize(
    ("device", "message"),
    [("gpu", "must be 'auto'"), (0, "must be 'auto'"), ("meta", "must be"), ("cuda:1", "finds 1")],
)
def test_a_wrong_device_is_named(card, device, message):
    with pytest.raises((ValueError, TypeError), match=message):
        devices.resolve_device(device, work=0)


@pytest.mark.parametrize("work", [1e6, LONG_JOB])
def test_torch_is_loaded_only_for_a_long_job_on_a_card(work, monkeypatch):
    if work == LONG_JOB and (torch.cuda.is_available() or torch.backends.mps.is_available()):
        pytest.skip("this machine has a card")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    code = (
        "import sys, dsgc_fast as d; from dsgc_fast import devices;"
        "Z = d.convolve([[1.]], node_filter=d.filters.autoregressive([[0.]]));"
        f"Z.to(devices.resolve_device('auto', work={work})).toarray(); d.diagnostics;"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def Z():
    G = filters.random_walk(reference.random_graph(9, 0, directed=True))
    F = filters.autoregressive(reference.random_graph(9, 1))
    return dsgc.convolve(reference.random_graph(9, 2), node_filter=G, attribute_filter=F)


def test_matrices_move_to_the_device_once_and_products_stay_there(Z):
    words = word_filter(reference.random_graph(9, 3), lazy=True)
    Z, W = dsgc.convolve(Z, attribute_filter=words), np.ones((9, 2))
    expected, pickled = Z.T @ (Z @ W), len(pickle.dumps(Z))
    with Card() as card:
        moved = devices.to_device(W, CARD)
        Z.to(CARD).T @ (Z.to(CARD) @ moved)
        assert card.uploads
        card.uploads.clear()
        result = Z.to(CARD).T @ (Z.to(CARD) @ moved)
        assert not card.uploads + card.downloads
        np.testing.assert_allclose(devices.to_numpy(result), expected)
    assert len(pickle.dumps(Z)) == pickled


@pytest.mark.parametrize("piece", [1, 3, 4, 1_000])
@pytest.mark.parametrize("lengths", [[0, 4, 0, 0, 9, 3, 0], [8, 8], [0, 0], []])
@pytest.mark.parametrize("width", [0, 1, 5])
def test_rows_of_any_length_are_summed_in_pieces(piece, lengths, width, monkeypatch):
    monkeypatch.setattr(tensors, "PIECE_ENTRIES", piece)
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(len(lengths), 9)) * (np.arange(9) < np.array(lengths)[:, None])
    signal = torch.tensor(rng.normal(size=(width, 9))).T
    product = tensors.SparseRows(sparse.csr_array(dense), signal) @ signal
    np.testing.assert_allclose(product, dense @ signal.numpy())


def test_running_out_of_memory_says_what_to_do(Z, monkeypatch):
    error = torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(tensors, "to_device", Mock(side_effect=error))
    with pytest.raises(MemoryError, match=r"GPU ran out of memory.*'cpu'"):
        Z.to("cpu:0") @ np.ones(9)
    layer = dsgc.nn.AttributeLinear(dsgc.Filter(np.eye(9)).to("cpu:0"), 2)
    with pytest.raises(torch.cuda.OutOfMemoryError) as caught:
        layer(Z)
    assert str(caught.value).count("GPU ran out") == 1
    assert str(error) in str(caught.value)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), MemoryError)


def test_other_errors_pass_through():
    with pytest.raises(RuntimeError, match="shapes"), devices.memory_errors():
        raise RuntimeError("shapes differ")


class OnCard(torch.Tensor):
    """As a CUDA tensor does, it refuses NumPy until it has been copied to the host."""

    def numpy(self, **_):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def __array__(self, *_, **__):
        return self.numpy()

    def cpu(self):
        return self.as_subclass(torch.Tensor)


FORMS = {
    "on a card": lambda X: X.as_subclass(OnCard),
    "bfloat16": lambda X: X.bfloat16(),
    "with a gradient": lambda X: X.requires_grad_(),
    "sparse": lambda X: X.to_sparse(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_tensor_gives_what_its_array_gives(form):
    rng, y = np.random.default_rng(0), np.r_[0, 1, 0, 1, np.full(26, -1)]
    X = (rng.integers(3, size=(30, 6)) + 4 * np.eye(6)[np.arange(30) % 2]).astype(np.float32)
    tensor, labels = FORMS[form](torch.tensor(X)), torch.tensor(y).as_subclass(OnCard)
    X = sparse.csr_array(X) if form == "sparse" else X
    edges = np.array([[0, 1], [4, 5]])
    expected = dsgc.DSGCClassifier().fit(X, y, edges)
    model = dsgc.DSGCClassifier().fit(tensor, labels, torch.tensor(edges).as_subclass(OnCard))
    np.testing.assert_array_equal(model.predict_proba(tensor), expected.predict_proba(X))
    np.testing.assert_array_equal(*(dsgc.DSGCClustering(2).fit_predict(M) for M in (tensor, X)))
    if form != "sparse":
        np.testing.assert_array_equal(dsgc.knn_search(tensor, 3)[0], dsgc.knn_search(X, 3)[0])
    if form == "with a gradient":
        with pytest.raises(ValueError, match="requires a gradient"):
            dsgc.convolve(tensor)
    else:
        np.testing.assert_array_equal(dsgc.convolve(tensor).toarray(), dsgc.convolve(X).toarray())


def test_other_arguments_and_lists_of_rows_may_be_on_a_card():
    def on_card(array):
        return torch.tensor(array).as_subclass(OnCard)

    truth, rows = np.arange(30) % 2, np.arange(4, 30)
    X = (np.random.default_rng(0).random((30, 6)) + 4 * np.eye(6)[truth]).astype(np.float32)
    y, edges = np.r_[truth[:4], np.full(26, -1)], np.array([[0, 1], [4, 5]])
    model = dsgc.DSGCClassifier().fit(*(list(on_card(each)) for each in (X, y, edges)))
    expected = dsgc.DSGCClassifier().fit(X, y, edges)
    np.testing.assert_array_equal(model.label_distributions_, expected.label_distributions_)
    assert model.score(X[:2], [0, 0], sample_weight=on_card([3, 1])) == 0.75
    assert model.audit(on_card(rows), on_card(truth[rows])).accuracy == 1
    found = dsgc.knn_search(X, 3, include_self=False)
    assert dsgc.knn_recall(X, tuple(map(on_card, found)), k=3) == 1
    graphs = [dsgc.KNNTransformer().fit_transform(each).toarray() for each in (on_card(X), X)]
    np.testing.assert_array_equal(*graphs)


@pytest.mark.parametrize(("device", "fused"), [("mps", False), ("cuda", True), (None, True)])
def test_adam_is_fused_only_where_the_oldest_torch_can(device, fused, monkeypatch):
    asked, Adam, tensor = [], torch.optim.Adam, torch.tensor
    monkeypatch.setattr(torch.optim, "Adam", lambda *a, **k: asked.append(k) or Adam(*a, **k))
    monkeypatch.setattr(torch, "tensor", lambda part, device, **k: tensor(part, **k))
    monkeypatch.setattr(mlp, "to_device", lambda array, _: devices.to_device(array, "cpu"))
    monkeypatch.setattr(mlp, "EPOCHS", 1)
    Z, rows = dsgc.convolve(np.eye(2, dtype=np.float32)), np.arange(2)
    monkeypatch.setattr(mlp, "_first_layer", lambda *_: (slice(None), lambda weights: weights))
    Z.device = device
    mlp.train_mlp(Z, rows, rows, np.ones(2), rng=np.random.default_rng(0), progress=print)
    assert asked[0]["fused"] is fused
