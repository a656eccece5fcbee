"""A teacher's labels stay a teacher's through every output, and yield to a person's."""

import csv
from pathlib import Path

import dask
import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.labelling.answers import Answer, AnswerLog, Question

SOURCES = ["given"] * 9 + ["teacher"] * 12 + ["predicted"] * 39


@pytest.fixture(autouse=True)
def _answers(_in_scratch_folder, tickets):
    """The teacher also contradicts the first row's given label."""
    with AnswerLog.open("answers.jsonl", dsgc.read_documents("nodes.csv")) as log:
        for row, label in {0: "login", **{n: tickets[n]["truth"] for n in range(9, 21)}}.items():
            log.add([Answer(Question(row), (label,), "teacher")])


def read(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("options", ["", "--sample-size 20", "--multi-label"])
def test_the_output_names_the_teacher_and_reads_back_so(run, options):
    first = run(f"classify nodes.csv --labels answers.jsonl --keep-columns -o out.csv {options}")
    rows = read("out.csv")
    assert [row["source"] for row in rows] == SOURCES
    assert [row["confidence"] == "" for row in rows] == [one == "teacher" for one in SOURCES]
    assert rows[0]["label"] == "billing"
    assert "Estimated agreement with the teacher" in first.err
    assert "accuracy" not in first.err
    for nodes in "out.csv", "nodes.csv --labels out.csv":
        assert [row["source"] for row in run(f"classify {nodes} {options}").rows] == SOURCES


def test_a_correction_is_a_persons_label_and_wins_in_any_order(run, write):
    run("classify nodes.csv --labels answers.jsonl --keep-columns -o out.csv")
    rows = read("out.csv")
    rows[9]["label"], rows[10]["source"] = "login", "given"
    write("out.csv", rows)
    for files in "out.csv --labels answers.jsonl", "answers.jsonl --labels out.csv":
        found = run(f"classify nodes.csv --labels {files}").rows[9:12]
        assert [row["source"] for row in found] == ["given", "given", "teacher"]
        assert found[0]["label"] == "login"


def test_a_saved_model_and_its_figures_know_the_teacher(run):
    run("classify nodes.csv --labels answers.jsonl --save model.dsgc -o out/")
    assert [row["source"] for row in read(next(Path("out").glob("*.csv")))] == SOURCES
    model = dsgc.load("model.dsgc")
    assert model.to_frame()["source"].tolist() == SOURCES
    assert np.isnan(model.confidence_).sum() == 12
    assert (model.estimated_accuracy_, model.estimated_agreement_ > 0.5) == (None, True)
    assert "(from the teacher)" in run("explain model.dsgc t9").out
    table = run("evaluate nodes.csv --labels answers.jsonl").out
    assert "agreement" in table
    assert "accuracy" not in table


def test_an_audit_neither_takes_nor_vouches_for_a_teachers_labels(run, refused, write, tickets):
    run("classify nodes.csv --labels answers.jsonl --save model.dsgc")
    assert "cannot measure" in refused("audit model.dsgc nodes.csv --answers answers.jsonl")
    write("sample.csv", [{"id": "t30", "label": "billing", "source": "teacher"}])
    assert "cannot measure" in refused("audit model.dsgc nodes.csv --answers sample.csv")
    model = dsgc.load("model.dsgc")
    rows = model.audit_sample()
    model.audit(rows, [tickets[row]["truth"] for row in rows], precision=0.5)
    assert model.accepts()[:21].tolist() == [True] * 9 + [False] * 12


def test_dask_names_the_teacher(run):
    run("classify nodes.csv --labels answers.jsonl --keep-columns -o out.csv")
    with dask.config.set(scheduler="sync"):
        frame = dsgc.distributed.classify(
            dsgc.DSGCClassifier(), "out.csv", sample_size=20
        ).compute()
    assert frame["source"].tolist() == SOURCES


def test_some_of_the_documents_keep_their_sources():
    documents = dsgc.read_documents("nodes.csv", labels="answers.jsonl")
    model = dsgc.DSGCClassifier(multilabel=True).fit(documents.take(slice(3, 40)))
    assert model.to_frame()["source"].tolist() == SOURCES[3:40]
    assert documents.take(slice(9)).labels.taught is None
