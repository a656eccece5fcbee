"""The commands that check a model: audit, novelty, drift and suspect labels."""

import csv
from pathlib import Path

import pytest

import dsgc_fast as dsgc
from tests.classifier.test_novelty import topics
from tests.reference.classifier import planted

DATA = planted(900, on_topic=0.33, labels=20)


def table(texts, labels=()):
    labels = [*labels, *[None] * len(texts)]
    return [{"text": text, "label": label} for text, label in zip(texts, labels, strict=False)]


def read(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


@pytest.fixture
def answers(run, write):
    write("nodes.csv", table(DATA.texts, DATA.y))
    run("classify nodes.csv --save model.dsgc -o first.csv")
    rows = run("audit model.dsgc nodes.csv").rows
    assert {row["label"] for row in rows} == {""}
    write("answers.csv", rows := [row | {"label": DATA.truth[int(row["id"])]} for row in rows])
    return rows


def test_an_audit_marks_the_rows_now_and_in_later_predictions(run, write, answers):
    result = run("audit model.dsgc nodes.csv --answers answers.csv --precision 0.95 -o out.csv")
    first, rows = read("first.csv"), read("out.csv")
    right = sum(first[int(row["id"])]["label"] == row["label"] for row in answers)
    assert f"Accuracy: {right / 300:.1%} (" in result.out
    assert "840 unlabelled documents" in result.err
    assert "Warning" not in result.err
    decisions = [row.pop("audit_decision") for row in rows]
    assert rows == first
    sure = [row for row, mark in zip(rows[60:], decisions[60:], strict=True) if mark == "accept"]
    assert 300 < len(sure) < 840
    assert sum(row["label"] == DATA.truth[int(row["id"])] for row in sure) >= 0.95 * len(sure)

    write("new.csv", table(planted(300, on_topic=0.33, seed=1).texts))
    later = run("predict model.dsgc new.csv")
    assert {row["audit_decision"] for row in later.rows} == {"accept", "review"}
    assert "unlike" not in later.err
    write("new.csv", table(planted(300, on_topic=0.33, seed=1).texts[::3]))
    assert "The audit's guarantee may not hold" in run("predict model.dsgc new.csv").err


def test_predict_warns_if_fewer_rows_are_accepted_than_in_the_audit(run, write, answers):
    run("audit model.dsgc nodes.csv --answers answers.csv --precision 0.9")
    texts = planted(900, on_topic=0.33, seed=1).texts
    write("new.csv", table([*texts[:600], *["???"] * 300]))
    assert "are accepted, against" in run("predict model.dsgc new.csv").err


def test_skipped_rows_do_not_flatter(run, write, answers):
    line = "audit model.dsgc nodes.csv --answers answers.csv"
    write("answers.csv", [row | {"label": row["label"].upper()} for row in answers[:100]])
    assert "Warning" not in (whole := run(line)).err
    assert "from 100 random" in whole.out
    write("answers.csv", answers[:20] + [row | {"label": ""} for row in answers[20:100]])
    assert "no answer count as mistakes, since hard rows get skipped: 80" in (some := run(line)).err
    assert float(some.out.split()[1][:-1]) <= 20


def test_mistakes_that_are_deleted_still_count(run, write, answers):
    line, first = (
        "audit model.dsgc nodes.csv --answers answers.csv --precision 0.9",
        read("first.csv"),
    )
    right = [row for row in answers if row["label"] == first[int(row["id"])]["label"]]
    whole = answers[: answers.index(right[-1]) + 1]
    write("answers.csv", whole)
    expected = run(line).out.splitlines()
    write("answers.csv", sorted(right, key=lambda row: row["label"]))
    result = run(line)
    assert f"are gone count as mistakes: {len(whole) - len(right)}, such as" in result.err
    assert [result.out.splitlines()[at] for at in (0, -1)] == [expected[0], expected[-1]]


def test_a_sheet_that_is_not_known_again_guarantees_nothing(run, refused, write, answers):
    line = "audit model.dsgc nodes.csv --answers answers.csv"
    for seed in 42, 1234:
        rows = run(f"audit model.dsgc nodes.csv --seed {seed}").rows
        write("answers.csv", [row | {"label": DATA.truth[int(row["id"])]} for row in rows])
        assert ("is not a sample that" in run(line).err) == (seed == 1234)
    assert "the --seed that drew it" in refused(f"{line} --precision 0.9")
    assert dsgc.load("model.dsgc").min_confidence_ is None
    assert "Warning" not in run(f"{line} --precision 0.9 --seed 1234").err
    write("answers.csv", [{"id": row, "label": DATA.truth[row]} for row in range(60, 360)])
    assert "only if its rows were picked at random" in run(f"{line} --precision 0.9").err


@pytest.mark.parametrize("command", ["predict", "audit"])
def test_a_table_must_have_the_models_columns(run, refused, write, tickets, command):
    rows = [
        {"head": "hi", "body": t["text"], "by": t["thread"], "label": t["label"]} for t in tickets
    ]
    write("in.csv", rows)
    run("classify in.csv --text-column head --text-column body --link-by by --save m")
    write("new.csv", [{"head": "hi", "message": "parcel courier"}])
    line = f"{command} m new.csv"
    assert "--text-column 'body', a column that new.csv lacks" in refused(line)
    line += " --text-column message"
    assert "--link-by 'by', a column that new.csv lacks" in refused(line)
    assert "made from 2 columns of text" in run(f"{line} --link-by=").err
    assert "Warning" not in run(f"{line} --link-by= --text-column head").err


def test_one_column_of_text_is_not_replaced_by_a_guess(run, refused, write, tickets):
    write("in.csv", [{"body": row["text"], "label": row["label"]} for row in tickets])
    run("classify in.csv --save m")
    write("new.csv", [{"subject": "hi"}])
    assert "'body', a column that new.csv lacks" in refused("predict m new.csv")
    Path("new").mkdir()
    Path("new/a.txt").write_text("parcel courier")
    assert run("predict m new").rows[0]["label"] == "shipping"


def test_a_model_is_not_tested_on_its_own_labels(run, refused, answers):
    assert "--precision needs --answers" in refused("audit model.dsgc nodes.csv --precision 0.9")
    run("classify nodes.csv --labels answers.csv --save model.dsgc")
    assert "was trained on" in refused("audit model.dsgc nodes.csv --answers answers.csv")


def test_another_table_with_the_same_row_numbers_is_new(run, write, answers):
    write("new.csv", table(planted(900, seed=1).texts))
    assert "900 documents as new" in (messages := run("audit model.dsgc new.csv -n 5").err)
    assert "give it to `audit` as --answers" in messages


def test_training_rows_stay_out_of_the_sample_of_a_sorted_table(run, write, answers):
    rows = run("classify nodes.csv --keep-columns --save model.dsgc --without-documents").rows
    write("sorted.csv", rows[::-1])
    result = run("audit model.dsgc sorted.csv -n 2000")
    assert sorted(int(row["id"]) for row in result.rows) == list(range(60, 900))
    assert list(result.rows[0]) == ["id", "label", "source", "text"]


def test_a_threshold_for_linked_rows_accepts_none_without_links(run, write):
    data = planted(900, on_topic=0.15, same_class=1, labels=20)
    write("nodes.csv", table(data.texts, data.y))
    write(
        "edges.csv",
        [{"source": a, "target": b} for a, b in zip(*data.adjacency.nonzero(), strict=True)],
    )
    run("classify nodes.csv --edges edges.csv --save model.dsgc")
    rows = run("audit model.dsgc nodes.csv").rows
    write("answers.csv", [row | {"label": data.truth[int(row["id"])]} for row in rows])
    run("audit model.dsgc nodes.csv --answers answers.csv --precision 0.9 -o out.csv")
    usual = [row for row in read("out.csv") if float(row["novelty"]) < 0.95]
    assert {row["audit_decision"] for row in usual} == {"accept"}
    write("new.csv", table(planted(on_topic=0.15, seed=1).texts))
    result = run("predict model.dsgc new.csv")
    assert {row["audit_decision"] for row in result.rows} == {"review"}
    assert "the audited documents had links" in result.err


def test_novel_rows_are_left_without_a_class_and_can_be_labelled(run, write):
    texts, truth = topics(400, [0, 1, 2, 3])
    write("nodes.csv", table(texts, [kind if kind < 3 else None for kind in truth[:40]]))
    result = run("classify nodes.csv --max-novelty 0.95 --keep-columns --save model.dsgc")
    blank = [row for row in result.rows if not row["label"]]
    assert sum(truth[int(row["id"])] == 3 for row in blank) > max(90, 0.85 * len(blank))
    assert {(row["source"], row["confidence"]) for row in blank} == {("novel", "")}
    write("review.csv", [row | {"label": "3"} for row in blank[:5]] + blank[5:])
    assert "Labels: 35, in 4 classes" in run("classify nodes.csv --labels review.csv").err

    write("new.csv", table(topics(50, [5], seed=1)[0]))
    result = run("predict model.dsgc new.csv --max-novelty 0.95")
    assert "have a novelty above 0.95" in result.err
    assert sum(row["source"] == "novel" for row in result.rows) > 40


def test_suspect_labels_are_corrected_by_accepting_the_guess(run, write):
    data = planted(on_topic=0.6, labels=15)
    write("nodes.csv", table(data.texts, ["sea", *data.y[1:]]))
    run("classify nodes.csv --suspects suspects.csv")
    (row,) = read("suspects.csv")
    assert (row["given_label"], row["model_guess"], row["text"]) == ("sea", "art", data.texts[0])
    for answer, label in {"": "sea", "Yes": "art"}.items():
        write("suspects.csv", [row | {"accept_guess": answer}])
        assert run("classify nodes.csv --labels suspects.csv").rows[0]["label"] == label
