"""Workbooks of each kind, and the cells that hold no plain value."""

import subprocess
import sys
import zipfile

import openpyxl
import pytest
import xlsxwriter
import xlwt

from tests.reference.tables import read_all
from tests.reference.workbooks import ODS_TEXT, write_ods, write_xlsx


def read_and_warnings(path):
    with pytest.warns(UserWarning, match="cells read as empty") as caught:
        rows = read_all(path)
    return rows, [str(warning.message).partition("empty: ")[2][:40] for warning in caught]


def test_excels_special_cells_in_a_table_away_from_the_corner(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Empty", 0)
    sheet = book["Sheet"]
    cells = [("text", "label"), ("a", "x"), ("b", None), ("c", "#REF!"), ("d", "=C3"), ("e", None)]
    for number, (text, label) in enumerate(cells, 3):
        sheet[f"C{number}"], sheet[f"D{number}"] = text, label
    sheet.merge_cells("D4:D5")
    book.save(path := tmp_path / "a.xlsx")
    rows, warned = read_and_warnings(path)
    assert rows == [["text", "label"], ["a", "x"], ["b", "x"], ["c", ""], ["d", ""], ["e", ""]]
    assert warned == [
        "1, the first D6. Each holds an error suc",
        "1, the first D7. Each holds a formula wi",
    ]


def test_the_zero_that_xlsxwriter_saves_for_a_formula_is_no_value(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "label"])
        sheet.write_column(1, 0, ["a", "b", "c"])
        sheet.write_column(1, 1, ["=A2", 0])
        sheet.write_formula(3, 1, "=A4", None, "saved")
    rows, warned = read_and_warnings(path)
    assert rows[1:] == [["a", ""], ["b", "0"], ["c", "saved"]]
    assert warned == ["1, the first B2. Each holds a formula wi"]


def test_strict_open_xml_long_numbers_and_newer_errors(tmp_path):
    rows = (
        '<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c></row>'
        '<row r="2"><c r="A2"><v>9007199254740993</v></c>'
        '<c r="B2" t="d"><v>2024-02-01</v></c></row>'
        '<row r="3"><c r="A3" t="b"><v>1</v></c><c r="B3" t="e"><v>#SPILL!</v></c></row>'
    )
    path = write_xlsx(tmp_path / "a.xlsx", rows, ["id", "text"], strict=True)
    assert read_and_warnings(path)[0][1:] == [["9007199254740993", "2024-02-01"], ["true", ""]]


@pytest.mark.filterwarnings("error")
def test_the_old_excel_format(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("A")
    for row, cells in enumerate([("id", "text", "label"), (7, "Büro"), ("007", "是")], 1):
        for column, value in enumerate(cells):
            sheet.write(row, column, value)
    sheet.write_merge(2, 3, 2, 2, "x")
    book.save(path := tmp_path / "a.xls")
    assert read_all(path) == [["id", "text", "label"], ["7", "Büro", "x"], ["007", "是", "x"]]


def test_errors_in_the_old_excel_format(tmp_path):
    book = xlwt.Workbook()
    book.add_sheet("Notes").row(1).set_cell_error(0, "#REF!")
    sheet = book.add_sheet("A")
    for row, text in enumerate(["text", "a", "b"]):
        sheet.write(row, 0, text)
    sheet.write(0, 1, "label")
    sheet.write(1, 1, True)
    sheet.row(2).set_cell_error(1, "#REF!")
    book.save(path := tmp_path / "a.xls")
    rows, warned = read_and_warnings(path)
    assert rows[1:] == [["a", "true"], ["b", ""]]
    assert warned == ["1, the first B3. Each holds an error suc"]


def test_a_last_column_with_no_name_is_kept(tmp_path):
    book = openpyxl.Workbook()
    for row in ["March", None, None, "page 1"], ["id", "text"], [1, "a"], [2, "b", "note"]:
        book.active.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert read_all(path) == [["id", "text", ""], ["1", "a", ""], ["2", "b", "note"]]


def test_a_password_is_named_in_the_advice(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        entry = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"
        archive.writestr("META-INF/manifest.xml", entry)
    with pytest.raises(ValueError, match="without a password"):
        read_all(path)


def test_open_document(tmp_path):
    def cell(text, attributes=""):
        return f"<table:table-cell {attributes} {ODS_TEXT.format(text)}"

    error = 'office:string-value="" calcext:value-type="error" table:formula="of:=1/0"'
    cells = [
        cell("text") + cell("label"),
        cell("one</text:p><text:p>two") + cell("x", 'table:number-rows-spanned="2"'),
        cell("b") + "<table:covered-table-cell/>",
        cell("c") + cell("#DIV/0!", error),
    ]
    gap = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    rows = "".join(f"<table:table-row><table:table-cell/>{row}</table:table-row>" for row in cells)
    rows, warned = read_and_warnings(write_ods(tmp_path / "a.ods", gap + rows))
    assert rows == [["text", "label"], ["one\ntwo", "x"], ["b", "x"], ["c", ""]]
    assert warned == ["1, the first C6. Each holds an error suc"]


def test_an_empty_workbook(tmp_path):
    with pytest.raises(ValueError, match="is empty"):
        read_all(write_xlsx(tmp_path / "a.xlsx", ""))


def test_a_workbook_that_is_left_unread_lets_python_end_quietly(tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", '<row><c t="s"><v>0</v></c></row>', ["text"])
    script = "from dsgc_fast.tables.formats import *; import sys, warnings; "
    script += "warnings.showwarning = lambda *_: 0; "  # This keeps the table until the very end.
    script += "table = open_table(sys.argv[1], ReadOptions())"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
