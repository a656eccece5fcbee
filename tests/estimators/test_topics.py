"""Levels, outliers, the groups set apart, and names."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster
from scipy.cluster.hierarchy import ward as scipy_ward
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc
from benches.messy import STOCK_ANSWERS, signed, with_stock_answers
from benches.synthetic import Planted
from benches.topics.matching import clustering_scores
from dsgc_fast.cluster.shares import shares_by
from dsgc_fast.io.archive import read_archive, write_archive
from dsgc_fast.linalg.kmeans import ward

PLANTED = Planted(1200, 30, 1200, 4, classes=6, topical_words=0.5)
TEXTS, CLASSES, LINKS = PLANTED.graph()
BAKING = [
    "sourdough",
    "starter",
    "flour",
    "yeast",
    "dough",
    "knead",
    "oven",
    "crust",
    "loaf",
    "rye",
]


def sentences(topics, filler, space=" ", n=60):
    """Texts of three of a topic's words and three others, in turns."""
    rng = np.random.default_rng(0)
    rows = ([*rng.choice(own, 3, replace=False), *rng.choice(filler, 3)] for own in topics * n)
    return [space.join(rng.permutation(row)) for row in rows]


def assert_nested(model):
    for coarse, fine in pairwise(model.levels_):
        assert len(set(zip(coarse, fine, strict=True))) == fine.max() + 1 > coarse.max() + 1
    for level, names in zip(model.levels_, model.level_names_, strict=True):
        assert (np.diff(np.bincount(level)) <= 0).all()
        assert len(set(level)) == len(set(names)) == len(names)
    np.testing.assert_array_equal(model.levels_[model.level_], model.labels_)


@pytest.fixture(scope="module")
def model():
    return dsgc.DSGCClustering("auto").fit(TEXTS)


def test_weighted_ward_is_scipys_on_repeated_rows():
    rng = np.random.default_rng(0)
    centres, sizes = rng.normal(size=(30, 4)), rng.integers(1, 6, 30)
    tree, merges = scipy_ward(np.repeat(centres, sizes, axis=0)), ward(centres, sizes)
    for k in (2, 7, 20):
        expected = fcluster(tree, k, "maxclust")
        assert adjusted_rand_score(expected, np.repeat(merges.cut(k), sizes)) == 1


def test_levels_nest_around_the_chosen_one(model):
    assert model.n_clusters_ == 6
    assert 0 < model.level_ < len(model.levels_) - 1
    assert_nested(model)
    assert model.outliers_.mean() < 0.05


@pytest.mark.parametrize("head", ["auto", "spectral"])
def test_a_given_number_is_one_of_the_levels(head):
    model = dsgc.DSGCClustering(7, head=head).fit(TEXTS, adjacency=LINKS)
    assert model.n_clusters_ == 7
    assert_nested(model)


