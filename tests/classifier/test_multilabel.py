"""Several labels a document, and labels that come in lists."""

import dask.bag
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import f1_score

import dsgc_fast as dsgc
from dsgc_fast.validation.cells import split_cells
from dsgc_fast.validation.label_sets import read_labels
from tests.reference.classifier import WORDS, planted

NAMES = ["art", "law", "sea", "war"]


def tagged(n, seed=0):
    """Texts with six words for each of their classes, and their indicator matrix."""
    rng = np.random.default_rng(seed)
    Y = rng.random((n, 4)) < [0.3, 0.2, 0.15, 0.05]
    Y[np.arange(n), rng.integers(3, size=n)] = True
    own = [np.repeat(np.flatnonzero(row), 6) for row in Y]
    words = [np.r_[10 * c + rng.integers(10, size=len(c)), rng.integers(40, 90, 5)] for c in own]
    return [" ".join(WORDS[row]) for row in words], Y


TEXTS, Y = tagged(500)
LISTS = [np.compress(row, NAMES).tolist() for row in Y]
GIVEN = [*LISTS[:100], *[None] * 200, *[[]] * 200]
NEW, NEW_Y = tagged(100, seed=1)


@pytest.fixture(scope="module")
def model():
    return dsgc.DSGCClassifier(multilabel=True).fit(TEXTS, GIVEN)


def test_every_class_of_a_document_is_found(model):
    assert model.classes_.tolist() == NAMES
    assert model.transduction_.dtype == model.predict(NEW).dtype == bool
    np.testing.assert_array_equal(model.transduction_[:100], Y[:100])
    assert f1_score(Y[100:], model.transduction_[100:], average="macro") > 0.95
    assert model.label_distributions_.mean(axis=0) == pytest.approx(Y.mean(axis=0), abs=0.04)
    low, high = model.accuracy_interval_
    assert low < (model.transduction_ == Y)[100:].all(axis=1).mean() <= high
    assert model.score(NEW, NEW_Y) == (model.predict(NEW) == NEW_Y).all(axis=1).mean() > 0.9


def test_links_carry_several_labels_through_a_file(tmp_path):
    groups = (Y @ 2 ** np.arange(4)).tolist()
    texts = [" ".join(text.split()[-5:]) for text in TEXTS]
    model = dsgc.DSGCClassifier(multilabel=True).fit(texts, GIVEN, dsgc.link_by(groups))
    assert f1_score(Y[100:], model.transduction_[100:], average="micro") > 0.9
    model.save(tmp_path / "model")
    loaded, links = dsgc.load(tmp_path / "model"), dsgc.link_by([3, 4], fitted=[groups])
    new = [WORDS[50], WORDS[51]]
    np.testing.assert_allclose(
        loaded.predict_proba(new, links=links), model.predict_proba(new, links=links), atol=1e-6
    )
    assert loaded.predict(new, links=links).tolist() == [[1, 1, 0, 0], [0, 0, 1, 0]]
    np.testing.assert_array_equal(loaded.thresholds_, model.thresholds_)


def test_a_copy_gets_all_the_labels_of_its_text():
    model = dsgc.DSGCClassifier(multilabel=True).fit(TEXTS, [["law", "war"], *GIVEN[1:]])
    assert model.predict(TEXTS[:1]).tolist() == [[False, True, False, True]]


def test_each_class_is_explained_by_its_own_words(model):
    row = 100 + np.flatnonzero(Y[100:, :2].all(axis=1))[0]
    for place, label in enumerate(NAMES[:2]):
        why = model.explain(row, 3, label=label)
        assert {word for word, _ in why.words} <= set(WORDS[10 * place : 10 * place + 10])
        assert Y[why.similar[0][0], place]
    assert set(model.top_words(3)["war"]) <= set(WORDS[30:40])
    with pytest.raises(ValueError, match="one of classes_"):
        model.explain(row, label="peace")


def test_suggestions_are_doubtful_and_not_merely_in_two_classes(model):
    rows = model.suggest(10)
    assert rows.min() >= 100
    assert model.confidence_[rows].mean() < model.confidence_[100:].mean() - 0.05
    assert dsgc.suggest(TEXTS, iter(GIVEN), multilabel=True).tolist() == rows.tolist()


def test_a_forgotten_label_is_suspect():
    row = np.flatnonzero(Y.sum(axis=1) == 2)[0]
    y = [some[:1] if at == row else some for at, some in enumerate(GIVEN)]
    model = dsgc.DSGCClassifier(multilabel=True).fit(TEXTS, y)
    rows, guesses = model.suspect_labels(1, return_guesses=True)
    assert (rows.tolist(), guesses.tolist()) == ([row], [Y[row].tolist()])


