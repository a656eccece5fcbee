import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

import dsgc_fast as dsgc
from dsgc_fast.classify import positive_unlabelled
from dsgc_fast.classify.model import ClassifierOptions
from dsgc_fast.corpus.filtering import thresholds
from dsgc_fast.corpus.filtering.learning import Examples, learn
from tests import thesaurus
from tests.filtering.conftest import texts_about


def scores(learned, texts):
    probabilities = dsgc.DSGCClassifier.from_model(learned.model).predict_proba(texts)
    return np.log(probabilities[:, 1] / probabilities[:, 0])


def test_the_solver_finds_the_minimum_of_each_column(monkeypatch):
    monkeypatch.setattr(positive_unlabelled, "ITERATIONS", 60)
    rng = np.random.default_rng(0)
    X, costs = rng.normal(size=(200, 8)).astype("f4"), rng.random((200, 2), "f4")
    y = X[:, 0] + rng.normal(size=200) > 1
    wanted, unwanted = costs * y[:, None], costs * ~y[:, None]
    found = positive_unlabelled._logistic(lambda a: X @ (X.T @ a), wanted, unwanted)[2]
    for column in range(2):
        expected = LogisticRegression(tol=1e-8).fit(X, y, costs[:, column]).decision_function(X)
        np.testing.assert_allclose(found[:, column], expected, atol=0.01)


@pytest.mark.parametrize(("n_wanted", "n_others"), [(2, 2000), (400, 400)])
def test_wanted_rows_in_the_sample_cost_no_recall(n_wanted, n_others):
    others = texts_about(1 + np.arange(n_others) % 9, 1)
    sample, unseen = texts_about([0] * n_wanted, 2), texts_about([0] * 300, 3)
    learned = learn(Examples(texts_about([0] * 60, 4)), sample + others, ClassifierOptions())
    threshold = thresholds.threshold_for_recall(0.9, learned.held_out)
    assert np.mean(scores(learned, unseen + sample) > threshold) >= 0.9
    assert np.mean(scores(learned, others) > threshold) < 0.15
    assert not learned.foreign_words
    # With no threshold, it keeps about as many rows as are wanted.
    assert np.sum(scores(learned, sample + others) > 0) == pytest.approx(n_wanted, 0.4, 4)


def test_unwanted_examples_split_what_the_sample_cannot():
    def mixed(second, n, seed):
        pairs = texts_about([0] * n, seed), texts_about([second] * n, seed + 1)
        return list(map(" ".join, zip(*pairs, strict=True)))

    sample, tested = texts_about(3 + np.arange(500) % 7, 0), mixed(1, 99, 1) + mixed(2, 99, 3)
    wanted = texts_about([0] * 30, 5)
    without, given = (
        average_precision_score(
            np.arange(198) < 99,
            scores(learn(Examples(wanted, unwanted), sample, ClassifierOptions()), tested),
        )
        for unwanted in ([], mixed(2, 30, 6))
    )
    assert given > without + 0.15


def test_a_description_finds_rows_without_its_words():
    topics = np.arange(600) % 10
    sample = texts_about(topics, 1)
    about = " ".join(sample[0].split()[:3])
    learned = learn(Examples(descriptions=[about]), sample, ClassifierOptions())
    assert average_precision_score(topics == 0, scores(learned, sample)) > 0.9
    assert not len(learned.held_out)


def test_an_encoder_is_distilled_and_reads_no_example():
    texts, topics = thesaurus.corpus(900, vocabulary=600)
    wanted, sample, encoder = texts[:30:3], texts[30:], thesaurus.Thesaurus()
    options = ClassifierOptions(encoder=encoder, distil=200, attribute_filter=None)
    learned = learn(Examples(wanted), sample, options)
    n_seen = len(encoder.seen)
    assert average_precision_score(topics[30:] == topics[0], scores(learned, sample)) > 0.9
    assert len(encoder.seen) == n_seen
    assert len(set(encoder.seen) & set(texts)) == 200
    assert set(encoder.seen).isdisjoint(wanted)


@pytest.mark.parametrize("n", [29, 30, 300])
def test_the_threshold_is_the_highest_order_statistic_that_is_95_percent_sure(n):
    held_out = np.random.default_rng(0).permutation(n).astype(float)
    threshold = thresholds.threshold_for_recall(0.9, held_out)
    n_missed = np.sum(held_out < threshold)
    assert stats.binom.cdf(n_missed, n, 0.1) <= 0.05 < stats.binom.cdf(n_missed + 1, n, 0.1)
    assert 0.9 <= thresholds.Recall.above(threshold, held_out).bound < 0.91


def test_many_scores_are_counted_in_wider_bins(monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_BINS", 2_000)
    rng, counts = np.random.default_rng(0), thresholds.ScoreCounts("language")
    codes = rng.integers(2, size=(20, 1000))
    found = rng.normal(size=codes.shape) + 5 * codes
    for block in zip(found, codes, strict=True):
        counts.add(block[0], ["low", "high"], block[1])
    own, _ = counts.thresholds_by_value(0.1)
    assert counts.width > thresholds.FIRST_WIDTH
    for code, value in enumerate(["low", "high"]):
        assert np.mean(found[codes == code] > own[value]) == pytest.approx(0.1, abs=0.002)


def test_rare_values_share_a_threshold():
    counts = thresholds.ScoreCounts("site")
    counts.add(np.arange(100.0), ["big"], np.zeros(100, int))
    counts.add(-np.arange(20.0), [f"site {n}" for n in range(20)], np.arange(20))
    own, other = counts.thresholds_by_value(0.1)
    assert own == {"big": pytest.approx(89.5, abs=0.01)}
    assert other == pytest.approx(-1.5, abs=0.01)
