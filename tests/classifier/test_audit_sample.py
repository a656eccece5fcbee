"""An audit's sample: its rare classes, its weights, and what happens if it is spoiled."""

import copy

import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

import dsgc_fast as dsgc
from benches.defaults.audits import audits
from dsgc_fast.review.audit_sample import Strata

N = 4000
TRUTH = (np.arange(N) % 50 == 0).astype(np.intp)
X = np.random.default_rng(0).normal(size=(N, 4)) + 1.3 * TRUTH[:, None]
LABELLED = 1000


@pytest.fixture(scope="module")
def fitted():
    return dsgc.DSGCClassifier().fit(X, np.where(np.arange(N) < LABELLED, TRUTH, -1))


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


def strata(sizes):
    return Strata.from_decisions(np.repeat(np.eye(len(sizes), dtype=bool), sizes, axis=0))


def test_a_rare_class_is_measured(model):
    rows, guess = model.audit_sample(), model.transduction_
    assert guess[rows].sum() >= min(guess[LABELLED:].sum(), 70) > 3 * guess[LABELLED:].sum() / 10
    result = model.audit(rows, TRUTH[rows], precision=0.9)
    assert result.classes[1].n_audited == guess[rows].sum()
    assert result.baseline == (0, pytest.approx(0.98, abs=0.015))
    assert "Always guessing the largest class, 0, gives" in str(result)
    assert str(result.classes[1].recall) in str(result)
    assert "promises nothing for the rare classes" in str(result)


def test_the_intervals_hold_for_a_rare_class(model):
    found = audits(model, TRUTH, 100)
    assert 10 < found["recall"] < 90
    assert min(found[f"{name} held"] for name in ("accuracy", "precision", "recall")) >= 90
    assert found["precision width"] < 40
    assert found["recall width"] < 75


def test_with_every_answer_the_figures_are_the_plain_ones():
    truth = np.c_[X[:600, 0] > 0, X[:600, 1] > 1, X[:600, 0] <= 0]
    y = [np.flatnonzero(row).tolist() if at < 60 else None for at, row in enumerate(truth)]
    model = dsgc.DSGCClassifier(multilabel=True).fit(X[:600], y)
    rows = model.audit_sample(1000)
    result = model.audit(rows, [np.flatnonzero(row).tolist() for row in truth[rows]])
    for name, score in {"precision": precision_score, "recall": recall_score}.items():
        found = [getattr(each, name).value for each in result.classes.values()]
        assert found == pytest.approx(score(truth[60:], model.transduction_[60:], average=None))
    alone = truth[60:] & ~truth[60:, [1]]
    assert result.baseline.accuracy == pytest.approx(alone.mean(axis=0).max())


@pytest.mark.parametrize("sizes", [[4900, 100], [3000, 900, 5], list(range(5, 155))], ids=len)
def test_the_weights_undo_the_topping_up(sizes):
    found = strata(sizes)
    samples = [found.draw(seed)[:300] for seed in range(100)]
    rows = np.concatenate(samples)
    totals = np.bincount(found.codes[rows], found.weights(samples[0])[rows])
    for part in np.array_split(np.arange(len(sizes)), min(len(sizes), 3)):
        share = found.sizes[part].sum() / sum(sizes)
        assert totals[part].sum() / totals.sum() == pytest.approx(share, rel=0.05)
    assert all(len(set(found.codes[some])) == len(sizes) for some in samples)


def test_a_place_in_the_sample_does_not_show_the_guess():
    found = strata([4900, 100])
    rare = np.array([found.codes[found.draw(seed)[:300]] for seed in range(200)])
    assert rare.mean(axis=0).max() < 0.4
    for lag in range(1, 9):
        assert rare[:, lag:][rare[:, :-lag] == 1].mean() < 0.35


def test_a_sample_may_be_sorted_cut_short_or_drawn_in_another_process(model, fitted):
    rows = model.audit_sample(random_state=7)[:200]
    assert rows.tolist() == model.audit_sample(200, random_state=7).tolist()
    expected = str(model.audit(rows, TRUTH[rows]))
    for each in model, fitted:
        assert str(each.audit(np.sort(rows), TRUTH[np.sort(rows)])) == expected


@pytest.mark.parametrize("seed", [[0, 1], 5], ids=["the sample of 0.2.0", "the user's own"])
def test_a_uniform_sample_has_equal_weights(model, seed):
    rows = np.random.default_rng(seed).permutation(np.arange(LABELLED, N))[:300]
    result = model.audit(rows, TRUTH[rows], precision=0.9)
    assert result.accuracy == (model.transduction_ == TRUTH)[rows].mean()
    assert result.levels[-1].n_audited == 300


@pytest.mark.filterwarnings("ignore:rows that are not of")
@pytest.mark.parametrize(("n", "arrange"), [(600, np.sort), (N, np.array)])
def test_deleted_misses_do_not_raise_the_figures(model, n, arrange):
    rows, right = model.audit_sample(n, random_state=3), model.transduction_ == TRUTH
    honest, kept = model.audit(rows, TRUTH[rows]), arrange(rows[right[rows]])
    with pytest.warns(UserWarning, match="are gone count as mistakes"):
        spoiled = model.audit(kept, TRUTH[kept])
    assert spoiled.accuracy == pytest.approx(honest.accuracy, abs=0.005)
    assert spoiled.classes[1].recall.low < honest.classes[1].recall.value


def test_added_rows_are_left_out(model):
    rows = model.audit_sample(N)
    padded = np.r_[rows[:300], rows[1000::20]]
    with pytest.warns(UserWarning, match="are left out: 100"):
        result = model.audit(padded, TRUTH[padded])
    assert str(result) == str(model.audit(rows[:300], TRUTH[rows[:300]]))


def test_a_sample_that_another_fit_topped_up_is_cut_to_its_uniform_part():
    rows = strata([100, 4900]).draw(0)[:300]
    match = strata([4900, 100]).recognise(rows, [0])
    assert not match.topped_up
    assert 200 < len(match.rows) == np.isin(match.rows, rows).sum()


def test_the_surest_rows_guarantee_nothing(model):
    rows = LABELLED + np.argsort(-model.confidence_[LABELLED:])[:600]
    with pytest.raises(ValueError, match="no random sample"):
        model.audit(rows, TRUTH[rows], precision=0.95)
    assert model.min_confidence_ is None


def test_new_documents_are_topped_up_too(model):
    rows = model.audit_sample(100, X=X[::-1])
    assert rows.max() < N - LABELLED
    rare = model.predict(X[::-1])[: N - LABELLED]
    assert rare[rows].sum() >= min(rare.sum(), 20) > 10
    assert model.audit(rows, TRUTH[::-1][rows], X=X[::-1]).accuracy > 0.93


def test_a_pool_is_drawn_from_and_weighted_as_its_corpus_is():
    lengths, sizes = [900, 500, 40], np.array([90_000, 5_000, 40])
    decisions = np.repeat(np.eye(3, dtype=bool), lengths, axis=0)
    pool, whole = (
        Strata.from_decisions(decisions, np.repeat(sizes / lengths, lengths)),
        strata(sizes),
    )
    for topped_up in True, False:
        found, expected = (
            np.mean(
                [
                    np.bincount(x.codes[x.draw(seed, topped_up=topped_up)[:300]], minlength=3)
                    for seed in range(20)
                ],
                axis=0,
            )
            for x in (pool, whole)
        )
        assert found == pytest.approx(expected, abs=5)
    weights = [np.unique(x.weights(np.arange(300), True)) for x in (pool, whole)]
    assert weights[0].tolist() == weights[1].tolist()
