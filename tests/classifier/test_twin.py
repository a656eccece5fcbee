"""The default classifier and its parts, against the NumPy twin."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge

import dsgc_fast as dsgc
from benches.synthetic import Planted
from benches.trials import Trials
from dsgc_fast.classify import logistic
from dsgc_fast.classify.folds import N_FOLDS
from dsgc_fast.classify.logistic import solve
from dsgc_fast.classify.ridge import ridge
from dsgc_fast.classify.supervision import Supervision
from dsgc_fast.features.run import Run
from tests.reference import default_classifier as twin
from tests.reference.classifier import WORDS, planted


def short_documents(n=150):
    """So few distinct words that each basis is exact: 15 for each of three classes."""
    rng = np.random.default_rng(0)
    own = np.arange(n)[:, None] % 3 * 15 + rng.integers(15, size=(n, 8))
    words = np.where(rng.random((n, 8)) < 0.35, own, rng.integers(45, size=(n, 8)))
    return WORDS[::6][words].tolist()


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("counts", [(5, 5, 5), (20, 6, 3)])
def test_the_default_classifier_equals_its_twin(linked, counts):
    documents, truth = short_documents(), np.arange(150) % 3
    texts = [" ".join(document) for document in documents]
    codes = np.where(np.arange(150) // 3 < np.array(counts)[truth], truth, -1)
    adjacency = planted(150, same_class=0.5, degree=2).adjacency if linked else None
    model = dsgc.DSGCClassifier().fit(texts, codes, adjacency)
    found = model.label_distributions_

    trainer = Trials(texts, truth, adjacency).trainer
    labels = Supervision.from_codes(trainer.collection, codes, np.random.default_rng(trainer.seed))
    folds = np.full(150, -1)
    folds[labels.rows] = labels.ranks % N_FOLDS
    dense, link_share = adjacency.toarray() if linked else None, trainer.prior_shares[:, 1:].sum()
    logits = twin.classify(documents, codes, dense, folds, link_share, trainer.recipe)
    expected = softmax(model.model_.output.tempering * logits, axis=1)
    assert np.ptp(expected[codes < 0]) > 0.5
    np.testing.assert_allclose(found[codes < 0], expected[codes < 0], atol=0.01)


def test_the_sources_equal_their_definitions():
    documents = [*short_documents(40), ["ёлка", "ёлками", "ёлка", "a", "aaaaa"]]
    sources = Trials(list(map(" ".join, documents)), None, None).trainer.collection.sources
    for rows, expected in zip(
        map(sources.get, ("X", "ngrams")), twin.sources(documents)[1:], strict=True
    ):
        found = rows.take(np.arange(41)).toarray()
        assert found.shape == expected.shape
        np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 9, 20, 43])
@pytest.mark.usefixtures("instruction_set")
def test_the_logistic_kernel_finds_the_minimum(n_classes):
    rng = np.random.default_rng(0)
    X = twin.unit(sparse.random_array((90, 300), density=0.03, rng=rng).toarray())
    wanted = np.eye(n_classes, dtype=bool)[np.arange(90) % n_classes]
    costs = (10 * rng.random((2, 90)) * (rng.random((2, 90)) < 0.8)).astype(np.float32)
    rows = sparse.csr_array(X, dtype=np.float32)
    duals = solve(rows, wanted, costs, None, Run(n_threads=1))
    expected = [twin.logistic(X, 1.0 * wanted, cost) for cost in costs]
    np.testing.assert_allclose(X.T @ duals, np.hstack(expected), atol=1e-3)
    np.testing.assert_array_equal(solve(rows, wanted, costs, None, Run(n_threads=2)), duals)


@pytest.mark.usefixtures("instruction_set")
def test_the_kernels_sigmoids_equal_one_regression_for_each_class():
    rng = np.random.default_rng(0)
    X = twin.unit(sparse.random_array((90, 300), density=0.03, rng=rng).toarray())
    wanted, costs = rng.random((90, 11)) < 0.2, 10 * rng.random((1, 90), np.float32)
    rows = sparse.csr_array(X, dtype=np.float32)
    head = LogisticRegression(fit_intercept=False, tol=1e-8)
    expected = np.hstack([head.fit(X, column, costs[0]).coef_.T for column in wanted.T])
    np.testing.assert_allclose(X.T @ solve(rows, wanted, costs, 0.0, Run()), expected, atol=2e-3)
    # At the minimum, each dual is its cost times what is left of its target.
    duals = solve(rows, wanted, costs, -2.0, Run())
    left = wanted - expit(X @ X.T @ duals - 2)
    np.testing.assert_allclose(duals, costs.T * left, atol=2e-3)


def test_the_solver_loses_nothing_by_features_that_no_two_rows_share(monkeypatch):
    rng = np.random.default_rng(0)
    shared, own = rng.random((60, 10)), np.kron(np.eye(60), rng.random(5))
    rows = sparse.csr_array(twin.unit(np.hstack([own, shared])), dtype=np.float32)
    problem = rows, np.eye(3, dtype=bool)[np.arange(60) % 3], np.ones((1, 60), np.float32), None
    whole = solve(*problem, Run())
    for n_features, loses in (10, False), (5, True):
        monkeypatch.setattr(logistic, "MAX_AT_ONCE", 3 * n_features)
        assert np.allclose(solve(*problem, Run()), whole, atol=1e-4) != loses


def test_weights_that_are_held_as_duals_give_the_same_model(monkeypatch, tmp_path):
    texts, classes, A = Planted(300, 20, 600, 3, 6, topical_words=0.3).graph()
    y = np.where(np.arange(300) < 60, classes, -1)
    formed = dsgc.DSGCClassifier().fit(texts, y, A)
    monkeypatch.setattr(logistic, "MAX_FORMED", 0)
    model = dsgc.DSGCClassifier().fit(texts, y, A)
    assert isinstance(model.model_.head.others[1].weights["X"], logistic.DualWeights)
    monkeypatch.setattr(logistic, "MAX_AT_ONCE", 0)
    monkeypatch.setattr(logistic, "MIN_AT_ONCE", 4)
    model.save(tmp_path / "model")
    for each in model, dsgc.load(tmp_path / "model"):
        for links in None, A:
            found, expected = (one.predict_proba(texts, links) for one in (each, formed))
            np.testing.assert_allclose(found, expected, atol=1e-5)
        assert each.top_words() == formed.top_words()
        assert dict(each.explain(99).words) == pytest.approx(dict(formed.explain(99).words), 1e-3)


@pytest.mark.parametrize("shape", [(12, 30), (60, 5)])
def test_ridge_equals_scikit_learns(shape):
    rng = np.random.default_rng(0)
    rows, costs = rng.normal(1, size=shape), rng.uniform(0.2, 1, shape[0])
    wanted = np.eye(3)[np.minimum(np.arange(shape[0]) % 4, 2)]
    alpha = 1.2 * np.cov(rows.T, aweights=costs, bias=True).trace()
    expected = Ridge(alpha).fit(rows, wanted, costs).predict(rows) - costs @ wanted / costs.sum()
    weights, bias = ridge(rows, wanted, costs, 1.2, np.ones(shape[1]))
    np.testing.assert_allclose(rows @ weights + bias, expected, atol=1e-4)
