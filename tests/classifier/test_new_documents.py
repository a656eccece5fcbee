"""Predicting, explaining and suggesting."""

import numpy as np
import pytest
from scipy import sparse

import dsgc_fast as dsgc
from tests.reference.classifier import WORDS, planted

DATA = planted(360, labels=15, on_topic=0.25)
OLD, NEW = slice(300), slice(300, None)
LINKS = {"adjacency": DATA.adjacency[NEW, NEW], "links": DATA.adjacency[NEW, OLD]}


@pytest.fixture(scope="module", params=["auto", "mlp"])
def model(request):
    classifier = dsgc.DSGCClassifier(head=request.param)
    return classifier.fit(DATA.texts[OLD], DATA.y[OLD], DATA.adjacency[OLD, OLD])


def test_links_to_fitted_documents_help(model):
    alone = (model.predict(DATA.texts[NEW]) == DATA.truth[NEW]).mean()
    linked = (model.predict(DATA.texts[NEW], **LINKS) == DATA.truth[NEW]).mean()
    assert linked > max(0.9, alone + 0.1)


def test_a_prediction_does_not_depend_on_the_batch(model):
    together = model.predict_proba(DATA.texts[NEW])
    np.testing.assert_allclose(model.predict_proba(DATA.texts[305:306])[0], together[5], atol=1e-5)
    unlinked = model.predict_proba(DATA.texts[NEW], links=LINKS["links"] * 0)
    np.testing.assert_allclose(unlinked, together, atol=1e-5)


def test_the_fitted_graph_as_new_documents_gives_the_transduction_where_no_label_votes():
    data = planted()
    apart = sparse.block_diag([planted(15).adjacency, planted(285).adjacency])
    model = dsgc.DSGCClassifier().fit(data.texts, data.y, apart)
    again = model.predict_proba(data.texts, apart)
    np.testing.assert_allclose(again[15:], model.label_distributions_[15:], atol=1e-5)
    np.testing.assert_allclose(
        model.confidence(data.texts, apart)[15:], model.confidence_[15:], atol=1e-5
    )
    assert np.abs(model.predict_proba(data.texts) - again).max() > 0.1


def test_empty_and_missing_documents(model):
    assert model.predict([]).shape == (0,)
    np.testing.assert_allclose(model.predict_proba(["", None, "unheard"]), 1 / 3)


def test_links_of_the_wrong_shape_are_refused(model):
    with pytest.raises(ValueError, match=r"links has shape \(300, 60\)"):
        model.predict(DATA.texts[NEW], links=LINKS["links"].T)


def test_a_failed_fit_keeps_the_earlier_model(model):
    before = model.predict_proba(DATA.texts[NEW])
    with pytest.raises(ValueError, match="y has 2 labels"):
        model.fit(["other words"] * 3, ["a", "b"])
    np.testing.assert_array_equal(model.predict_proba(DATA.texts[NEW]), before)


def test_top_words_are_the_planted_ones(model):
    for code, words in enumerate(model.top_words(10).values()):
        assert np.isin(words, WORDS[100 * code : 100 * code + 100]).sum() >= 8


def test_an_explanation_names_the_planted_words_and_neighbours(model):
    row = 45 + model.label_distributions_[45:].max(axis=1).argmax()
    why, code = model.explain(row, 5), row % 3
    assert (why.label, why.confidence) == (DATA.truth[row], model.confidence_[row])
    assert np.isin([word for word, _ in why.words], WORDS[100 * code :][:100]).sum() >= 4
    assert [other % 3 for other, _ in why.documents] == [code] * 5
    assert row not in dict(why.documents)


def test_documents_contributions_add_up_to_the_logits(model):
    fitted, head = model.model_.fitted, model.model_.head
    views, contrast = model.model_.views(fitted.collection), np.array([1.0, -1.0, 0.0])
    logits = head.logits(views, fitted.codes) @ contrast
    if model.head == "mlp":
        active = head.embed(views, np.arange(300)) > 0
        logits -= (active * head.hidden_bias) @ head.output_weights @ contrast
    rest = [
        logits[row] - head.explain(views, fitted.codes, row, contrast).documents.sum()
        for row in range(50, 56)
    ]
    np.testing.assert_allclose(rest, rest[0], atol=1e-3)


def test_a_new_document_is_explained_by_its_own_words(model):
    why = model.explain(1, X=["", " ".join(WORDS[:30])])
    assert why.label == "art"
    assert set(dict(why.words)) <= set(WORDS[:30])
    assert why.words
    assert not why.documents
    assert model.explain(0, X=DATA.texts[NEW], **LINKS).documents


def test_suggestions_are_distinct_unlabelled_and_uncertain(model):
    rows = model.suggest(10)
    confidence = model.label_distributions_.max(axis=1)
    assert len(set(rows)) == 10
    assert not model.labelled_[rows].any()
    assert confidence[rows].mean() < confidence[45:].mean()
    assert sorted(model.suggest(255)) == list(range(45, 300))
    with pytest.raises(ValueError, match="only 255 documents are unlabelled"):
        model.suggest(256)


def test_the_first_suggestions_cover_every_class():
    data = planted(on_topic=0.6)
    rows = dsgc.suggest(data.texts, adjacency=data.adjacency, n=3)
    assert sorted(rows % 3) == [0, 1, 2]
    one_class = ["art"] + [None] * 299
    assert sorted(dsgc.suggest(data.texts, one_class, adjacency=data.adjacency, n=2) % 3) == [1, 2]
