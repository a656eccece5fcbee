"""A given number of clusters, where each topic is made of tight groups."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc


def nested(n_topics, n_groups):
    """Texts in groups of 20 to 45 rows, with each one's topic and group."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(n_topics * n_groups), rng.integers(20, 46, n_topics * n_groups))
    topics, texts = groups // n_groups, []
    for topic, group in zip(topics, groups, strict=True):
        broad = 10 * topic + rng.choice(10, 3, replace=False)
        narrow = 100 + 10 * group + rng.choice(10, 6, replace=False)
        numbers = [*broad, *narrow, *rng.integers(1_000, 1_200, 2)]
        texts.append(" ".join(f"{number * 2654435761 % 2**32:x}" for number in numbers))
    return texts, topics, groups


@pytest.mark.parametrize(("n_topics", "n_groups"), [(4, 3), (2, 5), (6, 2), (3, 7)])
def test_the_groups_join_into_their_topics(n_topics, n_groups):
    texts, topics, groups = nested(n_topics, n_groups)
    assert adjusted_rand_score(topics, dsgc.DSGCClustering(n_topics).fit_predict(texts)) > 0.98
    noise = np.random.default_rng(0).normal(size=(len(texts), 64))
    X = noise + 6 * np.eye(64)[topics] + 9 * np.eye(64)[10 + groups]
    assert adjusted_rand_score(topics, dsgc.DSGCClustering(n_topics).fit_predict(X)) > 0.98


@pytest.mark.parametrize("k", [2, 5, 7, 12])
def test_any_number_is_met_with_whole_groups(k):
    texts, _, groups = nested(4, 3)
    labels = dsgc.DSGCClustering(k, min_cluster_size=20).fit_predict(texts)
    assert len(set(labels)) == k
    assert len(set(zip(groups, labels, strict=True))) == 12
