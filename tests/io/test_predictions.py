"""``Predictions``: its columns, and writing them beside the documents'."""

import csv
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from dsgc_fast import InputError
from dsgc_fast.tables.documents import Documents
from dsgc_fast.tables.predictions import Predictions

KEPT = {"source": ["mail", "web", "web"], "novelty": ["x", "y", "z"]}
DOCUMENTS = Documents(texts=[*"abc"], ids=["t1", "t2", "t3"], columns=KEPT, cells=KEPT)


@pytest.fixture
def predictions():
    probabilities = np.array([[0, 1, 0], [0.512345, 0.087655, 0.4], [0.2, 0.1, 0.7]])
    return Predictions(
        classes=np.array(["a", "b", "c"]),
        probabilities=probabilities,
        confidence=probabilities.max(axis=1),
        uninformed=np.zeros(3, bool),
        linked=np.zeros(3, bool),
        given=np.array([True, False, False]),
        novelty=np.array([0.99, 0.1, 0.99]),
        accepted=np.array([True, False, True]),
        ids=DOCUMENTS.ids,
    )


def test_a_file_has_the_results_around_the_documents_columns(predictions, tmp_path):
    predictions.write(tmp_path / "out.csv", DOCUMENTS, max_novelty=0.9)
    with open(tmp_path / "out.csv", newline="") as file:
        header, *rows = map(",".join, csv.reader(file))
    assert header == (
        "id,label,confidence,source,input_source,novelty,"
        "predicted_label,second_guess,model_novelty,audit_decision"
    )
    assert rows == [
        "t1,b,1.0,given,mail,x,,,0.99,accept",
        "t2,a,0.5123,predicted,web,y,a,c,0.1,review",
        "t3,,,novel,web,z,c,a,0.99,review",
    ]


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("rows", [[], [0], [2]])
def test_arrow_types_do_not_depend_on_the_rows(predictions, multilabel, rows, tmp_path):
    chosen = predictions.probabilities > 0.3 if multilabel else None
    whole = replace(predictions, chosen=chosen, ids=None)
    schemas = []
    for some in whole, whole.take(np.array(rows, int)):
        some.write(tmp_path / "out.parquet", Documents(texts=[""] * len(some)), max_novelty=0.9)
        frame = some.to_frame("pyarrow", second_guess=True, max_novelty=0.9)
        schemas.append((frame.schema, pq.read_schema(tmp_path / "out.parquet")))
    assert schemas[0] == schemas[1]


def test_several_labels_are_lists_that_no_two_rows_share(predictions):
    chosen = np.array([[1, 1, 1], [1, 0, 1], [1, 0, 1]], bool)
    frame = replace(predictions, chosen=chosen).to_frame(second_guess=True)
    assert frame["label"].tolist() == [["a", "b", "c"], ["a", "c"], ["a", "c"]]
    assert frame["label"][1] is not frame["label"][2]
    assert frame["second_guess"].tolist()[1:] == ["b", "b"]


def test_a_slice_copies_no_probabilities(predictions):
    some = predictions.take(slice(1, None))
    assert np.shares_memory(some.probabilities, predictions.probabilities)
    assert (some.ids, some.labels.tolist()) == (["t2", "t3"], ["a", "c"])


def test_mistakes_are_refused(predictions, tmp_path):
    for others in DOCUMENTS.take([0, 1]), DOCUMENTS.take([2, 1, 0]):
        with pytest.raises(InputError, match="not the documents that were predicted"):
            predictions.write(tmp_path / "out.csv", others)
    with pytest.raises(InputError, match="which format"):
        predictions.write(tmp_path / "out.xls", DOCUMENTS)
    with pytest.raises(InputError, match="no novelty score"):
        replace(predictions, novelty=None).to_frame(max_novelty=0.5)
