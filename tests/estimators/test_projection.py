"""What DSGCClustering and DSGCEmbedding share: scikit-learn's conventions, and saved files."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import dsgc_fast as dsgc
from dsgc_fast.io.archive import read_archive, write_archive

TEXTS = ["goal match team", "goal team", "match goal", "vote law", "law court vote", "court law"]
EDGES = np.array([[0, 1, 3, 4], [1, 2, 4, 5]])
NEW = ["team match", "court vote", ""]
LINKS = sparse.csr_array(([1.0], ([2], [4])), shape=(3, 6))


def apply(model, *arguments, **options):
    method = model.predict if hasattr(model, "predict") else model.transform
    return method(*arguments, **options)


@pytest.fixture(params=[dsgc.DSGCClustering, dsgc.DSGCEmbedding])
def model(request):
    return request.param(2).fit(TEXTS, adjacency=EDGES)


@pytest.mark.filterwarnings("ignore:the documents span only", "ignore:found only")
@parametrize_with_checks([dsgc.DSGCClustering(), dsgc.DSGCEmbedding(2)])
def test_follows_scikit_learn(estimator, check):
    check(estimator)


def test_works_in_a_pipeline():
    pipeline = make_pipeline(dsgc.DSGCEmbedding(2), LogisticRegression())
    pipeline.fit(TEXTS, [0, 0, 0, 1, 1, 1], dsgcembedding__adjacency=EDGES)
    assert pipeline.predict(NEW[:2]).tolist() == [0, 1]
    assert pipeline[0].get_feature_names_out().tolist() == ["dsgcembedding0", "dsgcembedding1"]


def test_a_failed_fit_keeps_the_earlier_one(model):
    before = apply(model, NEW)
    with pytest.raises(ValueError, match="device"):
        model.set_params(device="abacus").fit(np.eye(3))
    np.testing.assert_array_equal(apply(model, NEW), before)


def test_a_file_and_a_pickle_give_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model.dsgc")
    for copy in (dsgc.load(tmp_path / "model.dsgc"), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.summary_) == (model.get_params(), model.summary_)
        np.testing.assert_array_equal(apply(copy, NEW, links=LINKS), apply(model, NEW, links=LINKS))


def test_a_file_can_leave_the_documents_out(model, tmp_path):
    model.save(tmp_path / "model.dsgc", documents=False)
    state = read_archive(tmp_path / "model.dsgc")[1]
    assert state["graph"] is state["fitted"] is state.get("labels") is None
    loaded = dsgc.load(tmp_path / "model.dsgc")
    np.testing.assert_array_equal(apply(loaded, NEW), apply(model, NEW))
    with pytest.raises(ValueError, match="saved without them"):
        apply(loaded, NEW, links=LINKS)


def test_a_function_as_node_filter_is_asked_for_again(model, tmp_path):
    model = clone(model).set_params(node_filter=dsgc.filters.symmetric).fit(TEXTS, adjacency=EDGES)
    model.save(tmp_path / "model.dsgc")
    loaded = dsgc.load(tmp_path / "model.dsgc")
    with pytest.raises(ValueError, match="set_params"):
        apply(loaded, NEW, links=LINKS)
    loaded.set_params(node_filter=dsgc.filters.symmetric)
    np.testing.assert_array_equal(apply(loaded, NEW, links=LINKS), apply(model, NEW, links=LINKS))


@pytest.mark.parametrize(
    "damage",
    [
        {"weights": np.ones((3, 2), np.float32)},
        {"offset": np.full(2, np.nan, np.float32)},
        {"fitted": np.ones((5, 2), np.float32)},
        {"walk": 10**12},
        {"walk": "__import__"},
        {"options": {"unknown": 1}},
    ],
)
def test_a_file_whose_parts_disagree_is_refused(model, tmp_path, damage):
    model.save(tmp_path / "model.dsgc")
    kind, state = read_archive(tmp_path / "model.dsgc")
    write_archive(tmp_path / "model.dsgc", kind, state | damage)
    with pytest.raises(ValueError, match="damaged"):
        dsgc.load(tmp_path / "model.dsgc")


def test_documents_and_a_positional_graph_give_the_same_model(model, tmp_path):
    (tmp_path / "nodes.csv").write_text(
        "\n".join(["id,text", *map("{},{}".format, "abcdef", TEXTS)])
    )
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\nd,e\ne,f\n")
    documents = dsgc.read_documents(tmp_path / "nodes.csv", edges=tmp_path / "edges.csv")
    expected = apply(model, NEW, links=LINKS)
    for other in clone(model).fit(documents), clone(model).fit(TEXTS, None, EDGES):
        np.testing.assert_array_equal(apply(other, NEW, None, LINKS), expected)
    np.testing.assert_array_equal(apply(model, documents), apply(model, TEXTS, EDGES))


def test_a_file_that_says_normalize_keeps_its_method(tmp_path, monkeypatch):
    for normalize, head in (False, "spectral"), (True, "normalized_spectral"), ("auto", "auto"):
        kind, state = read_archive(Path(__file__).parents[1] / "saved" / "v2" / "topics.dsgc")
        state["options"]["normalize"] = normalize
        with monkeypatch.context() as patch:
            patch.setattr("dsgc_fast.io.archive.VERSION", 2)
            write_archive(tmp_path / "old.dsgc", kind, state)
        assert dsgc.load(tmp_path / "old.dsgc").head == head


def test_opens_a_clustering_saved_by_version_0_1():
    model = dsgc.load(Path(__file__).with_name("clustering-0.1.dsgc"))
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert model.predict(NEW, links=LINKS).tolist() == [0, 1, 1]
    assert model.top_words(1) == [["goal"], ["law"]]
    assert [len(rows) for rows in model.typical_documents(2)] == [2, 2]


def test_opens_an_embedding_saved_by_version_0_1():
    vectors = dsgc.load(Path(__file__).with_name("embedding-0.1.dsgc")).transform(NEW, links=LINKS)
    np.testing.assert_allclose(vectors, [[0.0, 0.77], [0.783, 0.0], [0.577, 0.0]], atol=1e-3)
