"""Floors under the defaults' accuracy on the real collections."""

import numpy as np
import pytest

import dsgc_fast as dsgc
from benches.calibration import measure
from benches.data import class_names
from benches.messy import signed, uneven_labels
from benches.topics.matching import clustering_scores
from benches.trials import Trials

# Percent at 5 and at 20 labels a class: about 1.5 under the mean of the first three splits.
FLOORS = {
    "banking77": (64.5, 80.8),
    "hwu64": (66.2, 78.0),
    "stackoverflow": (83.2, 83.9),
    "agnews": (79.4, 83.6),
    "ohsumed": (44.2, 55.3),
    "github_issues": (46.4, 60.3),
    "mr": (54.4, 61.5),
    "nber": (66.7, 71.2),
    "intents_ru": (35.9, 49.7),
    "thucnews_zh": (71.8, 76.2),
    "20ng": (81.2, 84.3),
    "wiki": (62.3, 79.5),
    "lcora": (53.0, 68.9),
    "cora_ml": (78.5, 81.9),
    "webkb": (59.4, 79.0),
}


@pytest.mark.parametrize("name", FLOORS)
def test_accuracy_stays_above_its_floor(real_graph, name):
    trials = Trials(*real_graph(name))
    found = np.array([100 * trials.mean_accuracy(count, 3) for count in (5, 20)])
    assert (found >= FLOORS[name]).all(), found


def test_news_with_500_labels_in_one_class_and_2_in_the_others(real_graph):
    trials = Trials(*real_graph("agnews"))

    def accuracy(many):
        counts = (np.where(np.arange(4) == seed, many, 2) for seed in range(4))
        given = (uneven_labels(trials.labels, each, seed) for seed, each in enumerate(counts))
        return np.mean([trials.accuracy(y >= 0) for y in given])

    assert accuracy(500) > accuracy(2) - 0.05


def test_a_common_class_with_two_labels_is_not_lost_among_hundreds(real_graph):
    trials = Trials(*real_graph("agnews")).changed(calibrate=False)
    for few in range(4):
        given = uneven_labels(trials.labels, np.where(np.arange(4) == few, 2, 200), few)
        found = trials.probabilities(given >= 0).argmax(axis=1)
        assert (found[trials.labels == few] == few).mean() > 0.4


def test_titles_with_a_signature(real_graph):
    texts, labels, _ = real_graph("stackoverflow")
    clean, messy = (
        Trials(each, labels, None).mean_accuracy(5, 2) for each in (texts, signed(texts))
    )
    assert messy > clean - 0.05
    groups = (dsgc.DSGCClustering(20).fit_predict(each) for each in (texts, signed(texts)))
    clean, messy = (clustering_scores(labels, each)[1] for each in groups)
    assert messy > clean - 0.05


def test_the_interval_holds_the_accuracy_on_many_classes(real_graph):
    texts, labels, _ = real_graph("banking77")
    given = uneven_labels(labels, [5] * 77)
    model = dsgc.DSGCClassifier().fit(texts, given)
    (low, high), accuracy = (
        model.accuracy_interval_,
        (model.transduction_ == labels)[given < 0].mean(),
    )
    assert low < accuracy < high < low + 0.15
    assert model.estimated_accuracy_ == pytest.approx(accuracy, abs=0.04)


@pytest.mark.parametrize("count", [0, 1])
def test_the_confidence_from_names_is_near_the_accuracy(real_graph, count):
    for name in "stackoverflow", "hwu64", "mr":
        texts, labels, _ = real_graph(name)
        trials = Trials(texts[:4000], labels[:4000], None, classes=class_names(name))
        run = measure(trials, uneven_labels(trials.labels, [count] * (labels.max() + 1)) >= 0)
        assert run["confidence"] == pytest.approx(run["accuracy"], abs=0.12)
        assert run["held"] is None
        assert run["novel"] < 0.1


def test_a_few_labels_do_not_count_against_the_classes_that_have_none(real_graph):
    trials = Trials(*real_graph("agnews"), classes=class_names("agnews")).changed(calibrate=False)
    alone = trials.accuracy(np.zeros(len(trials.labels), bool))
    assert np.mean([trials.accuracy(shown) for shown in trials.uniform(5)]) > alone - 0.02


def test_no_class_takes_all_the_confidence_among_many(real_graph):
    texts, labels, _ = real_graph("clinc150")
    trials = Trials(
        texts[:6000], labels[:6000], None, encoder="auto", classes=class_names("clinc150")
    )
    for shown in trials.protocol(1, 6):
        accuracy = trials.accuracy(shown)
        assert trials.model.fitted.predictions.confidence[~shown].mean() > accuracy - 0.15