def test_evaluate_gives_both_f1s():
    texts, truth = tagged(600)
    result = dsgc.evaluate(texts, truth, multilabel=True, n_splits=1)
    shown = np.isin(np.arange(600), np.random.default_rng(0).permutation(600)[:300])
    found = dsgc.DSGCClassifier(multilabel=True).fit(texts, truth & shown[:, None]).transduction_
    for average in ("micro", "macro"):
        expected = f1_score(truth[~shown], found[~shown], average=average)
        assert getattr(result.scores["auto"], f"{average}_f1") == pytest.approx([expected])
    assert "micro-F1" in str(result)


def test_names_alone_and_a_class_that_no_row_has():
    classes = {name: list(WORDS[10 * at : 10 * at + 10]) for at, name in enumerate(NAMES)}
    named = dsgc.DSGCClassifier(multilabel=True, classes=classes).fit(TEXTS)
    assert f1_score(Y, named.transduction_, average="micro") > 0.7
    unused = dsgc.DSGCClassifier(multilabel=True).fit(TEXTS, np.pad(Y[:100], ((0, 400), (0, 1))))
    assert unused.transduction_.any(axis=0).tolist() == [True] * 4 + [False]


def test_dask_gives_lists(model):
    found = dsgc.distributed.predict(model, dask.bag.from_sequence(TEXTS[:4], npartitions=2))
    assert [row["label"] for row in found.compute(scheduler="sync")] == LISTS[:4]


ROWS = [["b", "a"], [], ["c"]]
MATRIX = np.array([[1, 1, 0], [0, 0, 0], [0, 0, 1]])


@pytest.mark.parametrize(
    "y",
    [
        ROWS,
        [{"a", "b"}, None, "c"],
        ["a; b", np.nan, "c"],
        ["['a' 'b']", "[]", '["c"]'],
        pd.Series([np.array(row) for row in ROWS]),
        pl.Series(ROWS),
        np.array([["a", "b"], [None, None], ["c", None]]),
        pd.DataFrame({"c": [None, None, 1], "a": [1, None, 0], "b": [True, None, False]}),
        pl.DataFrame(MATRIX, ["a", "b", "c"]),
        MATRIX,
        MATRIX.tolist(),
        pd.DataFrame(MATRIX.astype(str), columns=["a", "b", "c"]),
        sparse.csr_array(MATRIX),
        [[1, 1, 0], [-1, -1, -1], [0, 0, 1]],
        [[0, 1], [], [2]],
    ],
    ids=range(15),
)
def test_every_form_of_y_is_the_same_labels(y):
    classes, codes, sets, *_ = read_labels(y, multilabel=True, unlabelled=-1)
    assert classes.tolist() in (["a", "b", "c"], [0, 1, 2])
    assert codes[1] == -1
    np.testing.assert_array_equal(sets[codes[::2]], MATRIX[::2])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a#b", "C#"], [["a", "b"], ["C#"]]),
        (["Health, general; Tax", "Tax;"], [["Health, general", "Tax"], ["Tax"]]),
        (["a; b", "b, a"], [["a", "b"], ["b", "a"]]),
        (['["x, y"]', "x, y", "[urgent]"], [["x, y"], ["x, y"], ["[urgent]"]]),
        (["('a', \"it's\")", "[1, 2.0]"], [["a", "it's"], ["1", "2"]]),
    ],
)
def test_cells_are_split_where_people_meant(cells, expected):
    found = split_cells(cells)
    assert [found[cell] for cell in cells] == expected


def test_without_the_option_a_list_holds_one_label_at_most():
    data = planted()
    lists = [[label] if label else [] for label in data.y]
    expected = dsgc.DSGCClassifier().fit(data.texts, data.y).label_distributions_
    for y in (lists, list(map(str, lists))):
        found = dsgc.DSGCClassifier().fit(data.texts, y).label_distributions_
        np.testing.assert_array_equal(found, expected)
    for y in ([["art", "law"], *lists[1:]], np.eye(300, 3)):
        with pytest.raises(ValueError, match="multilabel=True"):
            dsgc.DSGCClassifier().fit(data.texts, y)
    bins = [label and f"[0, {len(set(label))}{ord(label[0])}]" for label in data.y]
    assert dsgc.DSGCClassifier().fit(data.texts, bins).transduction_[:15].tolist() == bins[:15]
    with pytest.warns(UserWarning, match="'art;law' is read as one class"):
        dsgc.DSGCClassifier().fit(data.texts, ["art;law", *data.y[1:]])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [(2 * Y, {}, "0 or 1"), (0 * Y, {}, "no labels"), (Y, {"head": "mlp"}, "one class a document")],
)
def test_what_cannot_be_several_labels_is_refused(y, options, message):
    with pytest.raises(ValueError, match=message):
        dsgc.DSGCClassifier(multilabel=True, **options).fit(TEXTS, y)
