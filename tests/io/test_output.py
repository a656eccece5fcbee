"""Tables are written whole or not at all, and text stays text."""

import csv
import errno
import json

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest

from dsgc_fast.cli.files.output import check_output, write_table
from tests.reference.tables import read_all

RISKY = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "'=quoted"]
TEXTS = [*RISKY, "<script>", "007", "-1", "it's", 'a "b",\r\nc', "是"]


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
    with pytest.warns(UserWarning, match="cut to Excel's limit"):
        write_table(tmp_path / "out.xlsx", {"text": ["x" * 40_000]})


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_older_file_and_nothing_else(file, suffix, failure):
    def batches():
        yield {"id": ["a"]}
        raise failure

    path = file("older", f"out.{suffix}")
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
            check_output(tmp_path / name, [None, nodes])
    with pytest.raises(ValueError, match="in the input folder"):
        check_output(nodes, [tmp_path])
