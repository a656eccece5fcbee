"""The review sheet as a spreadsheet shows it."""

from datetime import datetime

import openpyxl
import pytest

from dsgc_fast.tables.workbook import column_type
from tests.cli.test_review import edit


@pytest.fixture
def rows(write, tickets):
    extra = {"opened": "2026-03-01", "sum": "12.50", "zip": "02134", "novelty": "mine"}
    rows = [
        {"Ticket ID": f"{n:03}", "text": t["text"], "label": t["label"].replace("login", "=1,2")}
        | extra
        for n, t in enumerate(tickets)
    ]
    write("nodes.csv", rows)
    return rows


def test_the_sheet_has_drop_downs_a_filter_widths_and_types(run, rows):
    run("classify nodes.csv --keep-columns -o review.xlsx")
    book = openpyxl.load_workbook("review.xlsx")
    sheet, names = book.active, [cell.value for cell in book.active[1]]
    assert names[4:] == [
        *("Ticket ID", "text", "opened", "sum", "zip", "novelty"),
        *("predicted_label", "second_guess", "model_novelty"),
    ]
    assert [cell.value for cell in sheet[12][6:10]] == [datetime(2026, 3, 1), 12.5, "02134", "mine"]
    assert sheet["L12"].value not in (None, sheet["B12"].value)
    assert (sheet["F12"].alignment.wrap_text, sheet["B12"].number_format) == (True, "@")
    assert sheet.auto_filter.ref == "A1:M61"
    assert [letter for letter, shape in sheet.column_dimensions.items() if shape.hidden] == ["E"]
    assert sheet.column_dimensions["F"].width > 50 > sheet.column_dimensions["B"].width > 8

    rule = sheet.data_validations.dataValidation[0]
    title, cells = rule.formula1.split("!")
    offered = [(cell.value, cell.data_type) for (cell,) in book[title][cells.replace("$", "")]]
    assert offered == [("=1,2", "s"), ("billing", "s"), ("shipping", "s")]
    assert (str(rule.sqref), rule.showErrorMessage) == ("B2:B61", False)


def test_a_sheet_as_the_next_input_keeps_each_column_once(run, rows):
    first = run("classify nodes.csv --keep-columns").rows
    run("classify nodes.csv --keep-columns -o review.xlsx")
    assert run("classify review.xlsx --keep-columns").rows == [r | {"sum": "12.5"} for r in first]


def test_a_suggested_guess_is_accepted_changed_or_left(run, refused, tickets):
    picks = run("suggest nodes.csv -n 3").rows
    assert list(picks[0])[-3:] == ["model_guess", "accept_guess", "second_guess"]
    one, two, _ = (pick["id"] for pick in picks)
    run("suggest nodes.csv -n 3 -o round.xlsx")
    edit("round.xlsx", {one: {"accept_guess": "x"}, two: {"label": "new", "accept_guess": "yes"}})
    rows = run("classify nodes.csv --labels round.xlsx").rows[9:]
    given = {row["id"]: row["label"] for row in rows if row["source"] == "given"}
    assert given == {one: picks[0]["model_guess"], two: "new"}
    edit("round.xlsx", {one: {"accept_guess": "login"}})
    assert "write yes, no or nothing" in refused("classify nodes.csv --labels round.xlsx")


@pytest.mark.parametrize(
    ("cells", "number_format"),
    [
        (["1", "-20", ""], "0"),
        (["1.50", "0.25"], "0.00"),
        (["1.5", "2"], "General"),
        (["2026-01-02", "2026-01-02T03:04"], "yyyy-mm-dd hh:mm:ss"),
        (["1.1", "1.10"], None),
        (["7", "007"], None),
        (["1234567890123456"], None),
        (["1e5"], None),
        (["٣"], None),
        (["2026-13-01"], None),
        (["1850-01-01"], None),
        (["2026-01-02 03:04:05+01:00"], None),
        (["01/02/2026"], None),
    ],
)
def test_a_column_gets_a_type_only_if_nothing_is_lost(cells, number_format):
    found = column_type(cells)
    assert (found and found.number_format) == number_format
