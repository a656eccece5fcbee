"""What "auto" chooses, on collections where the right choice is known."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_moons

import dsgc_fast as dsgc
from dsgc_fast.classify.self_training import CentredRows, SelfTrainer
from tests.reference.classifier import planted


def fit(data, **options):
    return dsgc.DSGCClassifier(**options).fit(data.texts, data.y, data.adjacency)


def accuracy(data, **options):
    return data.accuracy(fit(data, **options).transduction_)


@pytest.mark.parametrize("head", ["auto", "mlp"])
def test_links_within_classes_are_followed(head):
    data = planted(on_topic=0.25, labels=10)
    assert accuracy(data, head=head) > accuracy(data, head=head, node_filter=None) + 0.15


@pytest.mark.parametrize("head", ["auto", "mlp"])
def test_random_links_are_ignored(head):
    data = planted(on_topic=0.5, same_class=0)
    chosen = accuracy(data, head=head)
    assert chosen > accuracy(data, head=head, node_filter=2) + 0.15
    assert chosen > accuracy(data, head=head, node_filter=None) - 0.02


def test_the_summary_says_what_was_chosen_and_how_well_it_does():
    good, random = planted(labels=20), planted(labels=20, same_class=0)
    assert fit(good).summary_.startswith("Links help")
    model = fit(random)
    assert model.summary_.startswith("Links say less")
    assert model.estimated_accuracy_ == pytest.approx(random.accuracy(model.transduction_), abs=0.1)
    assert f"{model.estimated_accuracy_:.0%}" in model.summary_
    assert fit(planted(labels=1)).estimated_accuracy_ is None


def test_clusters_are_trusted_only_where_they_are_the_classes():
    rng = np.random.default_rng(0)
    cluster = np.arange(900) % 3
    rows = (rng.normal(size=(900, 20)) + 4 * np.eye(3, 20)[cluster]).astype(np.float32)
    clusters = SelfTrainer(CentredRows(rows), np.ones(20, np.float32))
    ((weights, _),) = clusters.refine([np.eye(20, 3, dtype=np.float32)])
    mixed = np.where(np.arange(30) % 2, cluster[:30], np.arange(30) // 10)
    assert clusters.agreement(weights, rows[:30], np.eye(3)[cluster[:30]], np.ones(30)) > 0.7
    assert clusters.agreement(weights, rows[:30], np.eye(3)[mixed], np.ones(30)) < 0.4


def test_links_carry_labels_where_the_words_say_nothing():
    assert accuracy(planted(on_topic=0, same_class=1, labels=20)) > 0.95


def test_a_rare_word_decides_once_there_are_many_labels():
    rng = np.random.default_rng(0)
    noise = sparse.random_array((1200, 600), density=0.05, rng=rng)
    truth = rng.integers(2, size=1200)
    # Each telling column is too rare to be among the leading directions.
    telling = sparse.csr_array(
        (np.full(1200, 0.7), (range(1200), 2 * rng.integers(30, size=1200) + truth))
    )
    y = np.where(np.arange(1200) < 1000, truth, -1)
    model = dsgc.DSGCClassifier().fit(sparse.hstack([noise, telling]), y)
    assert (model.transduction_ == truth)[1000:].mean() > 0.8


def test_confidence_matches_accuracy_with_links_and_without():
    data = planted(1500, on_topic=0.2, labels=60, same_class=0.7)
    model = fit(data)
    assert model.label_distributions_[180:].max(axis=1).mean() == pytest.approx(
        data.accuracy(model.transduction_), abs=0.05
    )
    new = planted(1500, on_topic=0.2, seed=1)
    right = (model.predict(new.texts) == new.truth).mean()
    assert right < data.accuracy(model.transduction_) - 0.1
    assert model.predict_proba(new.texts).max(axis=1).mean() == pytest.approx(right, abs=0.08)


@pytest.mark.parametrize("head", ["auto", "mlp"])
def test_class_weight_finds_more_of_a_rare_class(head):
    rng = np.random.default_rng(0)
    truth = (rng.random(2000) < 0.1).astype(int)
    X = rng.normal(size=(2000, 2)) + truth[:, None]
    y = np.where(np.arange(2000) < 500, truth, -1)

    def recall(class_weight):
        model = dsgc.DSGCClassifier(head=head, class_weight=class_weight).fit(X, y)
        return model.transduction_[500:][truth[500:] == 1].mean()

    assert min(recall("balanced"), recall({1: 10})) > recall(None) + 0.25


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [("even", "None, 'balanced' or a dict"), ({"Art": 2}, "names 'Art'"), ({"art": -1}, "finite")],
)
def test_bad_class_weights_are_refused(class_weight, message):
    with pytest.raises(ValueError, match=message):
        fit(planted(), class_weight=class_weight)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("columns", [3, 40])
def test_numeric_rows_work_at_any_scale(scale, columns):
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 3
    X = scale * (20 + rng.normal(size=(300, columns)) + 5 * np.eye(3, columns)[truth])
    model = dsgc.DSGCClassifier().fit(X, np.where(np.arange(300) < 45, truth, -1))
    assert (model.transduction_ == truth).mean() > 0.95


def test_numeric_rows_without_links_are_linked_to_their_neighbours(tmp_path):
    X, truth = make_moons(700, noise=0.06, random_state=0)
    y = np.where(np.arange(600) < 80, truth[:600], -1)
    plain = dsgc.DSGCClassifier(node_filter=None).fit(X[:600], y)
    dsgc.DSGCClassifier().fit(X[:600], y).save(tmp_path / "model")
    model = dsgc.load(tmp_path / "model")
    assert model.summary_.startswith("Each row is linked")
    assert model.score(X[600:], truth[600:]) > plain.score(X[600:], truth[600:]) + 0.05
    np.testing.assert_allclose(model.predict_proba(X[-1:]), model.predict_proba(X)[-1:], atol=1e-5)


def test_identical_documents_get_finite_probabilities():
    model = dsgc.DSGCClassifier().fit(np.ones((60, 20)), [0, 1] * 4 + [-1] * 52)
    np.testing.assert_allclose(model.label_distributions_[8:], 0.5, atol=0.05)


def test_the_torch_path_and_any_thread_count_agree():
    data = planted(labels=15)
    expected = fit(data, n_threads=1).label_distributions_
    np.testing.assert_array_equal(fit(data, n_threads=1).label_distributions_, expected)
    for options in ({"n_threads": 2}, {"device": "cpu:0"}):
        np.testing.assert_allclose(fit(data, **options).label_distributions_, expected, atol=0.01)


def test_the_defaults_do_not_load_torch():
    script = (
        "import sys, dsgc_fast;"
        "dsgc_fast.DSGCClassifier().fit(['red fox', 'blue jay'] * 3, [0, 1] + [-1] * 4);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_defaults_beat_the_papers_method_on_a_real_graph(real_graph):
    texts, labels, adjacency = real_graph("webkb")
    result = dsgc.evaluate(texts, labels, adjacency=adjacency, n_splits=2)
    assert result.scores["auto"].accuracy.mean() > result.scores["GXF"].accuracy.mean() + 0.1
