"""Classes given by name, with labels or without."""

import numpy as np
import pandas as pd
import pytest

import dsgc_fast as dsgc
from tests.thesaurus import TOPICS, Thesaurus, corpus, first

TEXTS, LABELS = corpus(words=5, vocabulary=150)
KEYWORDS = {topic: TEXTS[code].split()[:2] for code, topic in enumerate(TOPICS)}


def accuracy(model):
    return np.mean(model.transduction_ == LABELS)


@pytest.mark.parametrize(
    "options", [{"classes": TOPICS, "encoder": Thesaurus()}, {"classes": KEYWORDS}]
)
def test_names_or_keywords_are_enough_and_give_no_estimate(options):
    model = dsgc.DSGCClassifier(**options).fit(TEXTS)
    assert accuracy(model) > 0.97
    assert model.predict(corpus(3, 1, 5, 150)[0]).tolist() == [*TOPICS]
    assert not model.labelled_.any()
    assert model.estimated_accuracy_ is model.accuracy_interval_ is None
    assert "No label yet: billing, login, shipping" in model.summary_
    assert "the confidence is rough" in model.summary_


def test_names_with_commas_are_listed_apart():
    classes = {"refund, bill": KEYWORDS["billing"], "login": KEYWORDS["login"]}
    assert "yet: login; refund, bill." in dsgc.DSGCClassifier(classes=classes).fit(TEXTS).summary_


def test_wrong_names_give_way_to_labels():
    swapped = dict(zip(TOPICS, [KEYWORDS[topic] for topic in np.roll(TOPICS, 1)], strict=True))
    model = dsgc.DSGCClassifier(classes=swapped)
    assert accuracy(model.fit(TEXTS)) < 0.05
    assert accuracy(model.fit(TEXTS, first(LABELS, 30))) > 0.97


def test_only_labels_are_held_out():
    shuffled = np.random.default_rng(0).permutation(LABELS)
    model = dsgc.DSGCClassifier(classes=KEYWORDS).fit(TEXTS, first(shuffled, 60))
    assert "from 60 labels hidden" in model.summary_
    assert model.estimated_accuracy_ < 0.55


def test_a_class_with_no_label_is_predicted_listed_and_suggested():
    y = np.where(LABELS == "login", None, first(LABELS, 15))
    model = dsgc.DSGCClassifier(classes=KEYWORDS).fit(TEXTS, y)
    assert accuracy(model) > 0.95
    assert "No label yet: login." in model.summary_
    assert "only ranks" not in model.summary_
    assert LABELS[model.suggest(4)[0]] == "login"
    assert sorted(LABELS[dsgc.suggest(TEXTS, n=3, classes=KEYWORDS)]) == [*TOPICS]


def test_a_label_in_another_spelling_is_read_as_its_class():
    texts = ["card is late", "top up failed", "where is the card", "cannot top up"]
    model = dsgc.DSGCClassifier(classes=["card_arrival", "top-up"])
    with pytest.warns(UserWarning, match="'Card Arrival' as 'card_arrival'"):
        model.fit(texts, ["Card Arrival", None, None, None])
    assert model.transduction_.tolist() == ["card_arrival", "top-up"] * 2
    with pytest.raises(ValueError, match=r"'card_arival' is not .* if it means 'card_arrival'"):
        model.fit(texts, ["card_arival", None, None, None])


@pytest.mark.parametrize(("label", "name"), [("-1", "1"), ("A-", "A"), ("1-2", "12")])
def test_a_sign_or_a_range_is_no_spelling(label, name):
    model = dsgc.DSGCClassifier(classes=[name, "other"], unlabelled=None)
    with pytest.raises(ValueError, match="not one of the classes"):
        model.fit(TEXTS[:2], [label, None])


def test_the_value_for_no_label_cannot_be_a_class():
    with pytest.raises(ValueError, match="unlabelled=-1 is one of the classes"):
        dsgc.DSGCClassifier(classes={-1: "bad", 1: "good"}).fit(["bad", "good"], [-1, 1])


def test_labels_of_one_class_alone_give_no_estimate():
    y = np.where(LABELS == "login", first(LABELS, 15), None)
    model = dsgc.DSGCClassifier(classes=pd.Series(KEYWORDS)).fit(TEXTS, y)
    assert accuracy(model) > 0.95
    assert model.estimated_accuracy_ is None
    assert "label at least 3 different documents of each class" in model.summary_


def test_a_name_that_matches_nothing_needs_a_label():
    model = dsgc.DSGCClassifier(classes=KEYWORDS | {"login": None})
    with pytest.raises(ValueError, match=r"'login'.* keywords"):
        model.fit(TEXTS)
    assert accuracy(model.fit(TEXTS, first(LABELS, 9))) > 0.95


def test_numbers_as_classes_and_a_saved_model(tmp_path):
    classes = dict(enumerate(KEYWORDS.values()))
    dsgc.DSGCClassifier(classes=classes).fit(TEXTS).save(tmp_path / "model")
    model = dsgc.load(tmp_path / "model")
    assert model.classes == classes
    assert model.predict(TEXTS[:3]).tolist() == [0, 1, 2]
    assert model.explain(5).label == 2


def test_evaluate_with_a_class_that_has_no_label():
    y = np.where(LABELS == "shipping", None, first(LABELS, 12))
    result = dsgc.evaluate(TEXTS, y, n_splits=2, estimator=dsgc.DSGCClassifier(classes=KEYWORDS))
    assert result.scores["auto"].accuracy.tolist() == [1]
    assert "untested" in str(result)


@pytest.mark.parametrize(
    "classes", ["billing,login", ["billing"], ["a", ""], ["a", 1], {"a": 3, "b": None}, [["a"], []]]
)
def test_bad_classes(classes):
    with pytest.raises((TypeError, ValueError), match="classes"):
        dsgc.DSGCClassifier(classes=classes).fit(TEXTS)
