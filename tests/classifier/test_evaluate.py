import numpy as np
import pytest
from sklearn import metrics

import dsgc_fast as dsgc
from dsgc_fast.review.evaluation import Scores, fold_splits, protocol_splits
from tests.reference.classifier import planted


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
    folds = np.array(list(fold_splits(codes, 4)))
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
    scores = Scores(metrics.confusion_matrix(true, predicted)[None])
    assert scores.macro_f1[0] == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    np.testing.assert_allclose(scores.recall, metrics.recall_score(true, predicted, average=None))
