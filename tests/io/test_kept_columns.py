"""What the table of documents knows of its kept columns: their own values, and which are hidden."""

import json
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from dsgc_fast import read_documents
from tests.reference.workbooks import ODS_TEXT, write_ods

ROWS = [
    {"text": "café", "n": 7, "ok": True, "tags": ["a"], "meta": {"k": 1}, "note": " x "},
    {"text": "b", "n": None, "ok": False, "tags": [], "meta": None, "note": None},
]


def read(path, keep=True):
    return read_documents(path, keep_columns=keep)


def test_json_keeps_its_values_and_holds_a_text_once(file):
    documents = read(file("\n".join(map(json.dumps, ROWS)), "a.jsonl"))
    assert documents.columns == {key: [row[key] for row in ROWS] for key in ROWS[0]}
    assert documents.columns["text"][0] is documents.texts[0]


def test_parquet_keeps_its_types_and_holds_a_text_once(tmp_path):
    table = pa.Table.from_pylist(ROWS).append_column("price", [[Decimal("7.50"), None]])
    pq.write_table(table, path := tmp_path / "a.parquet")
    documents = read(path)
    for name in "n", "ok", "tags", "meta", "price":
        assert documents.columns[name].equals(table[name])
    assert documents.columns["note"] == [" x ", None]
    assert documents.columns["text"][0] is documents.texts[0]
    assert read(path, ["meta.k"]).columns["meta.k"].to_pylist() == [1, None]


@pytest.mark.filterwarnings("ignore:.*lacks the column")
def test_files_of_a_folder_that_disagree_on_a_type(tmp_path):
    parts = [{"n": pa.array([1], pa.int8()), "m": [1]}, {"n": [2**40], "m": ["x"]}, {}]
    for at, columns in enumerate(parts):
        pq.write_table(pa.table({"text": ["a"]} | columns), tmp_path / f"{at}.parquet")
    typed = read(tmp_path).columns
    assert (typed["n"].to_pylist(), typed["m"]) == ([1, 2**40, None], [1, "x", None])


def test_other_formats_give_text_and_only_kept_columns_are_read(file):
    assert read(file("text,n\na,1\n")).columns["n"] == ["1"]
    assert not read(file(json.dumps(ROWS), "a.json"), keep=()).columns


HEADER = ["text", "salary", "home", "team", "phone"]


def test_hidden_columns_of_excel(tmp_path):
    book = openpyxl.Workbook()
    for row in HEADER, "abcde":
        book.active.append([None, *row])
    book.active.column_dimensions.group("C", "D", hidden=True)
    book.active.column_dimensions["E"].width = 30
    book.active.column_dimensions["F"].hidden = True
    book.save(path := tmp_path / "a.xlsx")
    assert read(path).origin.hidden == {"salary", "home", "phone"}


def test_hidden_columns_of_the_old_excel_format(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("A")
    for column, name in enumerate(HEADER):
        sheet.write(0, column, name)
        sheet.write(1, column, "x")
    sheet.col(1).hidden, sheet.col(3).width, sheet.col(4).width = True, 5000, 0
    book.save(path := tmp_path / "a.xls")
    assert read(path).origin.hidden == {"salary", "phone"}


def test_hidden_columns_of_open_document(tmp_path):
    columns = (
        '<table:table-column/><table:table-column table:number-columns-repeated="2" '
        'table:visibility="collapse"/><table:table-column table:number-columns-repeated="999"/>'
    )
    rows = "".join(
        "<table:table-row>"
        + "".join(f"<table:table-cell {ODS_TEXT.format(cell)}" for cell in row)
        + "</table:table-row>"
        for row in (HEADER, "abcde")
    )
    assert read(write_ods(tmp_path / "a.ods", columns + rows)).origin.hidden == {"salary", "home"}
