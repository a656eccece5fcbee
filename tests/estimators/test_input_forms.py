"""Rows as lists, vectors in frames, PyG's Data, records, and an index in another order."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dsgc_fast as dsgc
from dsgc_fast.report import Report
from tests.reference.classifier import planted

DATA = planted(90)
TEXTS = [*DATA.texts[:-1], None]
VECTORS = np.random.default_rng(0).normal(size=(90, 20)).astype(np.float32)
TABLE = pd.DataFrame(
    {"id": [f"t{row}" for row in range(90)], "text": DATA.texts, "label": DATA.y},
    index=7 * np.arange(90),
)


@pytest.fixture(scope="module")
def model():
    return dsgc.DSGCClassifier().fit(TEXTS, DATA.y)


@pytest.mark.parametrize(
    "X",
    [
        [[text] for text in TEXTS],
        [(text,) for text in TEXTS],
        pd.DataFrame({"text": TEXTS}).to_numpy(),
        pd.DataFrame({"text": TEXTS}).to_numpy().tolist(),
        pl.Series([[text] for text in TEXTS]),
    ],
    ids=range(5),
)
def test_rows_of_one_text_are_texts(model, X):
    fitted = dsgc.DSGCClassifier().fit(X, DATA.y)
    np.testing.assert_array_equal(fitted.label_distributions_, model.label_distributions_)
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(TEXTS))


def test_a_first_row_may_be_missing(model):
    found = model.predict_proba([[np.nan], [TEXTS[0]]])
    np.testing.assert_array_equal(found, model.predict_proba([None, TEXTS[0]]))


def test_one_known_token_stays_a_token():
    tokens = [["New York", "city"], ["new", "york"]]
    model = dsgc.DSGCClassifier().fit(tokens, ["place", "words"])
    assert model.predict([["New York"]]).tolist() == ["place"]


@pytest.mark.parametrize(
    "call", [dsgc.DSGCClustering(2).fit, dsgc.TextFeatures().fit, dsgc.ppmi_graph]
)
def test_rows_of_several_texts_are_refused(call):
    with pytest.raises(ValueError, match="join each into one string"):
        call([["A title", text] for text in DATA.texts])


COLUMNS = [
    pd.Series(list(VECTORS)),
    pd.DataFrame({"v": VECTORS.tolist()}),
    pd.Series(VECTORS.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float32()))),
    pl.Series(VECTORS.tolist()),
    pl.DataFrame({"v": VECTORS}),
    pa.chunked_array([list(VECTORS[:5]), list(VECTORS[5:])]),
    pa.table({"v": pa.FixedSizeListArray.from_arrays(VECTORS.ravel(), 20)}),
]


@pytest.mark.parametrize("column", COLUMNS, ids=range(len(COLUMNS)))
def test_a_column_of_lists_is_a_matrix(column):
    def results(vectors):
        both = dsgc.WithVectors(DATA.texts, vectors)
        yield dsgc.knn_search(vectors, 3, queries=vectors)[0]
        yield dsgc.KNNTransformer().fit_transform(vectors).indices
        yield dsgc.DSGCEmbedding(2).fit(vectors).transform(vectors)
        yield dsgc.DSGCEmbedding(2).fit_transform(both)

    for found, expected in zip(results(column), results(VECTORS), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("odd", [None, [1.0]])
def test_a_missing_or_short_vector_is_named(make, odd):
    column = make([[0.0, 1.0], odd, [1.0, 1.0]])
    for call in lambda: dsgc.knn_graph(column, 1), lambda: dsgc.DSGCEmbedding(1).fit(column):
        with pytest.raises(ValueError, match=r"row 1 of \w+ is no vector of 2 numbers"):
            call()


def test_a_data_object_brings_its_edges_and_only_its_training_labels():
    Data = pytest.importorskip("torch_geometric.data").Data
    import torch

    edges, truth, shown = np.array(DATA.adjacency.nonzero()), np.arange(90) % 3, np.arange(90) < 15
    arrays = {"x": VECTORS, "edge_index": edges.astype(np.int64), "y": truth, "train_mask": shown}
    data = Data(**{name: torch.from_numpy(array) for name, array in arrays.items()})
    expected = dsgc.DSGCClassifier().fit(VECTORS, np.where(shown, truth, -1), edges)
    found = dsgc.DSGCClassifier().fit(data)
    np.testing.assert_array_equal(found.label_distributions_, expected.label_distributions_)
    np.testing.assert_array_equal(found.predict_proba(data), expected.predict_proba(VECTORS, edges))
    for estimator in dsgc.DSGCClustering(3).fit_predict, dsgc.DSGCEmbedding(2).fit_transform:
        np.testing.assert_array_equal(estimator(data), estimator(VECTORS, adjacency=edges))
    np.testing.assert_array_equal(
        dsgc.DSGCClassifier().fit(DATA.texts, DATA.y, data).label_distributions_,
        dsgc.DSGCClassifier().fit(DATA.texts, DATA.y, edges).label_distributions_,
    )
    data.train_mask = torch.ones(90, 10, dtype=torch.bool)
    with pytest.raises(ValueError, match="the column of one split"):
        dsgc.DSGCClassifier().fit(data)


@pytest.mark.parametrize("corpus", [TABLE, pa.table(TABLE[["text"]]), TABLE.to_dict("records")])
def test_text_column_picks_from_a_frame_or_from_records(corpus):
    found = dsgc.cooccurrence(corpus, text_column="text").counts
    assert (found != dsgc.cooccurrence(DATA.texts).counts).nnz == 0
    with pytest.raises(ValueError, match="no column 'body'"):
        dsgc.cooccurrence(corpus, text_column="body")


X, TURNED = TABLE["text"], TABLE[::-1]


@pytest.mark.parametrize(
    "call",
    [
        lambda _: dsgc.DSGCClassifier().fit(X, TURNED["label"]),
        lambda _: dsgc.DSGCClassifier().fit(X, DATA.y, ids=TURNED["id"]),
        lambda _: dsgc.DSGCClassifier().fit(DATA.texts, TABLE["label"], ids=TURNED["id"]),
        lambda _: dsgc.DSGCClustering(3).fit(X, ids=TURNED["id"]),
        lambda _: dsgc.DSGCEmbedding().fit(
            dsgc.WithVectors(X, pd.DataFrame(VECTORS, TURNED.index))
        ),
        lambda _: dsgc.evaluate(X, TURNED["label"]),
        lambda _: dsgc.suggest(X, TURNED["label"]),
        lambda model: model.score(X, TURNED["label"]),
        lambda model: model.to_frame(X, ids=TURNED["id"]),
        lambda model: model.audit([20, 21], pd.Series(["art", "law"], [21, 20])),
        lambda model: model.audit([20, 21], pd.Series(["art", "law"], [147, 140]), X=X),
        lambda model: model.audit(pd.Series([20, 21]), pd.Series(["art", "law"], [1, 0])),
        lambda model: Report(model, X, by=TURNED["label"]),
        lambda _: dsgc.link_by(TABLE["id"], TURNED["label"]),
    ],
)
def test_an_index_in_another_order_is_refused(model, call):
    with pytest.raises(ValueError, match="in another order"):
        call(model)


def test_a_table_in_any_order_is_taken_whole(model):
    assert model.score(TURNED["text"], TURNED["label"]) == 1
