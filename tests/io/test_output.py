"""Tables are written whole or not at all, and text stays text."""

import csv
import errno
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest

from dsgc_fast import read_documents
from dsgc_fast.tables.output import write_table
from dsgc_fast.tables.targets import check_outputs
from tests.reference.tables import read_all

RISKY = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "'=quoted"]
TEXTS = [*RISKY, "<script>", "<r><t>x</t></r>", "{=A1}", "007", "-1", "it's", 'a "b",\r\nc', "是"]


def test_csv_neutralises_formulas_and_keeps_numbers(tmp_path):
    write_table(path := tmp_path / "out.csv", {"=id": TEXTS, "z": np.full(len(TEXTS), -0.1, "f4")})
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=id", "z"]
    assert rows == [[f"'{text}" if text in RISKY else text, "-0.1"] for text in TEXTS]


def test_the_other_formats_are_verbatim(tmp_path):
    for suffix in ("jsonl", "json", "parquet", "xlsx"):
        write_table(tmp_path / f"out.{suffix}", {"id": RISKY})
    records = [{"id": text} for text in RISKY]
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == records
    assert json.loads((tmp_path / "out.json").read_bytes()) == records
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == records
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in RISKY]


@pytest.mark.parametrize("suffix", ["csv", "TSV", "csv.gz", "jsonl.zst", "json", "parquet", "xlsx"])
def test_an_output_reads_back_unchanged(tmp_path, suffix):
    path = tmp_path / f'it\'s "out"; --.{suffix}'
    write_table(path, {"id": TEXTS, "label": [None] * len(TEXTS)})
    assert read_all(path) == [["id", "label"], *([text, ""] for text in TEXTS)]


def test_excel_warns_when_it_cuts_a_cell(tmp_path):
    texts = ["x" * 40_000, "😀" * 20_000, "x" * 32_767, "\x01" * 32_767]
    with pytest.warns(UserWarning, match="cut to Excel's limit of 32,767 characters: 2;"):
        write_table(path := tmp_path / "out.xlsx", {"text": texts})
    assert read_all(path)[1:] == [[texts[2]], ["😀" * 16_383], [texts[2]], [texts[3]]]


@pytest.mark.parametrize("shape", [(2**20, 1), (1, 2**14 + 1)])
def test_a_table_too_large_for_excel_is_refused(tmp_path, shape):
    with pytest.raises(ValueError, match=r"1,048,576 rows and 16,384 columns; write \.csv"):
        write_table(tmp_path / "out.xlsx", {f"z{n}": range(shape[0]) for n in range(shape[1])})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_older_file_and_nothing_else(file, suffix, failure, monkeypatch):
    def batches():
        yield {"id": ["a"] * 600}
        raise failure

    path = file("older", f"out.{suffix}")
    monkeypatch.setattr(tempfile, "tempdir", str(path.parent))
    with pytest.raises(type(failure)):
        write_table(path, batches())
    assert path.read_text() == "older"
    assert list(path.parent.iterdir()) == [path]


def test_an_input_is_never_an_output_under_any_name(file, tmp_path):
    nodes = file("id,text\n")
    (tmp_path / "soft.csv").symlink_to(nodes)
    (tmp_path / "hard.csv").hardlink_to(nodes)
    for name in ("nodes.csv", "soft.csv", "hard.csv", f"../{tmp_path.name}/nodes.csv"):
        with pytest.raises(ValueError, match="is also an input"):
            check_outputs([None, nodes], tmp_path / name)
    with pytest.raises(ValueError, match="in the input folder"):
        check_outputs([tmp_path], nodes)


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_drive_with_no_chmod_and_no_fsync(file, monkeypatch):
    monkeypatch.setattr(shutil, "copymode", failing(errno.EPERM))
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    write_table(path := file("older"), {"id": ["a"]})
    assert path.read_text() == "id\na\n"


def test_an_output_that_is_open_in_excel_is_refused_beforehand(file, monkeypatch):
    path = file("older", "out.xlsx")
    check_outputs([], path)
    monkeypatch.setattr(Path, "open", failing(errno.EACCES))  # As on Windows.
    with pytest.raises(ValueError, match=r"out\.xlsx: it is open in another program"):
        check_outputs([], path)
    assert list(path.parent.iterdir()) == [path]


def test_parquet_without_pyarrow_is_refused_beforehand(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    write_table(tmp_path / "out.csv.gz", {"id": ["a"]})
    with pytest.raises(ModuleNotFoundError, match="pip install pyarrow"):
        check_outputs([], tmp_path / "out.parquet")


def test_csv_spells_each_kind_of_column(tmp_path):
    columns = {
        "a,b": np.array([[0.1, 9], [-0.0, 9], [0.0, 9], [0.1, 9]], "f4")[:, 0],
        "int": np.array([3, -1, 3, 2**53 + 1]),
        "bool": np.array([True, False] * 2),
        "mixed": [None, 0.5, "", 'a "b"'],
        "plain": np.array(["a", "b", "c\td", "é"]),
    }
    write_table(path := tmp_path / "out.csv", columns)
    assert path.read_bytes().decode() == (
        '"a,b",int,bool,mixed,plain\n0.1,3,True,,a\n-0.0,-1,False,0.5,b\n0.0,3,True,,c\td\n'
        '0.1,9007199254740993,False,"a ""b""",é\n'
    )
    write_table(path, {"id": ["", "a"]})
    assert path.read_bytes() == b'id\n""\na\n'
    write_table(path, {"id": [], "z": np.empty(0, "f4")})
    assert path.read_bytes() == b"id,z\n"


def test_an_apostrophe_before_a_number_is_the_users_own(tmp_path):
    ids = ["'-5", "-5", "=1", "'=1"]
    write_table(tmp_path / "a.csv", {"id": ids, "text": list("abcd")})
    (tmp_path / "b.csv").write_text("id,text\n'-5,a\n")
    assert list(read_documents(tmp_path / "a.csv").ids) == ids
    assert list(read_documents(tmp_path / "b.csv").ids) == ["'-5"]
