"""Ids in, and data frames out."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import narwhals as nw
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import dsgc_fast as dsgc
from tests.reference.classifier import planted

DATA = planted(90)
# Numbers that could be taken for rows, under an index that is neither.
IDS = np.arange(90)[::-1]
TABLE = pd.DataFrame({"id": IDS, "text": DATA.texts, "label": DATA.y}, index=7 * np.arange(90))
EDGES = pd.DataFrame(IDS[np.array(DATA.adjacency.nonzero()).T], columns=["source", "target"])


@pytest.fixture(scope="module")
def model():
    return dsgc.DSGCClassifier().fit(TABLE["text"], TABLE["label"], EDGES, ids=TABLE["id"])


def test_edges_of_ids_fit_as_the_matrix_does(model):
    graph = nx.from_pandas_edgelist(EDGES)
    for adjacency in DATA.adjacency, graph:
        other = dsgc.DSGCClassifier().fit(DATA.texts, DATA.y, adjacency, ids=IDS)
        np.testing.assert_array_equal(other.label_distributions_, model.label_distributions_)
    assert other.fit(DATA.texts, DATA.y).ids_ is None


@pytest.mark.parametrize("ids", [np.arange(90), np.arange(90) + 500, [f"t{i}" for i in IDS]])
def test_an_edge_index_holds_rows_where_it_cannot_hold_ids(model, ids):
    other = fit(adjacency=np.array(DATA.adjacency.nonzero()), ids=ids)
    np.testing.assert_array_equal(other.label_distributions_, model.label_distributions_)


def test_explain_takes_and_gives_ids(model, tmp_path):
    by_row, by_id = model.explain(20), model.explain(id=69)
    assert by_row.documents
    assert by_id.words == by_row.words
    assert by_id.documents == [(IDS[row], weight) for row, weight in by_row.documents]
    assert by_id.similar == [(IDS[row], cosine) for row, cosine in by_row.similar]
    model.save(tmp_path / "model.dsgc")
    assert dsgc.load(tmp_path / "model.dsgc").explain("69").similar[0][0] == str(
        by_id.similar[0][0]
    )


def test_the_frame_lines_up_with_the_table(model):
    frame = pickle.loads(pickle.dumps(model)).to_frame()
    assert list(frame) == ["id", "label", "confidence", "source", "novelty"]
    pd.testing.assert_series_equal(frame["id"], TABLE["id"])
    assert frame["label"].tolist() == model.transduction_.tolist()
    np.testing.assert_array_equal(frame["confidence"], model.confidence_)
    assert frame["source"].tolist() == ["given"] * 15 + ["predicted"] * 75


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_several_labels_are_lists_in_each_library(backend):
    y = [["bill"], ["login"], ["bill", "login"], None]
    model = dsgc.DSGCClassifier(multilabel=True).fit(["refund", "reset", "both", "refund"], y)
    frame = model.to_frame(backend=backend)
    assert type(frame).__module__.startswith(backend)
    assert nw.from_native(frame)["label"].to_list() == [*y[:3], ["bill"]]
    assert nw.from_native(model.to_frame([], backend=backend)).shape == (0, 4)


def test_new_documents_keep_their_index_and_link_by_id(model):
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["batch", "n"])
    new, ids = pd.Series(["", ""], index), ["x", "y"]
    links = dsgc.link_ids(nx.Graph([("x", 89), (88, "y")]), ids, fitted=model.ids_)
    frame = model.to_frame(new, ids=ids, links=links)
    pd.testing.assert_index_equal(frame.index, index)
    assert frame[["id", "label"]].to_numpy().tolist() == [["x", "art"], ["y", "law"]]


def test_clusters_take_ids_and_give_a_frame(tmp_path):
    topics = dsgc.DSGCClustering(3).fit(TABLE["text"], adjacency=EDGES, ids=IDS)
    expected = dsgc.DSGCClustering(3).fit_predict(DATA.texts, adjacency=DATA.adjacency)
    frame = topics.to_frame()
    assert frame.index.equals(TABLE.index)
    assert frame["cluster"].tolist() == expected.tolist()
    assert frame["topic_name"].tolist() == [topics.names_[k] for k in expected]
    new = topics.to_frame(DATA.texts[:4])
    assert new["cluster"].tolist() == topics.predict(DATA.texts[:4]).tolist()
    topics.save(tmp_path / "topics.dsgc")
    assert dsgc.load(tmp_path / "topics.dsgc").to_frame()["id"].tolist() == list(map(str, IDS))


def test_threads_may_share_a_model(model):
    with ThreadPoolExecutor(4) as threads:
        rows = list(threads.map(lambda text: model.predict_proba([text])[0], DATA.texts[:12]))
    np.testing.assert_allclose(rows, model.predict_proba(DATA.texts[:12]), atol=1e-5)


def fit(**options):
    return dsgc.DSGCClassifier().fit(DATA.texts, DATA.y, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: fit(adjacency=EDGES), r"link_ids\(edges, ids\)"),
        (lambda _: fit(adjacency=EDGES[:2]), r"link_ids\(edges, ids\)"),
        (lambda _: fit(adjacency=nx.Graph([("a", "b")])), r"link_ids\(edges, ids\)"),
        (lambda _: fit(adjacency=EDGES.to_numpy().T, ids=IDS), "could be rows or ids"),
        (lambda _: fit(adjacency=([[0], [1]], [2.0]), ids=IDS), "could be rows or ids"),
        (lambda _: fit(adjacency=EDGES.to_numpy(), ids=IDS), "pairs of ids in a data frame"),
        (lambda model: model.to_frame(["a"], ids=["x"], links=EDGES), "fitted=model.ids_"),
        (lambda _: dsgc.DSGCClassifier().fit(TABLE[["text", "id"]], DATA.y), "join them"),
        (lambda _: fit(ids=IDS[1:]), "ids has 89 values"),
        (lambda _: fit().explain("t1"), "fit it with ids="),
        (lambda model: model.explain(id=90), "names 90, which is not among the ids"),
        (lambda model: model.explain(1, id=1), "its row, or its id="),
        (lambda model: model.explain("1", X=["a"]), "names a fitted document"),
        (lambda model: model.to_frame(ids=IDS), "pass those as X"),
        (lambda model: model.to_frame(["a"], ids=[1, 2]), "ids has 2 values"),
        (lambda model: model.to_frame(backend="excel"), "backend must be one of"),
    ],
)
def test_a_mistake_is_named(call, message, model):
    with pytest.raises((TypeError, ValueError), match=message):
        call(model)
