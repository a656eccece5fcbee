"""``read_documents``, its batches, and an estimator's arguments as ``Documents``."""

import json
import logging
import pickle
import re
import tracemalloc
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dsgc_fast as dsgc
from dsgc_fast.tables import texts
from dsgc_fast.tables.documents import as_documents, concatenate, labelled_documents
from dsgc_fast.tables.readers import text_stream
from dsgc_fast.tables.source import Source, SourceOptions

TABLE = "id,text,label,thread\na,red fox,x,1\nb,blue fox,y,1\nc,red hen,,2\nd,blue hen,-1,\n"


def sets(documents):
    return [labels and sorted(labels) for labels in documents.labels.to_list()]


def test_a_table_brings_its_ids_labels_links_and_columns(file, capsys, caplog):
    caplog.set_level(logging.INFO, "dsgc_fast")
    edges = file("source,target\nc,d\n", "edges.csv")
    found = dsgc.read_documents(
        file(TABLE), link_by="thread", edges=edges, unlabelled=-1, keep_columns="thread"
    )
    assert (list(found.ids), found.texts[2]) == (list("abcd"), "red hen")
    assert sets(found) == [["x"], ["y"], None, None]
    assert np.transpose(found.adjacency.nonzero()).tolist() == [[0, 1], [1, 0], [2, 3], [3, 2]]
    assert found.columns == {"thread": ["1", "1", "2", ""]}
    assert "Read 4 documents" in caplog.text
    assert capsys.readouterr() == ("", "")


def test_labels_are_spelt_as_the_classes_with_one_warning(file):
    path = file('text,label\na,Card-Lost\nb,"card_lost; a,b"\nc,\n')
    with pytest.warns(UserWarning, match="read the label 'Card-Lost' as 'card_lost'") as caught:
        found = dsgc.read_documents(path, classes=["card_lost", "a,b", "rest"], multi_label=True)
    assert [warning.filename for warning in caught] == [__file__]
    assert sets(found) == [["card_lost"], ["a,b", "card_lost"], None]
    assert labelled_documents(found) is found
    assert found.labels.classes.tolist() == ["a,b", "card_lost", "rest"]


@pytest.mark.filterwarnings("ignore:'-1' is read as a class")
def test_a_classifiers_options_apply_to_the_labels_of_a_table(file):
    found = dsgc.read_documents(file(TABLE))
    assert sets(labelled_documents(found)) == [["x"], ["y"], None, ["-1"]]
    assert sets(labelled_documents(found, unlabelled="y")) == [["x"], None, None, ["-1"]]
    assert labelled_documents(found, multilabel=True).multilabel
    assert len(labelled_documents(found, classes=["x", "y", "z", "-1"]).labels.classes) == 4
    assert sets(labelled_documents(found, [1, 2, None, 2])) == [[1], [2], None, [2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_columns": "text"}, "'text_columns' is no option"),
        ({"edges": np.eye(4)}, "edges takes text"),
        ({"multi_label": "no"}, "True or False"),
        ({"separator": ";;"}, "one character"),
        ({"fitted": "model.dsgc"}, "has been fitted"),
        ({"label_column": "text"}, "give them away"),
    ],
)
def test_a_wrong_option_is_named(file, options, message):
    with pytest.raises(dsgc.InputError, match=message):
        dsgc.read_documents(file(TABLE), **options)


def test_each_option_of_the_command_is_a_typed_and_documented_keyword():
    options = {field.name for field in fields(Source)} - {"nodes", "keep_text"}
    assert set(SourceOptions.__annotations__) == options
    headings = re.findall(r"^ *((?:\w+, )*\w+)$", dsgc.read_documents.__doc__, re.MULTILINE)
    assert options <= set(", ".join(headings).split(", "))


