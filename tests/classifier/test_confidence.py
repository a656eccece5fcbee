"""The confidence, on scores and collections whose true probabilities are known."""

import numpy as np
import pytest
from scipy.special import softmax

import dsgc_fast as dsgc
from benches.messy import uneven_labels, with_rare_class
from dsgc_fast.classify.calibration import HeldOut, fit_calibrator, separation, spread
from tests.reference.classifier import WORDS, planted


def gaussian(classes, n_classes, distance, rng):
    """Scores whose log-likelihood in each class is ``distance`` times its column."""
    noise = rng.normal(size=(len(classes), n_classes))
    return (distance * np.eye(n_classes)[classes] + noise).astype(np.float32)


@pytest.mark.parametrize("distance", [0.5, 2.5])
@pytest.mark.parametrize("shares", [(1 / 3, 1 / 3, 1 / 3), (0.6, 0.37, 0.03)])
def test_many_labels_give_the_true_posterior(distance, shares):
    rng, targets = np.random.default_rng(0), np.arange(999) % 3
    logits = gaussian(rng.choice(3, 1999, p=shares), 3, distance, rng)
    scores = gaussian(targets, 3, distance, rng) / spread(logits)
    means = np.tile(logits.mean(axis=0) / spread(logits), (999, 1))
    held = HeldOut(scores, means, targets, np.ones(999), np.zeros(3))
    output = fit_calibrator(logits, held, None, np.sqrt(shares), np.zeros(3, np.float32))
    best = logits.argmax(axis=1)
    true = softmax(distance * logits + np.log(shares), axis=1)[np.arange(1999), best]
    found = output.confidence(output.probabilities(logits.copy()))
    assert np.abs(found - true).mean() < 0.06


@pytest.mark.parametrize("n_classes", [2, 20])
def test_separation_runs_from_noise_to_clusters(n_classes):
    rng, classes = np.random.default_rng(1), np.arange(2000) % n_classes
    none, some, whole = (separation(gaussian(classes, n_classes, d, rng)) for d in (0, 4, 100))
    assert none < 0.05 < some < 0.95 < whole


def figures(model, truth, rows=True):
    rows = ~model.labelled_ & rows
    return model.confidence_[rows], (model.transduction_ == truth)[rows]


@pytest.mark.parametrize("counts", [[0] * 10, [1] * 10, [1] * 3 + [0] * 7, [2] + [1] * 9])
def test_names_with_too_few_labels_to_judge_by(counts):
    rng, truth = np.random.default_rng(0), np.arange(1000) % 10
    own = truth[:, None] * 10 + rng.integers(10, size=(1000, 8))
    words = WORDS[np.where(rng.random((1000, 8)) < 0.5, own, rng.integers(100, size=(1000, 8)))]
    model = dsgc.DSGCClassifier(classes=dict(enumerate(WORDS[:100:10])))
    model.fit([*map(" ".join, words)], uneven_labels(truth, counts))
    confidence, right = figures(model, truth)
    assert right.mean() > 0.8
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.2)
    assert model.estimated_accuracy_ is None


def test_labels_that_all_come_out_right_do_not_claim_certainty():
    data = planted(1500, on_topic=0.8, labels=40)
    confidence, right = figures(dsgc.DSGCClassifier().fit(data.texts, data.y), data.truth)
    assert right.all()
    assert 0.95 < confidence.mean() < confidence.max() < 0.99
    assert len(set(confidence.round(4))) > 50


def test_rows_whose_classes_take_turns_are_calibrated_like_any():
    data = planted(4500, on_topic=0.3, labels=30)
    confidence, right = figures(dsgc.DSGCClassifier().fit(data.texts, data.y), data.truth)
    for code in range(3):
        assert confidence[code::3].mean() == pytest.approx(right[code::3].mean(), abs=0.1)


def test_a_distinct_rare_class_is_found_and_its_confidence_errs_low():
    texts, truth = planted(4500, on_topic=0.45).texts, np.arange(4500) % 3
    rows, gaps, recalls = with_rare_class(truth, 0), [], []
    for seed in range(8):
        given = uneven_labels(truth[rows], [5, 5, 5], seed)
        model = dsgc.DSGCClassifier().fit([texts[row] for row in rows], given)
        confidence, right = figures(model, truth[rows], model.transduction_ == 0)
        recalls.append(figures(model, truth[rows], truth[rows] == 0)[1].mean())
        gaps += [*(confidence - right)]
    assert np.mean(recalls) > 0.4
    assert -0.3 < np.mean(gaps) < 0.1


@pytest.mark.parametrize("positives", [1, 2, 5])
def test_a_few_positives_among_300_labels(positives, tmp_path):
    texts, classes = planted(4500, on_topic=0.3).texts, np.arange(4500) % 3
    rows = with_rare_class(classes, 0)
    texts, truth, gaps = [texts[row] for row in rows], 1 * (classes[rows] == 0), []
    for seed in range(3):
        model = dsgc.DSGCClassifier().fit(texts, uneven_labels(truth, [300, positives], seed))
        gaps += [*np.subtract(*figures(model, truth, model.transduction_ == 1))]
    assert abs(np.mean(gaps)) < 0.2
    model.save(tmp_path / "model")
    loaded, free = dsgc.load(tmp_path / "model"), ~model.labelled_
    np.testing.assert_array_equal(loaded.confidence_, model.confidence_)
    np.testing.assert_allclose(loaded.confidence(texts)[free], model.confidence_[free], atol=1e-4)
    assert loaded.confidence(texts)[~free].min() > 0.85
    assert loaded.explain(row := int(free.argmax())).confidence == model.confidence_[row]


def test_weights_change_the_labels_and_leave_the_confidence_true():
    data = planted(1500, on_topic=0.2, labels=40)
    model = dsgc.DSGCClassifier(class_weight={"art": 30}).fit(data.texts, data.y)
    confidence, right = figures(model, data.truth, model.transduction_ == "art")
    assert len(right) > 700
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.1)


def test_coin_tosses_get_a_confidence_near_chance():
    texts, truth = planted(900).texts, np.random.default_rng(0).integers(2, size=900)
    models = (dsgc.DSGCClassifier().fit(texts, uneven_labels(truth, [5, 5], s)) for s in range(24))
    assert np.mean([figures(model, truth)[0] for model in models]) < 0.62
