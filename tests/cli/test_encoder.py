"""``--encoder``, ``--classes``, and ``--features`` beside a column of text."""

import json
from pathlib import Path

import numpy as np
import pytest

from dsgc_fast.tables.classes import read_class_file

CLASSES = {"billing": ["refund, invoice"], "login": ["password"], "shipping": ["parcel: late"]}


def labels(done):
    return [row["label"] for row in done.rows]


def test_names_and_an_encoder_through_every_command(run, tickets):
    Path("names.txt").write_text("billing:\nlogin\nshipping\n")
    options = "nodes.csv --encoder auto --classes names.txt --label-column ''"
    done, truth = run(f"classify {options} --save model.dsgc"), [row["truth"] for row in tickets]
    assert labels(done) == labels(run("predict model.dsgc nodes.csv")) == truth
    assert "all-MiniLM-L6-v2" in done.err
    assert {row["truth"] for row in run(f"suggest {options} -n 3 --keep-columns").rows} == set(
        truth
    )
    run(f"report {options} --map-size 0")
    assert "No label yet" in Path("report.html").read_text()
    assert "100.0" in run("evaluate nodes.csv --encoder auto --classes names.txt --splits 2").out
    assert (
        len({row["cluster"] for row in run("cluster nodes.csv --encoder auto -k 3").rows[::3]}) == 1
    )
    assert len(run("embed nodes.csv --encoder auto --distil 20 -d 4").rows) == 60


def test_the_summary_suggests_an_encoder_for_short_unlinked_texts(run, tickets):
    assert "--encoder auto" in run("classify nodes.csv --encoder none").err
    assert "--encoder auto" not in run("classify nodes.csv --edges edges.csv").err
    assert "--encoder auto" not in run("classify nodes.csv --encoder auto --save model.dsgc").err
    assert "similar labelled documents: t" in run("explain model.dsgc t20").out


def test_labels_are_checked_against_the_classes(run, refused, tickets):
    Path("names.txt").write_text("Billing\nlog_in\nshipping\n")
    done = run("classify nodes.csv --classes names.txt")
    assert labels(done)[-3:] == ["Billing", "log_in", "shipping"]
    assert "'login' as 'log_in'" in done.err
    Path("names.txt").write_text("billing\nlogin\nshiping\n")
    assert "if it means 'shiping'" in refused("classify nodes.csv --classes names.txt")
    assert "add --encoder" in refused("classify nodes.csv --distil 5")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.txt",
            "\ufeffbilling: refund, invoice\r\n\r\n login\tpassword\r\nshipping: parcel: late",
        ),
        (
            "a.csv",
            'About;Class\n"refund, invoice";billing\npassword;login\n;Login\nparcel: late;shipping',
        ),
        ("a.jsonl", "\n".join(json.dumps({"name": n, "about": a[0]}) for n, a in CLASSES.items())),
    ],
)
def test_files_of_classes(name, content):
    Path(name).write_bytes(content.encode())
    assert read_class_file(name, "utf-8").classes == CLASSES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("billing\nlogin\n", "needs a header"),
        ("class,about\na,b\n,c\n", "no class"),
        ("class\na", "two"),
    ],
)
def test_bad_files_of_classes(refused, tickets, content, message):
    Path("names.csv").write_text(content)
    assert message in refused("classify nodes.csv --classes names.csv")


def test_a_matrix_beside_the_text(run, refused, tickets, write):
    write("nodes.csv", [row | {"text": "the same words"} for row in tickets])
    np.save("x.npy", np.eye(3)[np.arange(60) % 3] + np.random.default_rng(0).random((60, 3)) / 9)
    options, truth = "nodes.csv --features x.npy --text-column text", [r["truth"] for r in tickets]
    assert labels(run(f"classify {options} --save model.dsgc")) == truth
    assert labels(run("predict model.dsgc nodes.csv --features x.npy")) == truth
    assert "--features" in refused("predict model.dsgc nodes.csv")
    assert "but not both" in refused(f"classify {options} --paper")
    run(f"report {options} --map-size 0")
