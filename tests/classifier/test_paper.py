"""The paper's method: fixed filters and the perceptron."""

import numpy as np
import pytest
import torch

import dsgc_fast as dsgc
from dsgc_fast.paper import mlp
from tests.reference.classifier import planted

PAPER = {"node_filter": 2, "attribute_filter": "ppmi", "head": "mlp"}


@pytest.fixture(scope="module")
def data():
    return planted()


def fit(data, **options):
    return dsgc.DSGCClassifier(**PAPER | options).fit(data.texts, data.y, data.adjacency)


@pytest.fixture(scope="module")
def model(data):
    return fit(data)


def test_the_filters_recover_what_the_words_alone_miss(data, model):
    plain = fit(data, node_filter=None, attribute_filter=None)
    assert data.accuracy(plain.transduction_) < 0.7
    assert data.accuracy(model.transduction_) > 0.95


def test_a_fit_repeats_exactly_and_leaves_torch_alone(data, model):
    before = torch.get_rng_state()
    with torch.inference_mode():
        again = fit(data)
    np.testing.assert_array_equal(again.label_distributions_, model.label_distributions_)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_training_through_z_agrees_with_training_on_its_rows(data, model, device, monkeypatch):
    monkeypatch.setattr(mlp, "MAX_ROW_ENTRIES", 0)
    assert (fit(data, device=device).transduction_ == model.transduction_).mean() > 0.98


def test_rows_that_are_nearly_equal_are_still_told_apart():
    rng, truth = np.random.default_rng(0), np.arange(200) % 10
    X = rng.random(2000) + 0.05 * rng.random((10, 2000))[truth] + 0.05 * rng.random((200, 2000))
    y = np.where(np.arange(200) < 50, truth, -1)
    model = dsgc.DSGCClassifier(head="mlp").fit(X / 30, y)
    assert (model.transduction_ == truth).mean() > 0.95


def test_a_node_filter_may_be_a_function(data, model):
    same = fit(data, node_filter=lambda A: dsgc.filters.random_walk(A, order=2))
    np.testing.assert_array_equal(same.label_distributions_, model.label_distributions_)


def test_a_filter_as_node_filter_is_refused_by_name(data):
    with pytest.raises(TypeError, match="node_filter is a Filter"):
        fit(data, node_filter=dsgc.filters.random_walk(data.adjacency))
