"""The loop of suggesting, labelling, reviewing and correcting."""

from pathlib import Path

import openpyxl
import pytest


def edit(path, cells):
    """Change cells of a workbook, by id and column name, as a reviewer would."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.iter_rows()
    names = [cell.value for cell in header]
    for row in rows:
        for name, value in cells.get(row[0].value, {}).items():
            row[names.index(name)].value = value
    book.save(path)


def test_keep_columns_copies_all_or_the_named_ones(run, tickets):
    row = run("classify nodes.csv --keep-columns").rows[10]
    assert list(row)[4:] == [
        "text",
        "thread",
        "truth",
        "predicted_label",
        "second_guess",
        "novelty",
    ]
    assert (row["text"], row["predicted_label"]) == (tickets[10]["text"], "login")
    row = run("cluster nodes.csv -k 3 --keep-columns Truth,label --keep-columns text").rows[0]
    assert list(row)[:6] == ["id", "cluster", "truth", "label", "text", "topic_name"]


@pytest.mark.parametrize("line", ["review.xlsx --keep-columns", "nodes.csv --labels review.xlsx"])
def test_only_corrected_and_confirmed_predictions_come_back_as_given(run, tickets, line):
    first = run("classify nodes.csv --keep-columns").rows
    run("classify nodes.csv --keep-columns -o review.xlsx")
    edit("review.xlsx", {"t20": {"label": "login"}, "t21": {"source": "given"}})
    result = run(f"classify {line}")
    given = {row["id"]: row["label"] for row in result.rows if row["source"] == "given"}
    assert given == {t["id"]: t["label"] for t in tickets[:9]} | {"t20": "login", "t21": "billing"}
    assert "not taken as labels: 49 rows" in result.err
    assert list(result.rows[0]) == (
        list(first[0]) if "keep" in line else [*list(first[0])[:4], "novelty"]
    )


def test_a_plain_output_adds_no_labels(run, tickets):
    run("classify nodes.csv -o out.csv")
    assert run("classify nodes.csv --labels out.csv").out == Path("out.csv").read_text()


def test_an_output_is_utf8_whatever_the_input_was(run, tickets):
    text = Path("nodes.csv").read_text().replace("billing", "Büro")
    Path("nodes.csv").write_text(text, encoding="cp1252")
    run("classify nodes.csv --encoding cp1252 -o out.csv")
    assert run("classify nodes.csv --encoding cp1252 --labels out.csv").rows[0]["label"] == "Büro"


def test_a_column_of_the_users_own_named_source_is_kept_apart(run, write, tickets):
    write("nodes.csv", [ticket | {"Source": "email"} for ticket in tickets])
    row = run("classify nodes.csv --keep-columns").rows[0]
    assert (row["source"], row["input_Source"]) == ("given", "email")


def test_suggest_starts_from_no_labels_and_its_file_comes_back_filled(run, write, tickets):
    write("nodes.csv", [{"Ref": f"r{at}", "text": t["text"]} for at, t in enumerate(tickets)])
    picks = run("suggest nodes.csv -n 6").rows
    assert list(picks[0]) == ["id", "label", "source", "text"]
    filled = [pick | {"label": tickets[int(pick["id"])]["truth"]} for pick in picks]
    write("round1.csv", filled)
    rows = run("classify nodes.csv --labels round1.csv").rows
    assert [row["label"] for row in rows] == [ticket["truth"] for ticket in tickets]

    more = run("suggest nodes.csv --labels round1.csv -n 100").rows
    assert sorted(int(pick["id"]) for pick in picks + more) == list(range(60))


def test_a_suggested_round_adds_to_labels_under_another_usual_name(run, write, tickets):
    write("nodes.csv", [{"text": t["text"], "Category": t["label"]} for t in tickets])
    picks = run("suggest nodes.csv -n 2").rows
    write("round1.csv", [pick | {"label": "login"} for pick in picks])
    rows = run("classify nodes.csv --labels round1.csv --keep-columns").rows
    assert sum(row["source"] == "given" for row in rows) == 11
    assert "Category" not in rows[0]


def test_another_usual_name_beside_a_file_of_the_users_own_must_be_settled(
    run, refused, write, tickets
):
    write("nodes.csv", [{"id": t["id"], "text": t["text"], "Topic": t["label"]} for t in tickets])
    write("mine.csv", [{"id": t["id"], "label": t["truth"]} for t in tickets[9:12]])
    line = "classify nodes.csv --labels mine.csv"
    assert "--label-column 'Topic'" in refused(line)
    assert "Labels: 12," in run(f"{line} --label-column Topic").err
    assert "Labels: 3," in run(f"{line} --label-column ''").err


@pytest.mark.parametrize("review", ["review.xlsx", "review.csv", "review.jsonl"])
def test_row_numbers_that_moved_are_refused(run, refused, write, tickets, review):
    rows = [{"text": t["text"], "label": t["label"]} for t in tickets]
    rows[0]["text"] = "=invoice\r\n\x0b refund_x000D_ " + "card " * 8000
    write("nodes.csv", rows)
    run(f"classify nodes.csv --keep-columns -o {review}")
    line = f"classify nodes.csv --labels {review}"
    assert "Labels: 9," in run(line).err
    write("nodes.csv", rows[:4] + rows[5:])
    assert "its text is not that of document 4" in refused(line)


@pytest.mark.parametrize("option", ["--link-by", "--text-column text --text-column"])
def test_the_labels_cannot_be_an_input_too(refused, tickets, option):
    assert "'label' holds the labels" in refused(f"classify nodes.csv {option} Label")


@pytest.mark.parametrize(("label", "warned"), [("shiping", True), ("shopping list", False)])
def test_a_lone_label_that_looks_misspelt_draws_a_warning(run, write, tickets, label, warned):
    write("nodes.csv", [*tickets[:-1], tickets[-1] | {"label": label}])
    assert ("if it means 'shipping'" in run("classify nodes.csv").err) == warned


def test_a_column_that_only_looks_like_labels_is_named(refused, write, tickets):
    write("nodes.csv", [{"text": row["text"], "Category": "chat"} for row in tickets])
    Path("classes.txt").write_text("billing\nlogin\n")
    error = refused("classify nodes.csv --classes classes.txt")
    assert "If the column 'Category' holds no labels, pass --label-column=" in error
