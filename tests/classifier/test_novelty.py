"""Documents that are of none of the classes."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import dsgc_fast as dsgc
from dsgc_fast.classify.model import ClassifierOptions
from dsgc_fast.pipeline import fit_classifier, predict
from dsgc_fast.review import survey
from tests.reference.classifier import WORDS, planted
from tests.thesaurus import Thesaurus


def topics(n, kinds, seed=0):
    """Texts on ten words of their own topic, and the topics."""
    rng, truth = np.random.default_rng(seed), np.resize(kinds, n)
    own = truth[:, None] * 10 + rng.integers(10, size=(n, 12))
    words = np.where(rng.random((n, 12)) < 0.6, own, rng.integers(100, size=(n, 12)))
    return [" ".join(row) for row in WORDS[words]], truth


def fit(kinds, **options):
    texts, truth = topics(800, kinds)
    y = np.where((np.arange(800) < 40) & (truth < 3), truth, -1)
    return dsgc.DSGCClassifier(**options).fit(texts, y), truth


@pytest.mark.parametrize("documents", [True, False])
@pytest.mark.parametrize("encoder", [None, Thesaurus()], ids=["words", "encoder"])
def test_new_documents_of_an_unseen_class_stand_out(encoder, documents, tmp_path):
    model, _ = fit([0, 1, 2], encoder=encoder)
    assert model.missing_classes_ == []
    assert (model.novelty_ > 0.95).mean() < 0.15
    model.save(tmp_path / "model", documents=documents)
    loaded, (texts, truth) = dsgc.load(tmp_path / "model"), topics(400, [0, 1, 2, 3], seed=1)
    novelty = loaded.set_params(encoder=encoder).novelty(texts)
    assert roc_auc_score(truth == 3, novelty) > 0.95
    assert (novelty[truth < 3] > 0.95).mean() < 0.15
    if documents:
        np.testing.assert_array_equal(loaded.novelty_, model.novelty_)
        np.testing.assert_allclose(novelty, model.novelty(texts), atol=1e-4)


@pytest.mark.parametrize("documents", [True, False])
def test_a_few_known_words_among_unknown_ones_are_novel(documents, tmp_path):
    def with_new_words(texts, n, seed):
        letters = np.random.default_rng(seed).choice(list("qxzjkvw"), (len(texts), n, 7))
        return [" ".join([t, *map("".join, own)]) for t, own in zip(texts, letters, strict=True)]

    texts, truth = topics(800, [0, 1, 2])
    texts[::2] = with_new_words(texts[::2], 1, seed=0)
    fitted = dsgc.DSGCClassifier().fit(texts, np.where(np.arange(800) < 40, truth, -1))
    fitted.save(tmp_path / "model", documents=documents)
    model, new = dsgc.load(tmp_path / "model"), topics(200, [0, 1, 2], seed=1)[0]
    assert (model.novelty(with_new_words(new, 1, seed=1)) > 0.95).mean() < 0.2
    assert (model.novelty(with_new_words(new, 20, seed=1)) > 0.95).all()


def test_a_class_with_no_label_is_reported_and_its_documents_are_novel(tmp_path):
    fitted, truth = fit([0, 1, 2, 3])
    fitted.save(tmp_path / "model")
    model = dsgc.load(tmp_path / "model")
    (group,) = model.missing_classes_
    assert set(group.words) <= set(WORDS[30:40])
    assert (truth[group.rows] == 3).all()
    assert group.share == pytest.approx(0.26, abs=0.03)
    assert "missing" not in model.summary_
    assert roc_auc_score(truth == 3, model.novelty_) > 0.98
    texts, kinds = topics(200, [0, 1, 2, 3], seed=1)
    assert roc_auc_score(kinds == 3, model.novelty(texts)) > 0.95


@pytest.mark.parametrize("n_labels", [0, 3, 9])
def test_few_ordinary_documents_are_novel_beside_a_few_labels(n_labels):
    (texts, truth), names = topics(800, range(8)), dict(enumerate(WORDS[:80:10]))
    y = np.where(np.arange(800) < n_labels, truth, -1)
    model = dsgc.DSGCClassifier(classes=names).fit(texts, y)
    assert (model.novelty_ > 0.95).mean() < 0.1
    assert (model.novelty(topics(400, range(8), seed=1)[0]) > 0.95).mean() < 0.1


def test_a_labelled_text_is_never_novel_and_an_empty_one_always():
    data = planted()
    model = dsgc.DSGCClassifier().fit([*data.texts, data.texts[0], ""], [*data.y, None, None])
    assert model.novelty_[[0, 300, 301]].tolist() == [0, 0, 1]
    assert model.novelty([data.texts[0], "", "ζζζ"]).tolist() == [0, 1, 1]
    assert model.novelty([]).shape == (0,)


def test_documents_are_not_novel_for_lacking_the_fitted_ones_links():
    data, new = planted(900, on_topic=0.2, labels=10), planted(600, on_topic=0.2, seed=4)
    model = dsgc.DSGCClassifier().fit(data.texts, data.y, data.adjacency)
    for adjacency in (None, new.adjacency):
        assert (model.novelty(new.texts, adjacency) > 0.95).mean() < 0.15


def test_a_point_far_along_the_same_direction_is_novel():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    X = rng.normal(size=(300, 3)) + 6 * np.eye(3)[y]
    model = dsgc.DSGCClassifier().fit(X, np.where(np.arange(300) < 15, y, -1))
    near, far = model.novelty([[6, 0, 0], [40, 0, 0]])
    assert near < 0.5 < 0.95 < far


def test_a_model_without_the_score_says_so():
    model = dsgc.load(Path(__file__).parents[1] / "saved" / "v1" / "few-labels.dsgc")
    assert model.novelty_ is None
    with pytest.raises(ValueError, match="fit it again"):
        model.novelty(["refund"])


def test_novelty_is_worked_out_once_and_only_when_it_is_asked_for(monkeypatch, tmp_path):
    calls, find_missing = [], survey.find_missing
    monkeypatch.setattr(survey, "find_missing", lambda *a: calls.append(1) or find_missing(*a))
    model, _ = fit([0, 1, 2, 3])
    model.predict(["a text"])
    unasked = pickle.loads(pickle.dumps(model))
    assert not calls
    scores = model.to_frame()["novelty"]
    model.novelty(["a text"])
    model.save(tmp_path / "model")
    assert len(model.missing_classes_) == len(calls) == 1
    np.testing.assert_array_equal(unasked.novelty_, scores)


def test_novelty_is_the_same_whether_the_fit_works_it_out_or_not():
    data, options = planted(), ClassifierOptions()
    documents = options.read(data.texts, data.y, data.adjacency)
    early, late = (fit_classifier(documents, options, novelty=now) for now in (True, False))
    np.testing.assert_array_equal(predict(early).novelty, predict(late).novelty)
