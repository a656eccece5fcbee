import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.evaluation import protocol_splits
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
