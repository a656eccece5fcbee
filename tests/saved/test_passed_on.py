"""A model that is passed on spells out no link value, and without documents no rare word."""

from pathlib import Path

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast._native.text import Vocabulary
from dsgc_fast.features.run import Run
from dsgc_fast.io.archive import read_archive
from dsgc_fast.saved import version2
from tests.saved.record import N, texts
from tests.thesaurus import Thesaurus

SECRET = "zq81hunterx"
# The first row has a label, and the last is a copy of it. The second form shares its n-grams.
TEXTS = [f"{texts(N, 0)[0]} {SECRET} {SECRET} {SECRET}2", *texts(N, 0)[1:]]
TEXTS = [f"{text} only{row}" for row, text in enumerate(TEXTS)]
TEXTS.append(TEXTS[0])
Y = [row % 3 if row < 45 else None for row in range(N + 1)]
NEW = texts(30, 1)
EVERY_WORD = {"min_df": 1, "keep_digits": True}
DISTILLED = {"encoder": Thesaurus(), "distil": 30}
MODELS = {
    "classifier": lambda: dsgc.DSGCClassifier(),
    "distilled": lambda: dsgc.DSGCClassifier(**DISTILLED),
    "no idf": lambda: dsgc.DSGCClassifier(
        features=dsgc.TextFeatures.paper(use_idf=False, **EVERY_WORD)
    ),
    "word graph": lambda: dsgc.DSGCClassifier(attribute_filter=dsgc.ppmi_graph(TEXTS)),
    "clustering": lambda: dsgc.DSGCClustering(3),
    "distilled clustering": lambda: dsgc.DSGCClustering(3, **DISTILLED),
    "named": lambda: dsgc.DSGCClustering(3, namer=lambda words, _: f"Novel {words[0]} {SECRET}"),
    "embedding": lambda: dsgc.DSGCEmbedding(3),
    "distilled embedding": lambda: dsgc.DSGCEmbedding(3, **DISTILLED),
}


def answer(model):
    methods = (getattr(model, name, None) for name in ("predict_proba", "predict", "transform"))
    return next(filter(None, methods))(NEW)


def passed_on(model, path):
    model.save(path, documents=False)
    assert SECRET.encode() not in path.read_bytes()
    return dsgc.load(path)


@pytest.mark.parametrize("name", MODELS)
def test_a_word_of_one_document_is_dropped_and_other_words_count_as_before(name, tmp_path):
    # With features of one's own, a copy counts as a second document.
    n = N if name == "no idf" else N + 1
    model = MODELS[name]().fit(TEXTS[:n], Y[:n])
    model.save(whole := tmp_path / "whole")
    assert SECRET.encode() in whole.read_bytes()
    for each in (model, dsgc.load(whole)):
        bare = passed_on(each, tmp_path / "bare")
        assert not [word for word in bare.features_.vocabulary_ if word.startswith("only")]
        if name.startswith("distilled"):  # Its anchors go with the documents.
            assert answer(bare).shape == answer(model).shape
        else:
            np.testing.assert_allclose(answer(bare), answer(model), atol=1e-5)


def test_the_perceptron_drops_its_rare_words(tmp_path):
    model = dsgc.DSGCClassifier(head="mlp", features=dsgc.TextFeatures.paper(**EVERY_WORD))
    model.fit(TEXTS[:N], Y[:N])
    np.testing.assert_allclose(answer(passed_on(model, tmp_path / "m")), answer(model), atol=1e-5)


def test_no_ngram_of_the_word_is_left_but_those_of_two_documents_are(tmp_path):
    def n_known(model, word):
        with Run().job() as job:
            return model.model_.space.texts.ngrams.spell(Vocabulary([word]), job).nnz

    model = dsgc.DSGCClassifier().fit(TEXTS, Y)
    bare = passed_on(model, tmp_path / "model")
    assert (n_known(model, SECRET), n_known(bare, SECRET)) == (21, 0)
    assert n_known(bare, "only") == n_known(model, "only") > 0


