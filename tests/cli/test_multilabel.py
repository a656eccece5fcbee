"""Labels in lists and in separated cells, in each format."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.classifier.test_multilabel import LISTS, TEXTS

GIVEN = LISTS[:60] + [[]] * 140


def save(name, labels):
    frame = pd.DataFrame({"text": TEXTS[:200], "label": labels})
    if name.endswith(".jsonl"):
        frame.to_json(name, orient="records", lines=True)
    else:
        getattr(frame, f"to_{name.split('.')[1]}")(name, index=False)


@pytest.mark.parametrize(
    ("name", "separator"),
    [("in.jsonl", None), ("in.parquet", None), ("in.csv", None), *(("in.csv", s) for s in ";|#,")],
)
def test_several_labels_are_read_with_the_option_and_refused_without(run, refused, name, separator):
    save(name, [separator.join(some) for some in GIVEN] if separator else GIVEN)
    assert "add --multi-label" in refused(f"classify {name}")
    rows = run(f"classify {name} --multi-label").rows
    assert [row["source"] for row in rows] == ["given"] * 60 + ["predicted"] * 140
    assert sum(row["label"] == "; ".join(y) for row, y in zip(rows, LISTS, strict=False)) > 180


@pytest.mark.parametrize("name", ["in.jsonl", "in.parquet", "in.csv"])
def test_a_list_of_one_is_that_label(run, name):
    save("plain.csv", ["".join(some[:1]) for some in GIVEN])
    save(name, [some[:1] for some in GIVEN])
    assert run(f"classify {name}").out == run("classify plain.csv").out


def test_a_joined_label_can_be_a_class_and_a_separator_can_be_named(run):
    save("in.csv", [";".join(some) for some in GIVEN])
    result = run("classify in.csv --label-separator=")
    assert "art;law" in {row["label"] for row in result.rows}
    assert "multilabel" not in result.err
    save("in.csv", [" / ".join(some) for some in GIVEN])
    assert "in 4 classes" in run("classify in.csv --multi-label --label-separator /").err


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.jsonl", "out.parquet"])
def test_an_output_reads_back_whatever_the_classes_hold(run, output):
    save("in.jsonl", [[label.replace("art", "art, old; new") for label in some] for some in GIVEN])
    first = run(f"classify in.jsonl --multi-label --keep-columns -o {output}")
    again = run(f"classify {output} --multi-label --keep-columns -o again.jsonl")
    assert first.err.splitlines()[1] == again.err.splitlines()[2]
    rows = list(map(json.loads, Path("again.jsonl").read_text().splitlines()))
    assert [len(row["label"]) for row in rows[:60]] == [len(some) for some in GIVEN[:60]]


def test_a_class_picked_from_the_drop_down_is_not_split(run, write):
    save("in.csv", ["/".join(some).replace("art", "art, old") for some in GIVEN])
    line = "in.csv --multi-label --label-separator /"
    cells = ["art, old", "law / sea", "law; war"]
    picks = run(f"suggest {line} -n 3").rows
    write("round.csv", [pick | {"label": cell} for pick, cell in zip(picks, cells, strict=True)])
    assert "in 4 classes" in run(f"classify {line} --labels round.csv --save model.dsgc").err
    sample = run("audit model.dsgc in.csv -n 5").rows
    write("answers.csv", [row | {"label": "art, old"} for row in sample])
    assert "Warning" not in run("audit model.dsgc in.csv --answers answers.csv").err


def test_the_other_commands_take_several_labels(run, write):
    save("in.jsonl", GIVEN)
    labelled = run("classify in.jsonl --multi-label --save model.dsgc").rows
    assert [r["label"] for r in run("predict model.dsgc in.jsonl").rows] == [
        r["label"] for r in labelled
    ]
    row = next(at for at, some in enumerate(GIVEN) if len(some) == 2)
    assert run(f"explain model.dsgc {row}").out.count("(given)") == 2
    assert "micro-F1" in run("evaluate in.jsonl --multi-label --splits 2").out

    picks = run("suggest in.jsonl --multi-label -n 3").rows
    assert [p["model_guess"] for p in picks] == [labelled[int(p["id"])]["label"] for p in picks]
    sample = run("audit model.dsgc in.jsonl").rows
    write("answers.csv", [row | {"label": ", ".join(LISTS[int(row["id"])])} for row in sample])
    right = sum(
        labelled[int(row["id"])]["label"] == "; ".join(LISTS[int(row["id"])]) for row in sample
    )
    assert (
        f"Accuracy: {right / len(sample):.1%}"
        in run("audit model.dsgc in.jsonl --answers answers.csv").out
    )
