"""``head="network"``: what it learns that the default cannot, and what it must not learn."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from scipy import sparse
from scipy.special import expit, softmax

import dsgc_fast as dsgc
from dsgc_fast.classify import network, network_training
from dsgc_fast.features import packed, texts
from dsgc_fast.io.archive import read_archive, write_archive
from tests.card import CARD, Card
from tests.reference.classifier import planted

N = 1200
SHOWN = np.arange(N) < N // 2
TEXTS = planted(300, labels=50)


def links_between(first, second, n=N):
    graph = sparse.csr_array((np.ones(len(first), np.float32), (first, second)), (n, n))
    return graph.maximum(graph.T).sign()


def disagreeing(seed):
    """Numbers, links, and whether a row's first number has another sign than its neighbours'."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, 3))
    A = links_between(
        np.arange(N).repeat(2), (np.arange(N).repeat(2) + rng.integers(1, N, 2 * N)) % N
    )
    return X, A, (X[:, 0] * (A @ X[:, 0]) < 0).astype(int)


X, A, Y = disagreeing(0)
SEVERAL = np.c_[Y, X[:, 1] > 0, abs(X[:, 2]) > 0.7]


def fit(X=X, y=Y, A=A, head="network", **options):
    hidden = np.where(SHOWN, y.T, np.nan if y.ndim > 1 else -1).T
    return dsgc.DSGCClassifier(head=head, multilabel=y.ndim > 1, **options).fit(X, hidden, A)


def accuracy(model, y=Y):
    return (model.transduction_ == y)[~SHOWN].mean(axis=0)


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.fixture(scope="module")
def several():
    return fit(y=SEVERAL)


@pytest.fixture(scope="module")
def on_texts():
    return dsgc.DSGCClassifier(head="network").fit(TEXTS.texts, TEXTS.y, TEXTS.adjacency)


def test_it_learns_what_no_linear_head_can_and_the_default_names_it(model):
    default = fit(head="auto")
    assert accuracy(default) < 0.65 < 0.8 < accuracy(model)
    assert 'head="network"' in default.summary_
    assert "on the network" in model.summary_
    assert 'head="network"' not in model.summary_ + fit(A=None, head="auto").summary_
    few = dsgc.DSGCClassifier().fit(X, np.where(np.arange(N) < 100, Y, -1), A)
    assert "network" not in few.summary_


@pytest.mark.parametrize(("n", "named"), [(1200, True), (6000, False)])
def test_on_texts_it_is_named_only_if_a_good_share_have_labels(n, named):
    data = planted(n, labels=170, length=5)
    summary = dsgc.DSGCClassifier().fit(data.texts, data.y, data.adjacency).summary_
    assert ('head="network"' in summary) == named


def test_the_estimate_and_the_confidence_hold(model):
    assert model.estimated_accuracy_ == pytest.approx(accuracy(model), abs=0.05)
    sure = ~SHOWN & (model.confidence_ > 0.9)
    assert sure.sum() > N / 8
    assert (model.transduction_ == Y)[sure].mean() > 0.95


def test_it_carries_over_to_a_graph_with_no_labels(model):
    other, links, y = disagreeing(1)
    assert (model.predict(other, links) == y).mean() > 0.8