def test_new_documents_link_to_the_fitted_ones_and_win_a_shared_id(file):
    old = dsgc.read_documents(file(TABLE), link_by="thread", label_column="")
    model = SimpleNamespace(ids=old.ids, origin=old.origin, takes_texts=True, takes_matrix=False)
    path = file("id,text,thread,label\nb,one,2,x\ne,two,,\n", "new.csv")
    with pytest.warns(UserWarning, match="has seen 1 id"):
        new = dsgc.read_documents(path, fitted=model, edges=file("e,b\ne,d\n", "edges.csv"))
    assert new.adjacency.toarray().tolist() == [[0, 1], [1, 0]]
    assert new.links.toarray().tolist() == [[0, 0, 1, 0], [0, 0, 0, 1]]
    assert not new.labelled.any()
    with pytest.raises(dsgc.InputError, match="'thread' links these documents"):
        dsgc.iter_documents(path, fitted=model)
    assert len(next(dsgc.iter_documents(path, fitted=model, link_by=""))) == 2


def write_rows(path, n_rows):
    rows = [{"text": f"text {row} " * 10, "n": row} for row in range(n_rows)]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=3000)
    else:
        path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_batches_add_up_to_the_whole_table(tmp_path, suffix):
    path = write_rows(tmp_path / f"a{suffix}", 9000)
    batches = list(dsgc.iter_documents(path, keep_columns="n"))
    joined, whole = concatenate(batches), dsgc.read_documents(path, keep_columns="n")
    assert len(batches) > 1
    assert (joined.texts, joined.ids, joined.cells) == (whole.texts, list(whole.ids), whole.cells)
    assert joined.text_checks == list(whole.text_checks)
    assert pa.array(joined.columns["n"]).to_pylist() == list(range(9000))


def test_batches_take_no_more_memory_for_a_longer_table(tmp_path, monkeypatch):
    monkeypatch.setattr(text_stream, "BLOCK_BYTES", 2**17)  # So that both tables fill several.

    def peak(n_rows):
        path = write_rows(tmp_path / f"{n_rows}.jsonl", n_rows)
        tracemalloc.start()
        try:
            assert sum(map(len, dsgc.iter_documents(path, keep_columns=True))) == n_rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < 1.2 * peak(13_000)


def test_the_texts_of_a_large_table_leave_memory_and_read_back(file, monkeypatch):
    rows = [f"é {row} 是" * (row % 7) for row in range(5000)]
    monkeypatch.setattr(texts, "MAX_CHARS_IN_MEMORY", 100)
    found = dsgc.read_documents(file("n,text\n" + "".join(f"1,{row}\n" for row in rows))).texts
    assert isinstance(found, texts.SpooledTexts)
    assert list(found) == pickle.loads(pickle.dumps(found)) == rows
    for at in 0, -1, np.int64(4096), slice(10, 4500), slice(None, None, -700), slice(3, 3):
        assert found[at] == rows[at]


def test_some_rows_keep_their_ids_labels_and_links():
    edges = np.array([[0], [2]])
    whole = labelled_documents(["a", "b", "c"], ["x", None, "y"], edges, ids=[7.0, "007", 9])
    some = pickle.loads(pickle.dumps(whole)).take([2, 0])
    assert (some.texts, some.ids, sets(some)) == (["c", "a"], [9, 7.0], [["y"], ["x"]])
    assert some.adjacency.toarray().tolist() == [[0, 1], [1, 0]]
    assert whole.ids.find([7, "7", "007", 8]).tolist() == [0, 0, 1, -1]
    assert as_documents(whole) is whole


def test_a_classifier_fits_a_table_and_labels_a_new_one(file):
    old = dsgc.read_documents(file(TABLE), link_by="thread", unlabelled="-1")
    model = dsgc.DSGCClassifier().fit(old)
    same = dsgc.DSGCClassifier().fit(old.texts, ["x", "y", None, None], old.adjacency)
    assert np.array_equal(model.label_distributions_, same.label_distributions_)
    assert model.to_frame()["id"].tolist() == list("abcd")
    new = dsgc.read_documents(file("text,thread\nhen,2\nblue,1\n", "new.csv"), fitted=model)
    expected = same.predict_proba(new.texts, links=new.links)
    assert new.links.nnz == 3
    assert np.array_equal(model.predict_proba(new), expected)


def test_a_watcher_hears_the_totals_after_each_batch(file):
    heard = []
    dsgc.read_documents(file("text\n" + "ab\n" * 5000), watch=lambda *sizes: heard.append(sizes))
    assert heard == [(4096, 8192), (5000, 10_000)]
