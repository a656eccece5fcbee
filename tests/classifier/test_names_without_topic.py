"""Catch-all and negated names, and named classes that no row has."""

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.classify.catch_all import find_catch_all
from dsgc_fast.validation.labels import read_classes
from tests.thesaurus import TOPICS, Thesaurus, corpus, first

TEXTS, LABELS = corpus(words=5, vocabulary=150)
KEYWORDS = {topic: TEXTS[code].split()[:3] for code, topic in enumerate(TOPICS)}


def catch_all_of(classes):
    texts, codes, names = read_classes(classes)
    code, topical = find_catch_all(texts, codes)
    return None if code is None else names[code], [*np.array(texts)[~topical]]


@pytest.mark.parametrize(
    "classes",
    [
        ["sports", "not sports"],
        ["Sport", "Non-Sports"],
        ["sports news", "not_about_sports"],
        ["fiction", "nonfiction"],
        ["urgent", "anything but urgent"],
        ["Werbung", "keine Werbung"],
        ["体育", "非体育"],
        ["cats", "dogs", "neither cats nor dogs"],
        *(["cats", "dogs", name] for name in ("Other", "Misc.", "none of these", "N/A")),
        *(["cats", "dogs", name] for name in ("Everything else", "Other (please specify)")),
        *(
            ["cats", "dogs", name]
            for name in ("other_topics", "Off-topic", "Прочее", "其他", "99 Other", "the rest")
        ),
    ],
)
def test_a_name_that_is_no_topic_is_recognised(classes):
    assert catch_all_of(classes)[0] == classes[-1]


@pytest.mark.parametrize(
    "classes",
    [
        ["card arrival", "card not working"],
        ["card working", "card not working"],
        ["refund", "not recognised payment"],
        ["gold", "other minerals"],
        ["small cell", "non-small cell", "mesothelioma"],
        ["politics.guns", "politics.misc", "misc.forsale"],
        ["yes", "no", "maybe"],
        ["come", "income"],
        ["soap", "graphql", "rest"],
        ["other", "misc"],
    ],
)
def test_a_topic_with_such_words_stays_a_topic(classes):
    assert catch_all_of(classes) == (None, [])


def test_a_catch_all_keeps_the_descriptions_that_are_topics():
    classes = {"sports": None, "Other": ["weather", "all that is not sports"]}
    assert catch_all_of(classes) == ("Other", ["Other", "all that is not sports"])
    assert catch_all_of({1: "sports", 0: "not sports"}) == (0, ["not sports"])


@pytest.mark.parametrize(
    ("classes", "text"),
    [(["paid", "not paid"], "it isn't yet paid"), (["subscribe", "unsubscribe"], "Unsubscribe me")],
)
def test_a_negation_that_the_texts_use_is_a_topic(classes, text):
    names, codes, _ = read_classes(classes)
    plain = [f"{classes[0]} today"] * 50
    assert find_catch_all(names, codes, [*plain, text])[0] is not None
    assert find_catch_all(names, codes, plain + [text] * 30)[0] is None


def fitted(topics, more, encoder, y):
    classes = {topic: None if encoder else KEYWORDS[topic] for topic in topics} | {more: None}
    return dsgc.DSGCClassifier(classes=classes, encoder=encoder).fit(TEXTS, y)


@pytest.mark.parametrize("encoder", [None, Thesaurus()])
@pytest.mark.parametrize("labelled", ["none", "topics", "all"])
@pytest.mark.parametrize(
    ("topics", "rest"), [(["login"], "not login"), (TOPICS[:2], "Other"), (TOPICS, "Miscellaneous")]
)
def test_a_catch_all_takes_the_rest_and_no_more(topics, rest, labelled, encoder):
    truth = np.where(np.isin(LABELS, topics), LABELS, rest)
    y = {"none": None, "topics": np.where(truth == rest, None, first(truth, 15))}
    model = fitted(topics, rest, encoder, y.get(labelled, first(truth, 15)))
    assert np.mean(model.transduction_ == truth) > 0.95
    new, topic = corpus(60, 1, 5, 150)
    assert np.mean(model.predict(new) == np.where(np.isin(topic, topics), topic, rest)) > 0.9


@pytest.mark.parametrize("y", [None, first(LABELS, 15)])
def test_a_class_that_no_row_has_takes_none(y):
    model = fitted(TOPICS, "astronomy", Thesaurus(), y)
    assert np.mean(model.transduction_ == LABELS) > 0.98


@pytest.mark.parametrize("n", [1, 2, 5])
def test_a_catch_all_beside_next_to_no_text(n):
    texts = ["late parcel", "", "parcel is lost", "hello", "late parcel"][:n]
    model = dsgc.DSGCClassifier(classes=["parcel", "other"]).fit(texts)
    assert np.isfinite(model.label_distributions_).all()
