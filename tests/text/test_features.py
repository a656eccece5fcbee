"""``TextFeatures`` against scikit-learn's tf-idf."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer

import dsgc_fast as dsgc
from dsgc_fast.graphs.counts import Weights, Window
from dsgc_fast.graphs.ppmi import ppmi_from_tokens
from dsgc_fast.job import start_job
from dsgc_fast.text.tfidf import TextSettings, Tfidf
from tests.reference.words import random_corpus, same_bytes

TEXTS = ["The graph of words x 404", "a graph and more WORDS x 404 words", "lonely"]


@pytest.mark.parametrize("off", [None, "sublinear_tf", "use_idf", "normalize"])
def test_rows_equal_scikit_learns(off, instruction_set):
    texts, new = ([" ".join(tokens) for tokens in random_corpus(s, longest=400)] for s in (0, 1))
    features = dsgc.TextFeatures.paper(
        keep_digits=True, max_features=30, **({off: False} if off else {})
    )
    X = features.fit_transform(texts)
    peer = TfidfVectorizer(
        vocabulary=features.vocabulary_,
        sublinear_tf=off != "sublinear_tf",
        use_idf=off != "use_idf",
        norm=None if off == "normalize" else "l2",
    )
    assert (X.dtype, X.shape) == (np.float32, (len(texts), 30))
    assert_allclose(X.toarray(), peer.fit_transform(texts).toarray(), rtol=1e-6)
    assert_allclose(features.transform(new).toarray(), peer.transform(new).toarray(), rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, ["words", "graph"]),
        ({"keep_digits": True}, ["words", "404", "graph"]),
        ({"keep_single_letters": True}, ["words", "graph", "x"]),
        ({"min_df": 1}, ["words", "graph", "lonely"]),
        ({"max_features": 1}, ["words"]),
        ({"stop_words": ["graph"]}, ["words"]),
        ({"tokenizer": str.split}, ["graph", "words"]),
    ],
)
def test_each_option_of_the_vocabulary(options, words):
    assert list(dsgc.TextFeatures.paper(**options).fit(TEXTS).get_feature_names_out()) == words


def test_single_han_characters_are_kept():
    assert list(dsgc.TextFeatures.paper().fit(["是 é", "是 é"]).vocabulary_) == ["是"]


def test_empty_documents_keep_their_place():
    X = dsgc.TextFeatures.paper().fit_transform(["", "red fox", None, float("nan"), "red\nfox", []])
    assert_array_equal(np.diff(X.indptr), [0, 2, 0, 0, 2, 0])


def test_no_documents_give_no_rows():
    assert dsgc.TextFeatures.paper().fit(TEXTS).transform([]).shape == (0, 2)


def test_each_path_in_a_list_is_one_row(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for path, text in zip(paths, TEXTS, strict=True):
        path.write_text(text.replace(" ", "\n"))
    assert same_bytes(*(dsgc.TextFeatures.paper().fit_transform(X) for X in (paths, TEXTS)))


def test_one_pass_feeds_both_x_and_f():
    settings = dsgc.TextFeatures.paper(keep_digits=True).settings
    with start_job() as job:
        tfidf, documents, usage = Tfidf.fit(settings, iter(random_corpus(0)), job)
        tokens = documents.encoded(usage.rows, job)
        graph = ppmi_from_tokens(tokens, Window(20, "inverse_distance"), Weights(), job)
    again = dsgc.ppmi_graph(random_corpus(0), vocabulary=tfidf.words)
    assert same_bytes(graph.adjacency, again.adjacency)


@pytest.mark.parametrize(
    ("texts", "named"),
    [(["red", "fox"], "min_df=2"), (["404", "404"], "keep_digits=True"), (["", "?"], "no words")],
)
def test_nothing_left_names_the_option(texts, named):
    with pytest.raises(ValueError, match=named):
        dsgc.TextFeatures.paper().fit(texts)


@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_copies_give_the_same_rows(tokenizer, tmp_path):
    features = dsgc.TextFeatures.paper(tokenizer=tokenizer, stop_words={"of"}).fit(TEXTS)
    features.save(tmp_path / "features")
    copies = dsgc.load(tmp_path / "features"), pickle.loads(pickle.dumps(features))
    for copy in (*copies, clone(features).fit(TEXTS)):
        assert same_bytes(copy.transform(TEXTS), features.transform(TEXTS))
    with pytest.raises(NotFittedError):
        clone(features).transform(TEXTS)


def test_a_custom_tokenizer_is_asked_for_on_loading(tmp_path):
    features = dsgc.TextFeatures.paper(tokenizer=str.splitlines, min_df=1).fit(["red fox"])
    features.save(tmp_path / "features")
    with pytest.raises(ValueError, match="tokenizer="):
        dsgc.load(tmp_path / "features")
    assert (
        dsgc.load(tmp_path / "features", tokenizer=str.splitlines).transform(["red fox"]).nnz == 1
    )


TICKETS = ["the refund of my bill", "the reset of my password", "a wrong bill", "密码 password"]
LABELS = ["billing", "login", "billing", "login"]


def probabilities(features, texts, **options):
    model = dsgc.DSGCClassifier(features=features, **options).fit(TICKETS, LABELS)
    return model.predict_proba(texts)


@pytest.mark.parametrize("graph", ["auto", dsgc.ppmi_graph(TICKETS)], ids=["auto", "word graph"])
def test_the_defaults_are_the_estimators(graph):
    assert dsgc.TextFeatures().settings == TextSettings()
    new = ["pasword", "<b>refunds</b>", "密码"]
    given = probabilities(dsgc.TextFeatures(max_features=5000), new, attribute_filter=graph)
    assert_array_equal(given, probabilities(None, new, attribute_filter=graph))


@pytest.mark.parametrize(
    ("options", "dropped"),
    [({"stop_words": ["passwords"]}, "passwords"), ({"keep_digits": False}, "password1")],
)
def test_an_unknown_word_counts_by_its_spelling_unless_a_setting_drops_it(options, dropped):
    unknown, ignored, empty = probabilities(dsgc.TextFeatures(**options), ["pasword", dropped, ""])
    assert unknown[1] > empty[1]
    assert_array_equal(ignored, empty)


def test_the_papers_method_says_when_the_features_are_not_the_papers():
    def summary(features):
        return dsgc.DSGCClassifier(head="mlp", features=features).fit(TICKETS, LABELS).summary_

    assert "TextFeatures.paper()" in summary(dsgc.TextFeatures(max_features=50))
    assert "TextFeatures.paper()" not in summary(dsgc.TextFeatures.paper(max_features=50))
