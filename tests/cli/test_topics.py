"""From `cluster` to a page, to new documents, and to a classifier."""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from tests.cli.conftest import TOPICS
from tests.cli.test_start import SCRIPT


def read(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def topic_of(words):
    (topic,) = (name for name, own in TOPICS.items() if words.split()[0].strip(",") in own)
    return topic


@pytest.mark.parametrize("method", ["", "--paper"])
def test_finding_and_placing_topics_imports_no_slow_library(tickets, method):
    lines = [f"cluster nodes.csv {method} --save m.dsgc", "predict m.dsgc nodes.csv"]
    lines.append(f"embed nodes.csv -d 2 {method}")
    result = subprocess.run([sys.executable, "-c", SCRIPT, *lines], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_tables_can_be_read_without_a_join(run, tickets):
    rows = (result := run("cluster nodes.csv --by truth --summary topics.csv")).rows
    assert "Wrote 3 topics to topics.csv." in result.err
    assert list(rows[0]) == ["id", "cluster", "topic_name", "margin", "outlier", "level_1"]
    assert [topic_of(row["topic_name"]) for row in rows] == [row["truth"] for row in tickets]
    for row in read("topics.csv"):
        truth = topic_of(row["name"])
        assert list(row)[:5] == ["cluster", "size", "words", "typical", "name"]
        assert row["text_1"] == tickets[int(row["typical"].split(", ")[0][1:])]["text"]
        assert {name: float(row[f"truth={name}"]) for name in TOPICS} == {
            name: name == truth for name in TOPICS
        }


@pytest.mark.parametrize("keep", ["--keep-columns", "--keep-columns Topic_Name"])
def test_a_kept_column_keeps_its_name(run, write, tickets, keep):
    write("own.csv", [{"text": row["text"], "topic_name": row["truth"]} for row in tickets])
    row = run(f"cluster own.csv --by topic_name {keep}").rows[0]
    assert row["topic_name"] == "billing"
    assert topic_of(row[list(row)[list(row).index("margin") - 1]]) == "billing"


def test_topics_are_not_taken_for_labels(run, refused, write, tickets):
    write("plain.csv", [{"text": row["text"]} for row in tickets])
    run("cluster plain.csv --keep-columns -o rows.csv")
    assert "no column with a usual name for the label" in (error := refused("classify rows.csv"))
    assert "--classes" in error


@pytest.mark.parametrize("options", ["--link-by thread", "--without-documents"])
def test_predict_gives_the_same_columns_from_a_saved_file(run, refused, tickets, options):
    fitted = run(f"cluster nodes.csv --text-column text --save topics.dsgc {options}").rows
    again = run("predict topics.dsgc nodes.csv").rows
    assert list(again[0]) == list(fitted[0])
    assert [row["topic_name"] for row in again] == [row["topic_name"] for row in fitted]
    assert "drop --max-novelty" in refused("predict topics.dsgc nodes.csv --max-novelty 0.9")
    assert "not a classifier" in refused("explain topics.dsgc t0")


@pytest.mark.parametrize(
    "names",
    [
        {"billing": "Money", "login": "Access", "shipping": "=Post"},
        {"billing": "Orders", "login": "Access", "shipping": "Orders"},
        {"billing": "Money", "login": "Access", "shipping": None},
    ],
    ids=["renamed", "merged", "dropped"],
)
def test_the_edited_summary_serves_as_classes(run, tickets, names):
    run("cluster nodes.csv --by thread --summary topics.xlsx")
    book = openpyxl.load_workbook("topics.xlsx")
    for row in book.worksheets[0].iter_rows(min_row=2):
        row[4].value = names[topic_of(row[4].value)]
        row[4].data_type = "s" if row[4].value else "n"
    book.save("topics.xlsx")
    run("classify nodes.csv --label-column= --classes topics.xlsx -o out.jsonl")
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert {row["label"] for row in rows} == set(names.values()) - {None}
    for row, ticket in zip(rows, tickets, strict=True):
        assert names[ticket["truth"]] in (row["label"], None)


def test_the_page_and_the_least_size(run, tickets):
    run("cluster nodes.csv --min-cluster-size 21 --by truth --page topics.html -o rows.csv")
    rows, page = read("rows.csv"), Path("topics.html").read_text(encoding="utf-8")
    assert min(Counter(row["cluster"] for row in rows).values()) >= 21
    assert all(
        row["topic_name"] in page and ticket["text"] in page
        for row, ticket in zip(rows, tickets, strict=True)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by month", "no column 'month' for --by"),
        ("--page page.txt", ".html"),
        ("--summary a.csv --save a.csv", "two outputs"),
        ("--without-documents", "--save"),
        ("--min-cluster-size 61", "--min-cluster-size"),
    ],
)
def test_refusals(refused, tickets, options, message):
    assert message in refused(f"cluster nodes.csv {options}")
