"""The baselines' shortcuts give what the plain formulas and PyG's unchanged layers give."""

import numpy as np
import pytest
import torch
import torch_geometric as pyg

import dsgc_fast as dsgc
from benches.paper import networks
from benches.paper.clustering import marginalised_autoencoder, mean_square_distance
from benches.paper.results import Cell, Results
from benches.synthetic import Planted
from dsgc_fast.nn import with_attribute_filter


@pytest.fixture(scope="module")
def graph():
    texts, labels, A = Planted(90, 20, 60, 1, classes=3, topical_words=0.6).graph()
    features = dsgc.TextFeatures.paper()
    X = features.fit_transform(texts)
    return X, A, dsgc.ppmi_graph(texts, vocabulary=features.vocabulary_).filter(), labels


@pytest.mark.parametrize("kind", [networks.GCN, networks.GAT, networks.GraphSAGE])
def test_the_first_layer_is_pygs_with_the_attribute_filter(graph, kind):
    X, A, F, _ = graph
    model, index, m = kind(X.shape[1], 3).eval(), networks.edge_index(A), X.shape[1]
    weight = model.weight.detach().T
    if kind is networks.GraphSAGE:
        layer, activation = pyg.nn.SAGEConv(m, 128, bias=False), torch.relu
        layer.lin_l.weight.data, layer.lin_r.weight.data = weight.chunk(2)
    else:
        gcn = kind is networks.GCN
        layer = pyg.nn.GCNConv(m, 64) if gcn else pyg.nn.GATConv(m, 8, heads=8)
        activation = torch.relu if gcn else torch.nn.functional.elu
        layer.load_state_dict(model.first.state_dict() | {"lin.weight": weight})
    expected = activation(with_attribute_filter(layer, F)(torch.from_numpy(X.toarray()), index))
    projected = dsgc.convolve(X, attribute_filter=F) @ model.weight
    torch.testing.assert_close(model.hidden(projected, model.edges(index, len(expected))), expected)


def test_training_on_the_labels_surroundings_equals_training_on_the_whole_graph(graph, monkeypatch):
    X, A, F, labels = graph
    shown = np.where(np.arange(90) < 9, labels, -1)
    monkeypatch.setattr(networks.GCN, "dropout", 0.0)
    monkeypatch.setattr(networks.GCN, "epochs", 20)

    def run():
        torch.manual_seed(0)
        return networks.run_network(networks.GCN, X, A, F, shown)

    trimmed = run()
    monkeypatch.setattr(networks, "_into", lambda edges, mask: (edges, torch.ones_like(mask)))
    np.testing.assert_array_equal(trimmed, run())
    assert len(set(trimmed)) == 3


@pytest.mark.parametrize("rows", [30, 90])
def test_mgae_equals_its_closed_form(graph, rows):
    X, A = graph[0][:rows].astype(np.float64), graph[1][:rows, :rows].astype(np.float64)
    G, Z, kept = dsgc.filters.symmetric(A).toarray(), X.toarray(), 0.6
    for _ in range(3):
        scatter = Z.T @ G @ G @ Z
        expected = kept**2 * scatter + np.diag(kept * (1 - kept) * np.diag(scatter) + 1e-5)
        Z = G @ Z @ np.linalg.solve(expected, kept * Z.T @ G @ Z)
    np.testing.assert_allclose(marginalised_autoencoder(X, A) @ np.eye(X.shape[1]), Z, atol=1e-8)


def test_agcs_distance():
    rows = np.array([[0.0], [2], [10], [11], [12]])
    assert mean_square_distance(rows, np.array([0, 0, 1, 1, 1])) == pytest.approx((4 + 2) / 2)


def test_results_survive_a_restart_and_mark_large_gaps(tmp_path):
    for split, accuracy in enumerate([0.70, 0.72]):
        results = Results(tmp_path / "runs.jsonl")
        results.add(Cell("20ng", "GCN", 20), split, accuracy=accuracy, seconds=1)
    assert "| GCN | 71.0 ±1.0 (76.1) ▼ | – (48.6) | – (66.7) | 2, 0, 0 |" in results.report()
    assert "| GCN | 71.0 (76.1) | – (48.6) | – (66.7) |" in results.digest()
    assert "| AGC | – (38.8) | – (32.7) | – (41.8) |" in results.digest()