def test_the_inputs_are_those_of_the_formulas(model):
    looped = A + sparse.eye_array(N)
    P = looped / looped.sum(axis=1)[:, None]

    def depths(signal):
        return [np.linalg.matrix_power(P.toarray(), power) @ signal for power in (0, 1, 2, 3, 8)]

    vectors = (X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(3)
    votes = depths((np.eye(2)[Y] - np.eye(2)[Y[SHOWN]].mean(axis=0)) * SHOWN[:, None])[1:]
    products = P @ (vectors[:, :, None] * votes[0][:, None]).reshape(N, -1)
    degrees = depths(np.log1p(A.sum(axis=1))[:, None])
    expected = np.hstack([*depths(vectors), *degrees, *votes, products])
    np.testing.assert_allclose(model.torch_features()[:, :-3], expected, atol=1e-4)


def test_links_that_join_unlike_labels_are_used():
    rng, y = np.random.default_rng(0), np.arange(N) % 3
    first = rng.permutation(N).repeat(4)
    # A row of class c is linked to rows of c + 1 and c + 2, but never to its own.
    unlike = links_between(first, (first + 1 + 3 * rng.integers(N // 3, size=4 * N)) % N)
    assert accuracy(fit(y=y, A=unlike), y) > 0.9


@pytest.mark.parametrize("copies", [False, True])
def test_a_label_does_not_come_back_to_its_own_row(copies):
    rng = np.random.default_rng(0)
    rows, y, graph = X, rng.integers(2, size=N), A
    if copies:  # Each is linked to its copy, which has the same label.
        rows, y = rng.normal(size=(N // 2, 40)).repeat(2, axis=0), y[::2].repeat(2)
        graph = links_between(np.arange(0, N, 2), np.arange(1, N, 2))
    model = fit(rows, y, graph)
    assert model.estimated_accuracy_ < 0.6
    assert model.confidence_[~SHOWN].mean() < 0.6


def test_several_labels(several):
    assert (accuracy(several, SEVERAL) > 0.72).all()


def test_a_pyg_graph_gives_what_its_arrays_give(model):
    from torch_geometric.data import Data

    parts = {"x": X, "y": Y, "edge_index": np.array(A.nonzero(), np.int64), "train_mask": SHOWN}
    data = Data(**{name: torch.tensor(part) for name, part in parts.items()})
    before = torch.get_rng_state()
    with torch.inference_mode():
        again = dsgc.DSGCClassifier(head="network").fit(data)
    np.testing.assert_allclose(again.label_distributions_, model.label_distributions_, atol=1e-6)
    assert torch.equal(torch.get_rng_state(), before)


def test_new_texts_are_scored_by_the_network_too(on_texts):
    fitted, new = on_texts.model_, [f"{text} again" for text in TEXTS.texts[200:]]
    head = replace(fitted.head, coefficients=np.ones_like(fitted.head.coefficients))
    model = dsgc.DSGCClassifier.from_model(replace(fitted, head=head))
    no_links = sparse.csr_array((len(new), len(TEXTS.texts)))
    np.testing.assert_allclose(
        model.predict_proba(new), model.predict_proba(new, links=no_links), atol=1e-4
    )


def test_a_large_collections_packed_views_do_as_well(on_texts, monkeypatch):
    monkeypatch.setattr(texts, "LARGE", 0)
    links = sparse.csr_array(TEXTS.adjacency.toarray())  # With the 32-bit indices that they need.
    model = dsgc.DSGCClassifier(head="network").fit(TEXTS.texts, TEXTS.y, links)
    assert isinstance(model.model_.views(model.model_.fitted.collection), packed.PackedViews)
    assert (model.transduction_ == on_texts.transduction_).mean() > 0.95


def test_labels_past_the_limit_are_left_out(monkeypatch):
    monkeypatch.setattr(network, "MAX_NETWORK_INPUTS", 100)
    monkeypatch.setattr("dsgc_fast.classify.folds.MAX_HELD_OUT", 400)
    assert accuracy(fit()) > 0.75


def test_an_explanation_is_the_networks_slope(model):
    fitted, row, contrast = model.model_.fitted, N - 1, np.array([-1.0, 1.0])
    scorer, views = model.model_.head.network, model.model_.views(fitted.collection)
    coefficients = np.zeros_like(model.model_.head.coefficients)
    coefficients[:, -1] = 2
    head = replace(model.model_.head, coefficients=coefficients)
    credit = head.explain(views, fitted.codes, row, contrast)

    inputs = torch.tensor(model.torch_features()[row, :-3], requires_grad=True)
    (2 * model.to_torch().layers(inputs) @ torch.tensor(contrast).float()).backward()
    parts = (inputs.grad * inputs).detach().numpy()
    degrees = slice(15, 15 + 1 + scorer.linked_depths.sum())
    assert credit.documents.sum() == pytest.approx(parts.sum() - parts[degrees].sum(), abs=1e-3)
    assert model.explain(row).words[0][0] == model.model_.space.column_names[0]


def test_it_has_the_defaults_reviews(on_texts):
    default = dsgc.DSGCClassifier().fit(TEXTS.texts, TEXTS.y, TEXTS.adjacency)
    for label, words in on_texts.top_words(10).items():
        assert len(set(words) & set(default.top_words(20)[label])) > 5
    assert np.corrcoef(on_texts.novelty_, default.novelty_)[0, 1] > 0.7
    assert not on_texts.labelled_[on_texts.suggest(5)].any()


def test_suspects_and_evaluate_use_the_network():
    y = Y.copy()
    y[flipped := np.argsort(-abs(X[:, 0] * (A @ X[:, 0]) * SHOWN))[40:45]] ^= 1
    assert len(set(flipped) & set(fit(y=y).suspect_labels(15))) >= 4
    found = dsgc.evaluate(
        X,
        Y,
        adjacency=A,
        labels_per_class=300,
        n_splits=1,
        estimator=dsgc.DSGCClassifier(head="network"),
    )
    assert found.scores["auto"].accuracy.mean() > 0.8


@pytest.mark.parametrize("n_labels", [3, 4, 9])
def test_a_handful_of_labels_is_enough_to_run(n_labels):
    y = ["a", "b", "a", "b", "c", "a", "b", "c", "a"][:n_labels] + [None] * (12 - n_labels)
    model = dsgc.DSGCClassifier(head="network").fit(TEXTS.texts[:12], y)
    np.testing.assert_allclose(model.label_distributions_.sum(axis=1), 1, atol=1e-5)


def test_a_model_with_no_network_has_no_module():
    for head, y in (("auto", Y[:9]), ("mlp", Y[:9]), ("network", [0, 1, None])):
        other = dsgc.DSGCClassifier(head=head).fit(X[: len(y)], y)
        for call in (other.to_torch, other.torch_features):
            with pytest.raises(dsgc.InputError, match='head="network"'):
                call()


def test_a_saved_one_predicts_and_explains_with_no_torch(several, tmp_path):
    several.save(tmp_path / "model")
    np.save(tmp_path / "X.npy", X[:5])
    program = """
import sys
import numpy as np, dsgc_fast as dsgc
model, X = dsgc.load("model"), np.load("X.npy")
links = np.array([range(5)] * 2)
model.explain(0, X=X, links=links), model.torch_features(X)
np.save("found.npy", model.predict_proba(X, links=links))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    expected = several.predict_proba(X[:5], links=np.array([range(5)] * 2))
    np.testing.assert_allclose(np.load(tmp_path / "found.npy"), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["weights", "output_weights", "ballots", "linked_depths"])
def test_a_file_whose_network_does_not_fit_is_refused(model, name, tmp_path):
    model.save(path := tmp_path / "model")
    kind, state = read_archive(path)[:2]
    scorer = state["head"]["scorers"][-1]
    scorer[name] = scorer[name][1:]
    write_archive(path, kind, state)
    with pytest.raises(dsgc.InputError):
        dsgc.load(path)


def test_on_a_card_the_examples_go_up_once_and_only_an_epochs_loss_comes_back(monkeypatch):
    class Counting(Card):
        reads = 0

        def __torch_function__(self, func, types, args=(), kwargs=None):
            self.reads += func.__name__ in ("item", "__bool__", "__float__", "tolist")
            return super().__torch_function__(func, types, args, kwargs)

    def moved():
        return np.array([len(card.uploads), len(card.downloads), card.reads])

    def counted(*arguments, train=network_training.train_networks):
        before, trained = moved(), train(*arguments)
        counts.append(moved() - before)
        return trained

    counts = []
    monkeypatch.setattr(network_training, "train_networks", counted)
    for epochs in (2, 4):
        monkeypatch.setattr(network_training, "MAX_EPOCHS", epochs)
        with Counting() as card:
            fit(device=CARD, n_threads=1)
    assert counts[0].all()
    assert (counts[1] - counts[0]).tolist() == [0, 0, 2]


@pytest.mark.parametrize("name", ["model", "several", "on_texts"])
def test_the_module_gives_the_models_probabilities(name, request):
    model = request.getfixturevalue(name)
    new = [f"{text} again" for text in TEXTS.texts[:20]] if name == "on_texts" else X[:20] + 0.1
    links = np.array([range(0, 20, 2)] * 2)
    free = ~model.labelled_
    for features, expected in (
        (model.torch_features()[free], model.label_distributions_[free]),
        (model.torch_features(new, links=links), model.predict_proba(new, links=links)),
        (model.torch_features(new), model.predict_proba(new)),
    ):
        logits = model.to_torch()(torch.from_numpy(features)).detach().numpy()
        found = expit(logits) if model.multilabel else softmax(logits, axis=1)
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_training_the_module_leaves_the_model_alone(model):
    before = model.predict_proba(X, A)
    for tensor in model.to_torch().state_dict().values():
        tensor.zero_()
    np.testing.assert_array_equal(model.predict_proba(X, A), before)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_the_module_runs_under_onnx_runtime(model):
    module, features = model.to_torch(), torch.from_numpy(model.torch_features())
    features[::2, -1] = 0
    names = {"input_names": ["features"], "dynamic_axes": {"features": {0: "rows"}}}
    torch.onnx.export(module, (features[:2],), file := io.BytesIO(), dynamo=False, **names)
    (logits,) = onnxruntime.InferenceSession(file.getvalue()).run(
        None, {"features": features.numpy()}
    )
    np.testing.assert_allclose(logits, module(features).detach(), atol=1e-4)
