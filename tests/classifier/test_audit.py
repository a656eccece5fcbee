"""Audits, and the search for wrong labels."""

import copy

import numpy as np
import pytest
from scipy.stats import binomtest

import dsgc_fast as dsgc
from benches.defaults.estimates import audits
from dsgc_fast.classify.audit import audit, rows_needed
from tests.reference.classifier import planted

DATA = planted(1500, on_topic=0.33, labels=20)


@pytest.fixture(scope="module")
def fitted():
    return dsgc.DSGCClassifier().fit(DATA.texts, DATA.y)


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


@pytest.mark.parametrize("n_right", [0, 1, 37, 50])
def test_the_interval_is_the_exact_one(n_right):
    result = audit(np.ones(99), np.ones(50), np.arange(50) < n_right, None)
    assert result.accuracy == n_right / 50
    assert result.interval == pytest.approx(binomtest(n_right, 50).proportion_ci(0.9))


def test_the_rows_needed_are_the_fewest_that_pass():
    def passes(n):
        return audit(np.ones(999), np.ones(n), np.arange(n) >= 2, 0.95).accepted is not None

    assert [passes(rows_needed(0.95, 2) + more) for more in (-1, 0)] == [False, True]


@pytest.mark.parametrize(
    ("mistakes", "least_accepted"),
    [(lambda sure: 0.3 * (1 - sure) ** 3, 0.55), (lambda sure: 0.056 + 0 * sure, 0)],
    ids=["a useful confidence", "just under the precision everywhere"],
)
def test_the_guarantee_holds(mistakes, least_accepted):
    confidence, chance = np.random.default_rng(0).random((2, 20_000))
    reached, accepted, best = audits(confidence, chance > mistakes(confidence), 200, seed=0)
    assert reached >= 0.9
    assert least_accepted <= accepted <= max(best, 0.1)


def test_a_threshold_is_saved_and_lapses_with_a_refit(model, tmp_path):
    rows = model.audit_sample()
    assert not model.labelled_[rows].any()
    assert model.audit_sample(10).tolist() == rows[:10].tolist()
    assert model.audit(rows, DATA.truth[rows]).accepted is model.min_confidence_ is None

    result = model.audit(rows, DATA.truth[rows], precision=0.95)
    assert result.accuracy == (model.transduction_ == DATA.truth)[rows].mean() < 0.95
    accepted = (model.confidence_ >= model.min_confidence_) & ~model.labelled_
    decisions = model.to_frame()["audit_decision"]
    np.testing.assert_array_equal(decisions == "accept", accepted | model.labelled_)
    assert accepted.sum() == round(result.accepted.coverage * 1440) > 500
    assert (model.transduction_ == DATA.truth)[accepted].mean() >= 0.95
    model.save(tmp_path / "model")
    assert dsgc.load(tmp_path / "model").min_confidence_ == model.min_confidence_
    assert model.fit(DATA.texts, DATA.y).min_confidence_ is None


def test_a_precision_out_of_reach_accepts_nothing(model, tmp_path):
    rows = model.audit_sample(30)
    assert "The test of 99% failed" in str(model.audit(rows, DATA.truth[rows], precision=0.99))
    model.save(tmp_path / "model", documents=False)
    assert dsgc.load(tmp_path / "model").min_confidence_ == np.inf


def test_early_mistakes_do_not_hide_a_precision_that_all_the_rows_have():
    confidence = np.linspace(1, 0, 300)
    assert audit(confidence, confidence, np.arange(300) > 3, 0.95).accepted.coverage == 1


@pytest.mark.parametrize("as_matrix", [False, True])
def test_labelled_documents_cannot_pass_as_new(as_matrix):
    X = dsgc.TextFeatures().fit_transform(DATA.texts) if as_matrix else np.array(DATA.texts)
    model = dsgc.DSGCClassifier().fit(X, DATA.y)
    assert model.audit([100], DATA.truth[[1399]], X=X[::-1]).levels[-1].n_audited == 1
    with pytest.raises(ValueError, match="has not seen"):
        model.audit([1499], DATA.truth[[0]], X=X[::-1])


def test_new_documents_and_answers_that_are_no_class(model):
    new = planted(30, on_topic=0.9, seed=1)
    answers = [*new.truth[:8], None, "none of these"]
    assert model.audit(range(10), answers, X=new.texts).accuracy == 0.8


@pytest.mark.parametrize(
    ("rows", "y", "options", "message"),
    [
        ([0, 99], ["art", "art"], {}, "has not seen"),
        ([99, 99], ["art", "art"], {}, "distinct"),
        ([1500], ["art"], {}, "distinct documents"),
        ([], [], {}, "one or more"),
        ([99], ["art", "law"], {}, "2 answers for 1 rows"),
        ([99], [0], {}, "no answer is one of the classes"),
        ([99], ["art"], {"precision": 95}, "between 0 and 1"),
    ],
)
def test_an_audit_that_would_mislead_is_refused(model, rows, y, options, message):
    with pytest.raises(ValueError, match=message):
        model.audit(rows, y, **options)


def test_wrong_labels_come_first_with_the_right_ones(tmp_path):
    data = planted(300, on_topic=0.5, labels=20)
    y, wrong = data.y.copy(), [4, 17, 33]
    y[wrong], y[299] = data.truth[[5, 18, 34]], "a class of one"
    dsgc.DSGCClassifier().fit(data.texts, y).save(tmp_path / "model")
    rows, guesses = dsgc.load(tmp_path / "model").suspect_labels(100, return_guesses=True)
    assert sorted(rows[:3]) == wrong
    assert sorted(rows) == list(range(60))
    assert guesses[:3].tolist() == data.truth[rows[:3]].tolist()