def test_coarser_levels_join_the_topics_that_are_related():
    rng, fine = np.random.default_rng(0), np.arange(800) % 8
    X = rng.normal(size=(800, 40)) + 7 * np.eye(40)[fine] + 7 * np.eye(40)[10 + fine // 2]
    model = dsgc.DSGCClustering(8).fit(X)
    assert adjusted_rand_score(fine // 2, model.levels_[model.level_ - 1]) == 1


@pytest.mark.parametrize(("n", "k"), [(30, 30), (60, 45), (600, 200)])
def test_a_large_given_number_is_met(n, k):
    assert dsgc.DSGCClustering(k).fit(TEXTS[:n]).n_clusters_ == k


def test_auto_has_no_cap():
    planted = replace(PLANTED, documents=2400, vocabulary=4000, classes=80, topical_words=0.7)
    model = dsgc.DSGCClustering("auto").fit(planted.texts())
    assert model.n_clusters_ == 80
    assert clustering_scores(planted.labels(), model.labels_)[0] > 0.97


def test_no_cluster_is_under_the_least_size():
    kept = np.flatnonzero((CLASSES > 0) | (np.arange(1200) < 300))
    texts = [TEXTS[row] for row in kept]
    model = dsgc.DSGCClustering("auto", min_cluster_size=80).fit(texts)
    assert model.n_clusters_ == 5
    assert np.bincount(model.levels_[-1]).min() >= 80
    with pytest.warns(ConvergenceWarning, match="only 5 of .* min_cluster_size=80"):
        model.set_params(n_clusters=6).fit(texts)
    with pytest.raises(ValueError, match="min_cluster_size=2000 is more than"):
        model.set_params(min_cluster_size=2000).fit(texts)


def test_a_tight_topic_of_30_in_20_000_is_found(real_graph):
    texts, rng = real_graph("stackoverflow").texts, np.random.default_rng(0)
    added = [" ".join([*text.split()[:2], *rng.choice(BAKING, 4)]) for text in texts[:30]]
    model = dsgc.DSGCClustering("auto").fit(texts + added)
    rows = np.flatnonzero(model.labels_ == np.bincount(model.labels_[-30:]).argmax())
    assert (rows >= 20_000).sum() >= 27
    assert len(rows) <= 35
    assert model.names_[model.labels_[rows[-1]]].split()[0].strip(",") in BAKING
    assert model.predict(["knead rye dough for a sourdough loaf"]) == model.labels_[rows[-1]]
    for tag in ("excel", "haskell", "magento", "visual studio", "wordpress"):
        assert any(name.startswith(tag) for name in model.names_)


def test_outliers_are_flagged_and_still_placed():
    strays = replace(PLANTED, documents=10, topical_words=0, seed=1).texts()
    model = dsgc.DSGCClustering(6).fit([*TEXTS, *strays, ""])
    assert model.outliers_[1200:].sum() >= 9
    assert model.outliers_[-1]
    assert model.outliers_[:1200].mean() < 0.05
    assert set(model.labels_) == set(range(6))


@pytest.mark.parametrize(("k", "n_groups"), [("auto", len(STOCK_ANSWERS)), (7, 1)])
def test_stock_answers_stand_apart(k, n_groups, model):
    texts = with_stock_answers(TEXTS)
    messy = dsgc.DSGCClustering(k).fit(texts)
    real, stock = np.split(messy.labels_, 2)
    assert len(set(stock)) == n_groups
    assert not set(stock) & set(real)
    assert adjusted_rand_score(model.labels_, real) > 0.98
    assert messy.names_[stock[0]].split(", ")[0] in {a.split(", ")[0] for a in STOCK_ANSWERS}
    assert not messy.outliers_[1200:].any()
    assert messy.predict([texts[-1].upper()]) == stock[-1]
    assert_nested(messy)


def test_stock_answers_take_no_cluster_that_the_topics_need():
    messy = dsgc.DSGCClustering(6).fit(with_stock_answers(TEXTS))
    assert clustering_scores(CLASSES, messy.labels_[:1200])[0] > 0.98
    assert messy.outliers_[1200:].all()
    assert not set(messy.levels_[-1][1200:]) & set(messy.levels_[-1][:1200])


def test_a_collection_of_little_but_copies_has_no_stock_answers():
    texts = ["late parcel", "parcel is lost", "new password", "password reset"] * 50
    texts += ["lost parcel", "my parcel", "late", "my password", "reset"]
    assert dsgc.DSGCClustering(2).fit_predict(texts)[:4].tolist() in ([0, 0, 1, 1], [1, 1, 0, 0])


@pytest.mark.parametrize("k", [5, "auto"])
@pytest.mark.parametrize("seed", range(8))
def test_a_few_answers_that_share_no_word_are_told_apart(k, seed):
    answers = ["too expensive", "slow delivery", "rude staff", "great taste", "wrong size"]
    labels = dsgc.DSGCClustering(k, random_state=seed).fit_predict(answers * 100)
    assert sorted(labels[:5]) == [0, 1, 2, 3, 4]


def test_texts_with_no_word_are_one_stock_answer():
    messy = dsgc.DSGCClustering("auto").fit([*TEXTS, *["", "-", "?", None] * 50])
    (own,) = set(messy.labels_[1200:])
    assert own not in messy.labels_[:1200]
    assert messy.names_[own] == "(empty)"
    assert messy.predict(["...", TEXTS[0]]).tolist() == [own, messy.labels_[0]]


@pytest.mark.parametrize("k", [1, 2, "auto"])
@pytest.mark.parametrize("texts", [["a", "b"], ["a b", "a b", ""], ["x y", "y z", None, "é"]])
@pytest.mark.filterwarnings("ignore:found only")
def test_next_to_nothing(texts, k):
    model = dsgc.DSGCClustering(k).fit(texts)
    assert_nested(model)
    assert np.isfinite(model.margins_).all()


def test_names_have_phrases_and_no_near_repeats():
    topics = [
        ["credit card", "refund", "refunds", "refunded", "invoice"],
        ["Straße", "parcel", "parcels", "tracking number"],
    ]
    names = dsgc.DSGCClustering(2).fit(sentences(topics, ["the", "my", "is", "a"])).names_
    billing, shipping = (
        set(name.split(", ")) for name in sorted(names, key=lambda n: "parcel" in n)
    )
    assert billing - {"refund", "refunds", "refunded"} == {"credit card", "invoice"}
    assert shipping - {"parcel", "parcels"} == {"straße", "tracking number"}
    assert len(billing) == len(shipping) == 3


@pytest.mark.parametrize(
    ("topics", "filler"),
    [
        (
            [["足球", "比赛", "冠军", "球队"], ["股票", "银行", "投资", "市场"]],
            ["的", "了", "在", "是"],
        ),
        (
            [["ฟุตบอล", "นักกีฬา", "สนาม", "ประตู"], ["ธนาคาร", "ตลาด", "เศรษฐกิจ", "ภาษี"]],
            ["และ", "ที่", "ของ"],
        ),
    ],
)
def test_names_in_scripts_without_spaces_are_words(topics, filler):
    model = dsgc.DSGCClustering(2).fit(sentences(topics, filler, space=""))
    for words, cluster in zip(topics, model.labels_[:2], strict=False):
        assert set(model.names_[cluster].split(", ")) <= set(words)


def test_a_function_may_write_the_names(model, tmp_path):
    calls = []

    def namer(words, texts):
        calls.append((words, texts))
        return ["Same", " Same\n", ""][len(calls) - 1] if len(calls) < 4 else words[0].upper()

    named = dsgc.DSGCClustering("auto", namer=namer).fit(iter(TEXTS))
    assert named.names_[:4] == ["Same", "Same (2)", model.names_[2], calls[3][0][0].upper()]
    assert [texts[0] for _, texts in calls] == [TEXTS[r[0]] for r in model.typical_documents()]
    named.save(tmp_path / "model")
    assert dsgc.load(tmp_path / "model").names_ == named.names_
    with pytest.raises(ValueError, match=r"set_params\(namer="):
        dsgc.load(tmp_path / "model").fit(TEXTS)
    with pytest.raises(TypeError, match="namer must return a string"):
        named.set_params(namer=lambda words, texts: None).fit(TEXTS[:50])
    assert len(named.labels_) == len(TEXTS)


@pytest.mark.parametrize("documents", [True, False])
def test_a_file_keeps_the_levels_and_the_names(model, documents, tmp_path):
    model.save(tmp_path / "model", documents=documents)
    loaded = dsgc.load(tmp_path / "model")
    assert (loaded.level_names_, loaded.level_) == (model.level_names_, model.level_)
    np.testing.assert_array_equal(loaded.predict(TEXTS), model.labels_)
    if documents:
        np.testing.assert_array_equal(loaded.levels_, model.levels_)
        np.testing.assert_array_equal(loaded.outliers_, model.outliers_)


@pytest.mark.parametrize("key", ["hosts", "paths", "main", "leaves"])
def test_a_file_with_a_damaged_tree_is_refused(model, key, tmp_path):
    model.save(tmp_path / "model")
    state = read_archive(tmp_path / "model")[1]
    state["tree"][key] = state["tree"][key][1:] if key == "leaves" else state["tree"][key] + 50
    write_archive(tmp_path / "model", "clustering", state)
    with pytest.raises(ValueError, match="damaged"):
        dsgc.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (["b", "a", "a", None], ["a", "b", "(blank)"]),
        ([10, 9, 9, 10], ["9", "10"]),
        (
            ["2024-03-02T10:00", "2024-03-01", "2024-03-02", ""],
            ["2024-03-01", "2024-03-02", "(blank)"],
        ),
        (["13/02/2024", "01/03/2024"] * 2, ["2024-02-13", "2024-03-01"]),
        (["2/13/24 9:00", "3/1/24"] * 2, ["2024-02-13", "2024-03-01"]),
        (["01.02.2024", "Tue, 2 Jan 2024 10:00:00 +0000"] * 2, ["2024-01-02", "2024-02-01"]),
        (["1.2.10", "1.3.11"] * 2, ["1.2.10", "1.3.11"]),
        (["2019.1", "2019.2"] * 2, ["2019.1", "2019.2"]),
        (["13.02.24", "01.03.24"] * 2, ["2024-02-13", "2024-03-01"]),
        (["2024-02", "2023-12"] * 2, ["2023-12", "2024-02"]),
    ],
)
def test_shares_by_a_column(column, values):
    found = shares_by(column, np.array([0, 0, 1, 1]), 2)
    assert found.values == values
    assert found.counts.sum(axis=1).tolist() == [2, 2]


def test_many_dates_fall_into_months_and_ambiguous_ones_are_not_guessed():
    days = np.datetime64("2023-01-01") + np.arange(365)
    found = shares_by(days, (np.arange(365) >= 45).astype(int), 2)
    assert found.values[::11] == ["2023-01", "2023-12"]
    assert found.shares[0, :3].tolist() == [1, 0.5, 0]
    slipped = shares_by(["2024-01-02"] * 99 + ["unknown"], np.zeros(100, int), 1)
    assert slipped.values == ["2024-01-02", "(other)"]
    with pytest.warns(UserWarning, match="day from the month"):
        assert shares_by(["01/02/2024"], np.array([0]), 1).values == ["01/02/2024"]


def test_the_words_of_a_signature_keep_their_weight_elsewhere(real_graph):
    texts, labels, _ = real_graph("hwu64")
    found = (dsgc.DSGCClustering(64).fit_predict(each) for each in (texts, signed(texts)))
    clean, messy = (clustering_scores(labels, each)[1] for each in found)
    assert messy > clean - 0.025 > 0.68
