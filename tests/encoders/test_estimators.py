"""An encoder's vectors, or a user's own, as a source of each estimator."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import dsgc_fast as dsgc
from dsgc_fast.features import embeddings, neighbours
from dsgc_fast.features.run import Run
from tests.thesaurus import Thesaurus, corpus, first

TEXTS, LABELS = corpus()
NEW, NEW_LABELS = corpus(30, seed=1)
Y = first(LABELS)


@pytest.fixture(scope="module")
def model():
    return dsgc.DSGCClassifier(encoder=Thesaurus()).fit(TEXTS, Y)


def test_it_labels_what_the_words_cannot(model):
    assert np.mean(dsgc.DSGCClassifier().fit(TEXTS, Y).transduction_ == LABELS) < 0.5
    assert np.mean(model.transduction_ == LABELS) > 0.98
    assert model.predict(NEW).tolist() == NEW_LABELS.tolist()
    assert not model.uninformed_.any()
    assert "The encoder is Thesaurus" in model.summary_
    assert pickle.loads(pickle.dumps(model)).predict(NEW).tolist() == NEW_LABELS.tolist()


def test_an_encoder_that_knows_nothing_is_outweighed():
    texts, labels = corpus(600, words=6, vocabulary=90)

    class Noise:
        def encode(self, texts):
            return np.random.default_rng(0).normal(size=(len(texts), 32))

    found = dsgc.DSGCClassifier(encoder=Noise()).fit(texts, first(labels, 15)).transduction_
    assert np.mean(found == labels) > 0.97


def test_its_vectors_travel_over_links():
    texts, links = [*TEXTS, "", "", ""], [[300, 301, 302], [30, 31, 32]]
    fitted = dsgc.DSGCClassifier(encoder=Thesaurus()).fit(texts, [*Y, None, None, None], links)
    assert fitted.transduction_[300:].tolist() == LABELS[:3].tolist()
    assert fitted.predict([""], links=[[0], [40]]).tolist() == [LABELS[40]]


def test_documents_of_every_kind_and_none(model, tmp_path):
    (path := tmp_path / "text").write_text(NEW[2])
    new = [NEW[0].split(), f"\ud800 {NEW[1]}", path, None, float("nan"), " "]
    assert model.predict(new)[:3].tolist() == NEW_LABELS[:3].tolist()
    assert model.predictions(new).uninformed.tolist() == [False] * 3 + [True] * 3
    assert model.predict_proba([""]).shape == (1, 3)
    assert model.predict([]).shape == (0,)


def test_a_long_document_is_read_throughout(model):
    filler = "and so on " * 100
    new = [filler * 3 + f" {NEW[0]}" * 20, filler + f"{NEW[1]} " * 20 + filler * 3]
    assert model.predict(new).tolist() == NEW_LABELS[:2].tolist()


def test_a_signature_is_not_encoded_unless_it_is_all_there_is():
    signature = "Sent from the help desk of a shop, which never asks for your pass-\nword."
    texts = corpus(words=5, vocabulary=150)[0]
    signed = [f"{text}\n{signature}" for text in texts]
    model = dsgc.DSGCClassifier(encoder=(encoder := Thesaurus())).fit(signed, Y)
    model.predict([f"re-\nply, 退款 {signature} {NEW[0]}", signature])
    assert (set(encoder.seen[:6]), set(encoder.seen[:300])) == (set(texts[:6]), set(texts))
    assert {f"re- ply, 退款 {NEW[0]}", " ".join(signature.split())} <= set(encoder.seen)


def test_each_text_is_encoded_once():
    dsgc.DSGCClassifier(encoder=(encoder := Thesaurus())).fit(TEXTS * 2, [*Y, *Y])
    assert sorted(text for text in encoder.seen if text in TEXTS) == sorted(TEXTS)


def test_explanations_give_words_and_similar_labelled_documents(model):
    why = model.explain(100)
    assert {word for word, _ in why.words[:3]} <= set(TEXTS[100].split())
    assert why.words
    assert sorted(row for row, _ in why.similar) == [1, 4]
    assert [row for row, _ in model.explain(1).similar] == [4]
    assert sorted(row for row, _ in model.explain(0, X=NEW).similar) == [0, 3]
    for code, words in enumerate(model.top_words(5).values()):
        assert [sum(word.encode()) % 3 for word in words] == [code] * 5


def test_suggest_and_evaluate():
    assert sorted(LABELS[dsgc.suggest(TEXTS, n=3, encoder=Thesaurus())]) == sorted(set(LABELS))
    result = dsgc.evaluate(TEXTS, LABELS, labels_per_class=2, n_splits=2, encoder=Thesaurus())
    assert min(scores.accuracy.min() for scores in result.scores.values()) > 0.95


def test_clusters_and_embeddings(tmp_path):
    clusters = dsgc.DSGCClustering(3, encoder=Thesaurus()).fit(TEXTS)
    assert len(set(zip(clusters.labels_, LABELS, strict=True))) == 3
    assert all(word.startswith("w") for words in clusters.top_words(3) for word in words)
    embedding = dsgc.DSGCEmbedding(2, encoder=Thesaurus(), normalize=True)
    points = embedding.fit_transform(TEXTS)
    for fitted in (clusters, embedding):
        fitted.save(tmp_path / type(fitted).__name__)
    clusters, embedding = (
        dsgc.load(tmp_path / name).set_params(encoder=Thesaurus())
        for name in ("DSGCClustering", "DSGCEmbedding")
    )
    assert clusters.predict(NEW).tolist() == clusters.labels_[:30].tolist()
    assert (embedding.transform(NEW) @ points[:3].T).argmax(axis=1).tolist() == [0, 1, 2] * 10


def test_smoothing_is_two_lazy_steps_over_the_ten_nearest(monkeypatch):
    points = np.random.default_rng(0).normal(size=(260, 8)).astype(np.float32)
    old, vectors = points[:250], points[:250].copy()
    distances = np.square(points[:, None] - old).sum(axis=2) + 1e9 * np.eye(260, 250)
    nearest, expected = np.argsort(distances, axis=1)[:, :10], points
    for _ in range(2):
        expected = (expected + expected[nearest].mean(axis=1)) / 2
    expected *= (np.linalg.norm(points, axis=1) / np.linalg.norm(expected, axis=1))[:, None]
    neighbours.Anchors.fit(vectors, np.arange(250), Run())[0].smooth(
        new := points[250:].copy(), Run()
    )
    np.testing.assert_allclose(np.vstack([vectors, new]), expected, atol=1e-4)

    monkeypatch.setattr(neighbours, "MAX_ANCHORS", 60)
    assert (
        np.mean(dsgc.DSGCClassifier(encoder=Thesaurus()).fit(TEXTS, Y).transduction_ == LABELS)
        > 0.98
    )


def test_a_saved_model_takes_back_its_own_encoder_alone(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = dsgc.load(tmp_path / "model")
    assert loaded.explain(100) == model.explain(100)
    with pytest.raises(ValueError, match=r"set_params\(encoder="):
        loaded.predict(NEW)
    with pytest.raises(ValueError, match="gives other vectors"):
        loaded.set_params(encoder=Thesaurus(seed=1)).predict(NEW)
    loaded.set_params(encoder=Thesaurus())
    np.testing.assert_allclose(loaded.predict_proba(NEW), model.predict_proba(NEW), atol=1e-6)


def test_a_model_saved_without_documents_holds_no_vector_of_one(model, tmp_path):
    model.save(tmp_path / "model", documents=False)
    loaded = dsgc.load(tmp_path / "model").set_params(encoder=Thesaurus())
    assert loaded.model_.space.texts.embeddings.anchors is None
    assert loaded.predict(NEW).tolist() == NEW_LABELS.tolist()


def test_a_distilled_model_reads_a_sample_and_predicts_with_no_encoder(tmp_path):
    texts, labels = corpus(930, words=1, vocabulary=4000)
    texts = [f"{text} item {row}" for row, text in enumerate(texts)]
    model = dsgc.DSGCClassifier(encoder=(encoder := Thesaurus()), distil=50)
    model.fit(texts[:900], first(labels[:900], 9))
    assert set(texts[:9]) <= set(encoder.seen)
    assert 50 <= len(set(encoder.seen) & set(texts)) <= 59
    assert "distilled" in model.summary_
    assert np.mean(model.transduction_ == labels[:900]) > 0.95
    model.save(tmp_path / "model")
    found = dsgc.load(tmp_path / "model").predict([text + " again" for text in texts[:900]])
    assert np.mean(found == labels[:900]) > 0.95


def test_auto_distils_past_its_cost_and_none_never_does(monkeypatch, model):
    assert "distilled" not in model.summary_
    monkeypatch.setattr(embeddings, "AUTO_BYTES", 2_000)
    assert "distilled" in clone(model).fit(TEXTS, Y).summary_
    assert "distilled" not in clone(model).set_params(distil=None).fit(TEXTS, Y).summary_


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, lambda rows: np.array(rows)[:, :3]])
def test_a_matrix_beside_the_texts(form, tmp_path):
    def both(texts):
        return dsgc.WithVectors(texts, form(Thesaurus().encode(texts)))

    dsgc.DSGCClassifier().fit(both(TEXTS), Y).save(tmp_path / "model")
    model = dsgc.load(tmp_path / "model")
    assert np.mean(model.transduction_ == LABELS) > 0.98
    assert model.predict(both(NEW)).tolist() == NEW_LABELS.tolist()
    with pytest.raises(ValueError, match="WithVectors"):
        model.predict(NEW)
    with pytest.raises(ValueError, match="2 columns"):
        model.predict(dsgc.WithVectors(NEW, np.ones((30, 2))))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_copies_have_the_same_text_and_the_same_row(form):
    rows = np.random.default_rng(0).normal(size=(40, 20))
    X = dsgc.WithVectors(TEXTS[:40] * 3, form(np.vstack([rows, rows, -rows])))
    model = dsgc.DSGCClassifier().fit(X, [*LABELS[:40]] * 3)
    assert "from 80 labels" in model.summary_


def test_texts_that_differ_in_punctuation_alone_are_each_encoded():
    dsgc.DSGCClustering(2, encoder=(encoder := Thesaurus())).fit(["ok?", "ok!", "no", "yes"])
    assert {"ok?", "ok!"} <= set(encoder.seen)


def test_an_encoder_that_knows_no_english_is_still_itself():
    encoder = Gives(
        lambda texts: np.array(Thesaurus().encode(texts)) * [[t[0] == "w"] for t in texts]
    )
    assert dsgc.DSGCClassifier(encoder=encoder).fit(TEXTS, Y).predict(NEW[:1]) == ["billing"]


class Gives:
    def __init__(self, make):
        self.encode = make


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"encoder": 3}, TEXTS, "object with encode"),
        ({"encoder": "/no/such/folder"}, TEXTS, "not a folder that holds"),
        ({"encoder": "no name!"}, TEXTS, "neither a folder nor"),
        ({"encoder": Gives(lambda texts: np.ones((2, 4)))}, TEXTS, "a vector for each text"),
        ({"encoder": Gives(lambda texts: [[np.nan]] * len(texts))}, TEXTS, "NaN"),
        ({"encoder": Thesaurus(), "distil": "all"}, TEXTS, "distil must be"),
        ({"encoder": Thesaurus(), "head": "mlp"}, TEXTS, "paper's method"),
        ({"encoder": Thesaurus()}, np.ones((300, 2)), "applies to texts"),
        ({"encoder": Thesaurus()}, TEXTS[:4], "300 labels"),
        ({"encoder": Thesaurus()}, dsgc.WithVectors(TEXTS, np.ones((300, 2))), "of their own"),
        ({}, dsgc.WithVectors(TEXTS, np.ones((7, 2))), "7 vectors for 300 texts"),
        ({}, dsgc.WithVectors(np.ones((300, 2)), TEXTS), "texts first"),
    ],
)
def test_bad_options(options, X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dsgc.DSGCClassifier(**options).fit(X, Y)