def test_a_topic_of_one_document_loses_its_rare_keywords_but_a_given_name_stays(tmp_path):
    rows = ["late parcel", "my parcel", f"password {SECRET}", "my password", "my bill"]
    model = dsgc.DSGCClustering(4).fit(rows)
    assert SECRET in "".join(model.names_)
    model.names_[model.labels_[4]] = "A bill"
    names = passed_on(model, tmp_path / "model").names_
    assert names[model.labels_[4]] == "A bill"
    assert names[model.labels_[2]].startswith("password")


@pytest.mark.filterwarnings("ignore:the documents span", "ignore:found only")
@pytest.mark.parametrize("name", ["classifier", "clustering", "embedding"])
def test_a_model_with_no_shared_word_is_saved_with_a_warning(name, tmp_path):
    model = MODELS[name]().fit(["refund", SECRET, "parcel"], [0, 1, 2])
    with pytest.warns(UserWarning, match="save it with the documents"):
        assert np.isfinite(answer(passed_on(model, tmp_path / "model"))).all()


@pytest.mark.parametrize("rows", [TEXTS, TEXTS[1:4], texts(N, 0)])
@pytest.mark.parametrize("options", [{}, EVERY_WORD, EVERY_WORD | {"discount_repeats": True}])
def test_the_rare_words_of_an_older_file_follow_from_its_idf(rows, options):
    state = dsgc.TextFeatures.paper(**options).fit(rows).tfidf_.to_state()
    rare = state.pop("rare")
    found = version2.upgrade("text_features", state)["rare"]
    assert found[rare].all()
    assert options.get("discount_repeats") or not found[~rare].any()


@pytest.fixture(scope="module", params=["classifier", "clustering"])
def model(request):
    return MODELS[request.param]().fit(TEXTS[:N], Y[:N])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["ann@a.org", "bo@b.org", "", None], ["bo@b.org", "cy@c.org", "", None]),
        (["ann@a.org; bo@b.org", "bo@b.org"], ["ann@a.org", "cy@c.org;bo@b.org"]),
        (["ann@a.org", "bo@b.org"], ["ann@a.org;bo@b.org"]),
        (["ann@a.org", "bo@b.org"], ["cy@c.org|bo@b.org"]),
        (["a.org;17", "a.org;18"], ["a.org;18", "a.org;19"]),
        ([["ann@a.org", "bo@b.org"], "['bo@b.org']"], [["bo@b.org"], "['ann@a.org']"]),
        ([7, 8, float("nan"), float("nan")], [8, float("nan")]),
    ],
)
def test_link_values_are_hashed_and_still_link(model, old, new, tmp_path):
    column, path = (old * N)[:N], tmp_path / "model"
    model.save(path, groups={"sender": column})
    dsgc.load(path).save(path)
    assert b".org" not in path.read_bytes()
    saved = dsgc.load(path).groups_["sender"]
    links, right = (dsgc.link_by(new, fitted=[each], max_links=N) for each in (saved, column))
    assert right.nnz > 0
    assert (links != right).nnz == 0


def test_two_files_hash_one_value_differently(tmp_path):
    model, hashes = dsgc.DSGCClassifier().fit(TEXTS[:4], Y[:4]), []
    for other in "xy":
        model.save(tmp_path / "model", groups={"sender": ["a", "a", "a", other]})
        hashes += read_archive(tmp_path / "model")[1]["groups"]["sender"]["hashes"].tolist()
    assert len(set(hashes)) == 4


def test_the_values_of_an_older_file_link_and_are_hashed_when_it_is_saved_again(tmp_path):
    old = dsgc.load(Path(__file__).with_name("linked-0.2.dsgc"))
    assert old.groups_["sender"][:2] == ("user0@example.org", "user1@example.org")
    old.save(tmp_path / "model")
    assert b"example.org" not in (tmp_path / "model").read_bytes()
    for model in (old, dsgc.load(tmp_path / "model")):
        links = dsgc.link_by(["user1@example.org"], fitted=[model.groups_["sender"]])
        assert links.indices.tolist() == list(range(1, 12, 3))
        assert model.predict([""], links=links).tolist() == [1]
