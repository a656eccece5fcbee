"""Audits, and the search for wrong labels."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

import dsgc_fast as dsgc
from dsgc_fast.classify.model import Guarantee
from dsgc_fast.review.audit import Answered, Audit, coverage_levels, rows_needed
from dsgc_fast.review.audit_sample import Strata
from dsgc_fast.review.guarantee import accepts
from dsgc_fast.review.survey import survey
from dsgc_fast.tables.predictions import Predictions
from tests.reference.classifier import planted

DATA = planted(1500, on_topic=0.33, labels=20)


@pytest.fixture(scope="module")
def fitted():
    return dsgc.DSGCClassifier().fit(DATA.texts, DATA.y)


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


def uniform(confidence, right, precision):
    """An audit of the first rows, with equal weights."""
    sample = Answered(np.arange(len(right)), *np.ones((2, len(confidence))))
    return Audit(coverage_levels(confidence, sample, right), precision)


@pytest.mark.parametrize("n_right", [0, 1, 37, 50])
def test_the_interval_is_the_exact_one(n_right):
    result = uniform(np.ones(99), np.arange(50) < n_right, None)
    assert result.accuracy == n_right / 50
    assert result.interval == pytest.approx(binomtest(n_right, 50).proportion_ci(0.9))


def test_the_rows_needed_are_the_fewest_that_pass():
    def passes(n):
        return uniform(np.ones(999), np.arange(n) >= 2, 0.95).accepted is not None

    assert [passes(rows_needed(0.95, 2) + more) for more in (-1, 0)] == [False, True]


@pytest.mark.parametrize(
    ("mistakes", "least", "most"),
    [
        (lambda sure, rare: 0.3 * (1 - sure) ** 3, 0.4, 0.9),
        (lambda sure, rare: 0.056, 0, 0.1),
        (lambda sure, rare: 0.058 * ~rare, 0, 0.1),
        (lambda sure, rare: 0.6 * rare, 0.95, 1),
    ],
    ids=["a useful confidence", "just too many", "none where topped up", "only where topped up"],
)
def test_the_guarantee_holds(mistakes, least, most):
    confidence, chance = np.random.default_rng(0).random((2, 10_000))
    rare = np.arange(10_000) % 50 == 0
    right, strata = chance > mistakes(confidence, rare), Strata.from_decisions(np.c_[rare, ~rare])
    reached, shares = [], []
    for seed in range(150):
        rows = strata.draw(seed)[:300]
        sample = Answered(rows, strata.weights(rows), strata.counts)
        result = Audit(coverage_levels(confidence, sample, right[rows]), 0.95)
        accepted = confidence >= result.guarantee.min_confidence
        reached.append(right[accepted].sum() >= 0.95 * accepted.sum())
        shares.append(accepted.mean())
    assert np.mean(reached) >= 0.9
    assert least <= np.mean(shares) <= most


def test_a_threshold_is_saved_and_lapses_with_a_refit(model, tmp_path):
    rows = model.audit_sample()
    assert not model.labelled_[rows].any()
    assert model.audit_sample(10).tolist() == rows[:10].tolist()
    assert model.audit(rows, DATA.truth[rows]).accepted is model.min_confidence_ is None

    result = model.audit(rows, DATA.truth[rows], precision=0.95)
    assert result.accuracy == (model.transduction_ == DATA.truth)[rows].mean() < 0.95
    accepted = (model.confidence_ >= model.min_confidence_) & (model.novelty_ <= 0.95)
    accepted &= ~model.labelled_
    np.testing.assert_array_equal(model.accepts(), accepted | model.labelled_)
    decisions = model.to_frame()["audit_decision"]
    np.testing.assert_array_equal(decisions == "accept", accepted | model.labelled_)
    assert accepted.sum() == round(result.accepted.coverage * 1440) > 500
    assert (model.transduction_ == DATA.truth)[accepted].mean() >= 0.95
    model.save(tmp_path / "model")
    assert dsgc.load(tmp_path / "model").min_confidence_ == model.min_confidence_
    assert model.fit(DATA.texts, DATA.y).min_confidence_ is None


def test_rows_gone_from_the_sample_of_another_process_are_mistakes(fitted, model):
    rows = copy.copy(fitted).audit_sample(random_state=42)
    right = (model.transduction_ == DATA.truth)[rows]
    with pytest.warns(UserWarning, match="are gone count as mistakes"):
        result = model.audit(rows[right], DATA.truth[rows[right]], precision=0.95)
    assert result.accuracy == pytest.approx(right.mean(), abs=0.01)


@pytest.mark.parametrize("why", ["novelty", "uninformed"])
def test_the_audit_measures_the_rule_that_marks_the_rows(model, why):
    inner, wrong = model.model_, model.transduction_ != DATA.truth
    surveyed = replace(survey(inner), scores=1.0 * wrong * (why == "novelty"))
    marked = replace(inner.fitted.predictions, uninformed=wrong & (why == "uninformed"))
    fitted = replace(inner.fitted, predictions=marked)
    model.model_ = replace(inner, fitted=fitted, stored_survey=surveyed)
    rows = model.audit_sample()
    result = model.audit(rows, DATA.truth[rows], precision=0.98)
    assert result.accuracy == (~wrong)[rows].mean() < 0.95
    assert result.accepted.coverage == (~wrong)[60:].mean()
    np.testing.assert_array_equal(model.to_frame()["audit_decision"] == "accept", ~wrong)
    assert f"No threshold accepts the other {wrong[60:].mean():.1%}" in str(result)


def test_no_threshold_accepts_a_row_with_nothing_to_go_by(model):
    with pytest.raises(ValueError, match="call audit with a precision"):
        model.accepts()
    model.model_ = replace(model.model_, guarantee=Guarantee(0.9, 0.0))
    assert model.accepts([DATA.texts[0], "???", ""]).tolist() == [True, False, False]
    result = model.audit([0, 1], ["art", "law"], X=["???", "!!!"], precision=0.1)
    assert result.accepted is None


@pytest.mark.parametrize(("unlinked", "expected"), [(0.1, False), (0.9, True)])
def test_a_decision_does_not_depend_on_the_batch(unlinked, expected):
    for linked in np.arange(50) > 0, np.zeros(50, bool), np.zeros(1, bool):
        sure, none = np.ones(len(linked)), np.zeros_like(linked)
        predictions = Predictions(np.zeros(1), sure[:, None], sure, none, linked, none)
        accepted = accepts(Guarantee(0.9, 0.5, unlinked), predictions)
        assert accepted[0] == expected
        assert accepted[linked].all()


def test_a_precision_out_of_reach_accepts_nothing(model, tmp_path):
    rows = model.audit_sample(30)
    assert "The test of 99% failed" in str(model.audit(rows, DATA.truth[rows], precision=0.99))
    model.save(tmp_path / "model", documents=False)
    assert dsgc.load(tmp_path / "model").min_confidence_ == np.inf


def test_early_mistakes_do_not_hide_a_precision_that_all_the_rows_have():
    confidence = np.linspace(1, 0, 300)
    assert uniform(confidence, np.arange(300) > 3, 0.95).accepted.coverage == 1


@pytest.mark.parametrize("as_matrix", [False, True])
def test_labelled_documents_cannot_pass_as_new(as_matrix):
    X = dsgc.TextFeatures.paper().fit_transform(DATA.texts) if as_matrix else np.array(DATA.texts)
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
