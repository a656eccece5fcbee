"""The estimated accuracy and its interval, on collections with a known answer."""

import numpy as np
import pytest
from scipy.stats import binomtest

import dsgc_fast as dsgc
from benches.calibration import measure
from benches.messy import uneven_labels
from benches.trials import Trials
from dsgc_fast.classify import estimate
from dsgc_fast.classify.base_learners import BaseLearners
from dsgc_fast.classify.folds import Folds
from dsgc_fast.classify.supervision import Supervision
from tests.reference.classifier import WORDS, planted

DATA = planted(900, on_topic=0.25, labels=10)
CODES = np.arange(900) % 3


def truth_and_interval(model, truth):
    return (model.transduction_ == truth)[~model.labelled_].mean(), *model.accuracy_interval_


def test_no_stage_of_a_refit_sees_its_own_fold():
    trainer, seen = Trials(DATA.texts, CODES, None).trainer, []
    rng, recipe = np.random.default_rng(0), trainer.recipe
    labels = Supervision.from_codes(
        trainer.collection, np.where(np.arange(900) < 30, CODES, -1), rng
    )
    folds = Folds.from_labels(trainer.collection, labels, rng)

    def view_shares(some):
        seen.append(sorted(some.rows))
        return trainer.prior_shares

    learners = BaseLearners.fit(trainer.views, folds, view_shares, recipe, rng)
    assert sorted(seen) == sorted(sorted(labels.rows[mask]) for mask in folds.masks)
    before = learners.combine(0)[0].logits
    # The other folds' scores are reused, so only the stacking could still read these answers.
    labels.targets[~folds.masks[0]] = 2 - labels.targets[~folds.masks[0]]
    np.testing.assert_array_equal(learners.combine(0)[0].logits, before)


def test_the_estimate_is_the_mean_confidence_of_the_unlabelled_rows():
    model = dsgc.DSGCClassifier().fit(DATA.texts, DATA.y)
    low, high = model.accuracy_interval_
    assert f"Estimated accuracy: {low:.0%} to {high:.0%}" in model.summary_
    assert model.estimated_accuracy_ == pytest.approx(model.confidence_[30:].mean())
    assert (model.confidence_[:30] == 1).all()


def test_the_interval_holds_in_most_splits_and_is_no_wider_than_it_must_be():
    trials = Trials(DATA.texts, CODES, None)
    runs = [measure(trials, shown) for shown in trials.protocol(10, 30)]
    assert np.mean([run["held"] for run in runs]) >= 0.85
    # The exact binomial interval of 30 labels is 0.30 wide at this accuracy.
    assert np.mean([run["width"] for run in runs]) < 0.4


def test_the_interval_is_the_binomial_one_where_labels_and_confidence_agree():
    tested, none = estimate.Tested(np.arange(40) < 30, np.ones(40)), np.zeros(0, int)
    expected = binomtest(30, 40).proportion_ci(0.9)
    assert estimate.accuracy_range(tested, none, none, none).interval == pytest.approx(expected)

    def interval(confidence, n=10**6):
        return estimate.accuracy_range(tested, np.full(n, confidence), np.arange(n), True).interval

    assert interval(0.75) == pytest.approx(expected, abs=1e-4)
    surer = binomtest(32, 40).proportion_ci(0.9)
    assert interval(0.8) == pytest.approx((expected.low, surer.high), abs=1e-4)
    assert interval(0.5) == pytest.approx((0.25, expected.high), abs=1e-4)


def test_doubtful_picks_do_not_pass_for_typical_documents():
    texts, truth, y, _ = planted(1500, on_topic=0.35, labels=4)
    for _ in range(4):
        rows = dsgc.suggest(texts, y, n=15)
        y[rows] = truth[rows]
    model = dsgc.DSGCClassifier().fit(texts, y)
    accuracy, low, high = truth_and_interval(model, truth)
    result = dsgc.evaluate(texts, y, n_splits=3)
    assert low < accuracy <= high
    assert (
        abs(model.estimated_accuracy_ - accuracy)
        < accuracy - result.scores["auto"].accuracy[0] - 0.05
    )
    assert (result.estimated_accuracy, result.accuracy_interval) == (
        model.estimated_accuracy_,
        (low, high),
    )
    assert f"is {low:.0%} to {high:.0%}" in str(result)


def test_empty_rows_count_as_guesses():
    data = planted(600, on_topic=0.6)
    model = dsgc.DSGCClassifier().fit(data.texts[:300] + [""] * 300, data.y)
    assert model.estimated_accuracy_ == pytest.approx(data.accuracy(model.transduction_), abs=0.05)
    assert model.estimated_accuracy_ < 0.7


def test_one_text_in_most_rows_widens_the_interval():
    def width(texts):
        y = [*DATA.y, *[None] * (len(texts) - 900)]
        return np.ptp(dsgc.DSGCClassifier().fit(texts, y).accuracy_interval_)

    assert width([*DATA.texts, *[" ".join(WORDS[::50])] * 3000]) > 2 * width(DATA.texts)


def test_labels_that_miss_many_classes_give_no_estimate():
    rng, truth = np.random.default_rng(0), np.arange(1200) % 30
    texts = [" ".join(row) for row in WORDS[truth[:, None] * 10 + rng.integers(10, size=(1200, 6))]]
    model = dsgc.DSGCClassifier().fit(texts, np.where(rng.permutation(1200) < 40, truth, -1))
    assert model.estimated_accuracy_ is None


@pytest.mark.parametrize("counts", [(1, 1, 1), (2, 1, 1), (2, 2, 2), (100, 100, 1)])
def test_with_no_figure_the_summary_says_how_to_get_one(counts):
    texts = planted(900, on_topic=0.6).texts
    model = dsgc.DSGCClassifier().fit(texts, uneven_labels(CODES, counts))
    assert model.estimated_accuracy_ is model.accuracy_interval_ is None
    assert "label at least 3 different documents of each class, or run an audit" in model.summary_


def test_one_stray_label_among_many_leaves_the_estimate():
    y = np.where(np.arange(900) < 300, DATA.truth, None)
    y[0] = "typo"
    accuracy, low, high = truth_and_interval(dsgc.DSGCClassifier().fit(DATA.texts, y), DATA.truth)
    assert low < accuracy < high < low + 0.15


def test_a_fully_labelled_fit_estimates_for_new_documents():
    model = dsgc.DSGCClassifier().fit(DATA.texts[:600], DATA.truth[:600])
    low, high = model.accuracy_interval_
    assert low - 0.02 < model.score(DATA.texts[600:], DATA.truth[600:]) < high + 0.02 < low + 0.12


@pytest.mark.parametrize(("n_classes", "count", "most"), [(2, 5, 0.57), (10, 3, 0.15)])
def test_random_labels_get_an_estimate_near_chance(n_classes, count, most):
    trials = Trials(DATA.texts, np.random.default_rng(0).integers(n_classes, size=900), None)
    estimates = []
    for shown in trials.protocol(count, 12):
        trials.probabilities(shown)
        estimates.append(trials.model.estimate.accuracy)
    assert np.mean(estimates) < most
