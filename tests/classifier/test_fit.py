"""What holds for every head."""

import numpy as np
import pytest

import dsgc_fast as dsgc
from tests.reference.classifier import planted


@pytest.fixture(params=["auto", "network", "mlp"])
def model(request):
    return dsgc.DSGCClassifier(head=request.param)


def test_given_labels_are_kept_even_when_they_look_wrong(model):
    data = planted()
    data.y[0] = "sea"
    model.fit(data.texts, data.y, data.adjacency)
    assert model.transduction_[:15].tolist() == data.y[:15].tolist()
    assert model.labelled_.tolist() == [True] * 15 + [False] * 285
    np.testing.assert_allclose(model.label_distributions_.sum(axis=1), 1, rtol=1e-6)


def test_one_label_a_class_works(model):
    data = planted(labels=1, on_topic=0.7, same_class=1)
    assert data.accuracy(model.fit(data.texts, data.y, data.adjacency).transduction_) > 0.9


def test_an_empty_document_keeps_its_place_and_gets_no_more_than_the_prior(model):
    data = planted()
    model.fit([*data.texts, "", None, "unheard"], [*data.y, None, None, None])
    assert model.uninformed_.tolist() == [False] * 300 + [True] * 3
    np.testing.assert_allclose(model.label_distributions_[-3:], 1 / 3, rtol=1e-6)


def test_labels_must_match_the_rows(model):
    data = planted()
    with pytest.raises(ValueError, match="y has 299 labels, but X has 300 rows"):
        model.fit(data.texts, data.y[:-1])


@pytest.mark.parametrize("rest", [["refund"], ["refund", "hello"], ["refund now", "refund it"]])
@pytest.mark.parametrize("labels", [["billing", "login"], ["login", "billing"]])
def test_a_handful_of_texts_that_share_one_word(rest, labels):
    texts = ["refund please", "password reset", *rest]
    model = dsgc.DSGCClassifier().fit(texts, labels + [None] * len(rest))
    assert model.transduction_[2] == labels[0]
    assert model.confidence_[2] > 0.6
