import numpy as np
import pytest
from sklearn import metrics

import dsgc_fast as dsgc
from dsgc_fast.classify.folds import fold_splits
from dsgc_fast.review.evaluation import MultilabelScores, Scores, protocol_splits
from dsgc_fast.review.suspects import find_suspects
from tests.reference.classifier import WORDS, planted


def test_splits_follow_the_protocol():
    y = np.arange(60) % 3
    for seed, shown in enumerate(protocol_splits(y, 4, 3)):
        rng = np.random.default_rng(seed)
        rows = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:4] for c in range(3)])
        assert sorted(rows) == np.flatnonzero(shown >= 0).tolist()
        assert (shown[rows] == y[rows]).all()


def test_a_score_is_that_of_a_fit_on_the_split():
    data = planted()
    result = dsgc.evaluate(
        data.texts, data.truth, adjacency=data.adjacency, labels_per_class=3, n_splits=1
    )
    assert list(result.scores)[:4] == ["X", "GX", "XF", "GXF"]
    codes = np.arange(300) % 3
    shown = next(protocol_splits(codes, 3, 1))
    model = dsgc.DSGCClassifier(node_filter=None, attribute_filter=None).fit(data.texts, shown)
    expected = (model.transduction_ == codes)[shown < 0].mean()
    assert result.scores["X"].accuracy[0] == pytest.approx(expected)
    assert f"{100 * expected:.1f}" in str(result)


def test_too_few_labels_to_test_on():
    data = planted()
    with pytest.raises(ValueError, match="lower labels_per_class"):
        dsgc.evaluate(data.texts, data.y, labels_per_class=5)


def test_folds_hide_each_label_once_and_keep_every_class():
    codes = np.array([0] * 7 + [1] * 2 + [2] + [-1] * 5)
    folds = np.array(list(fold_splits(codes, None, np.arange(15), 4)))
    assert (folds != codes).sum(axis=0).tolist() == [1] * 9 + [0] * 6
    assert all(set(fold) == {-1, 0, 1, 2} for fold in folds)


def test_a_partly_labelled_table_is_cross_validated():
    data = planted(labels=10, on_topic=0.2)
    data.y[-1] = "rare"
    result = dsgc.evaluate(data.texts, data.y, n_splits=3)
    assert list(result.scores) == ["X", "XF", "auto"]
    assert result.scores["auto"].confusions.sum() == 30
    for part in ("30 labels in 3 folds", "macro-F1", "recall", "untested", "is taken for"):
        assert part in str(result)


def test_the_measures_are_scikit_learns():
    true, predicted = np.random.default_rng(0).integers(4, size=(2, 50))
    scores = Scores(
        metrics.confusion_matrix(true, predicted)[None], np.mean([true == predicted], 1)
    )
    assert scores.macro_f1[0] == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    np.testing.assert_allclose(scores.recall, metrics.recall_score(true, predicted, average=None))


def test_the_measures_of_several_labels_are_scikit_learns():
    true, predicted = np.random.default_rng(0).random((2, 50, 4)) < [0.1, 0.3, 0.5, 0.7]
    tables = metrics.multilabel_confusion_matrix(true, predicted)[None]
    scores = MultilabelScores(tables, np.array([metrics.accuracy_score(true, predicted)]))
    for found, average in (scores.micro_f1, "micro"), (scores.macro_f1, "macro"):
        assert found == pytest.approx([metrics.f1_score(true, predicted, average=average)])
    np.testing.assert_allclose(scores.recall, metrics.recall_score(true, predicted, average=None))


def test_near_copies_cannot_vouch_for_each_other():
    """Each labelled text has a near copy, and the labels say nothing of the words."""
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS, 30)) for _ in range(300)]
    forwards = [f"{text} fwd" for text in texts[:40]]
    # Shuffled words, so that the copy is no repeated passage.
    X = [*(" ".join(rng.permutation(text.split())) for text in forwards), *texts]
    y = [*[0, 1] * 40, *[None] * 260]
    assert dsgc.evaluate(X, y, n_splits=5).scores["X"].accuracy[0] < 0.75
    suspects = find_suspects(dsgc.DSGCClassifier().fit(X, y).model_)
    assert np.mean(suspects.support > 0.5) < 0.75
