"""The choice of a device, with the card played by mocks."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import dsgc_fast as dsgc
from dsgc_fast import devices, filters
from dsgc_fast.filters import engine, tensors
from tests.reference import filters as reference

LONG_JOB = 1e15


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr(devices, "_may_have_card", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


def test_auto_takes_a_card_only_for_a_job_that_repays_its_start(card, monkeypatch):
    seconds = devices.MULTIPLY_ADDS_PER_CORE_SECOND
    assert devices.resolve_device("auto", work=LONG_JOB) == "cuda"
    assert devices.resolve_device("auto", work=2 * seconds, n_threads=1) is None
    assert devices.resolve_device("cpu", work=LONG_JOB) is None
    assert devices.resolve_device(torch.device("cuda"), work=0) == "cuda"
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    assert devices.resolve_device("auto", work=2 * seconds, n_threads=1) == "cuda"


@pytest.mark.parametrize(
    ("device", "message"),
    [("gpu", "must be 'auto'"), (0, "must be 'auto'"), ("meta", "must be"), ("cuda:1", "finds 1")],
)
def test_a_wrong_device_is_named(card, device, message):
    with pytest.raises((ValueError, TypeError), match=message):
        devices.resolve_device(device, work=0)


def test_a_short_job_does_not_load_torch():
    code = (
        "import sys, dsgc_fast as d; from dsgc_fast import devices;"
        "Z = d.convolve([[1.]], node_filter=d.filters.autoregressive([[0.]]));"
        "Z.to(devices.resolve_device('auto', work=1e6)).toarray(); d.diagnostics;"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def Z():
    G = filters.random_walk(reference.random_graph(9, 0, directed=True))
    F = filters.autoregressive(reference.random_graph(9, 1))
    return dsgc.convolve(reference.random_graph(9, 2), node_filter=G, attribute_filter=F)


def test_matrices_move_to_the_device_once_and_products_stay_there(Z, monkeypatch):
    W = torch.ones(9, 2, dtype=torch.float64)
    expected, moved, as_tensor = Z.T @ (Z @ W), [], tensors.as_tensor
    monkeypatch.setattr(tensors, "as_tensor", lambda *a: moved.append(a) or as_tensor(*a))
    monkeypatch.delattr(engine.Engine, "multiply")
    monkeypatch.delattr(tensors, "to_numpy")
    for _ in range(3):
        torch.testing.assert_close(Z.to("cpu:0").T @ (Z.to("cpu:0") @ W), expected)
    assert len(moved) == 5  # G and X, their transposes, and the symmetric F


@pytest.mark.parametrize(
    "error",
    [
        torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("MPS backend out of memory"),
    ],
)
def test_running_out_of_memory_says_what_to_do(Z, error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr(tensors, "as_tensor", fail)
    with pytest.raises(MemoryError, match=r"GPU ran out of memory.*'cpu'"):
        Z.to("cpu:0") @ np.ones(9)


def test_other_errors_pass_through():
    with pytest.raises(RuntimeError, match="shapes"), devices.memory_errors():
        raise RuntimeError("shapes differ")
