"""Input past each limit is refused at once, in a process whose memory is capped."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dsgc_fast.io.streams import MAX_CELL_CHARS
from dsgc_fast.tables.output import write_table
from dsgc_fast.tables.readers.base import MAX_COLUMNS
from tests.reference.tables import read_all
from tests.reference.workbooks import ODS_TEXT, write_ods, write_xlsx

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is a Linux resource limit")

CHILD = """
import json, os, resource, sys, time
from pathlib import Path
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # The default reserves more than it uses.
import pandas, pyarrow.parquet, scipy.io._fast_matrix_market
from dsgc_fast.tables.matrices import is_matrix_file, read_matrix
from tests.reference.tables import read_all

used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 2**29,) * 2)
results = {}
for path in Path(sys.argv[1]).iterdir():
    start = time.process_time()
    try:
        read_matrix(path) if is_matrix_file(path) else read_all(path)
    except ValueError as error:
        results[path.name] = str(error), time.process_time() - start
print(json.dumps(results))
"""
CELL = f"limit of {MAX_CELL_CHARS:,} characters"
EXPECTED = {
    "line.csv.gz": CELL,
    "quoted.csv.gz": CELL,
    "line.jsonl.gz": CELL,
    "folder": CELL,
    "cell.parquet": CELL,
    "repeated.parquet": CELL,
    "list.parquet": CELL,
    "line.json.gz": "json.tool",
    "cell.xlsx": "times its size",
    "stray.xlsx": "stray cells",
    "shared.xlsx": "more memory",
    "repeats.ods": "more memory",
    "page.html.gz": CELL,
    "nested.html": "nested past the limit",
    "parts.eml": "over the limit of 10,000 parts",
    "nested.eml": "50 levels",
    "headers.mbox": "10,000 headers",
    "line.txt.gz": CELL,
    "deep.json": "too deep",
    "wide.csv": f"limit of {MAX_COLUMNS:,} columns",
    "wider.csv.gz": f"limit of {MAX_COLUMNS:,} columns",
    "claim.npy": "too short",
    "claim.npz": "too short",
    "side.npz": "over the limit",
    "side.mtx": "over the limit",
    "claim.mtx": "too short",
}


def gigabyte(start, piece):
    """Compressed members can follow each other, so a huge file is cheap to make."""
    return gzip.compress(start) + gzip.compress(piece * (2**20 // len(piece))) * 1024


def write_tables(folder):
    (folder / "line.csv.gz").write_bytes(gigabyte(b"text\n", b"a"))
    (folder / "quoted.csv.gz").write_bytes(gigabyte(b'text\n"', b"a" * 1023 + b"\n"))
    (folder / "line.jsonl.gz").write_bytes(gigabyte(b'{"text": "', b"a"))
    (folder / "line.json.gz").write_bytes(gigabyte(b"[", b'{"text": "a"},'))
    (folder / "folder").mkdir()
    (folder / "folder/a.txt.gz").write_bytes(gigabyte(b"", b"a" * 1023 + b"\n"))
    (folder / "wide.csv").write_text("a," * MAX_COLUMNS + "text\n")
    (folder / "wider.csv.gz").write_bytes(gzip.compress(b"ab," * 10**7 + b"text\n", 1))
    cell = "a" * (MAX_CELL_CHARS + 1)
    pq.write_table(pa.table({"text": [cell]}), folder / "cell.parquet", write_statistics=False)
    repeated = pa.table({"text": pa.DictionaryArray.from_arrays([0] * 10**4, [cell])})
    pq.write_table(
        repeated,
        folder / "repeated.parquet",
        write_statistics=False,
        store_schema=False,
        dictionary_pagesize_limit=2**27,
    )
    items = pa.ListArray.from_arrays([0, MAX_CELL_CHARS // 2], pa.nulls(MAX_CELL_CHARS // 2))
    pq.write_table(pa.table({"text": items}), folder / "list.parquet")
    write_table(folder / "cell.xlsx", {"text": ["a"]})
    with zipfile.ZipFile(folder / "cell.xlsx", "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet2.xml", cell)


def write_workbooks(folder):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "stray"
    book.save(folder / "stray.xlsx")
    rows = '<row><c t="s"><v>0</v></c></row>' * 10_000
    write_xlsx(folder / "shared.xlsx", rows, strings=["a" * 2**20])
    cell = f'<table:table-cell table:number-columns-repeated="10000" {ODS_TEXT.format("a" * 999)}'
    rows = f'<table:table-row table:number-rows-repeated="9000">{cell}</table:table-row>'
    write_ods(folder / "repeats.ods", rows)


def write_documents(folder):
    (folder / "page.html.gz").write_bytes(gigabyte(b"", b"<p>" * 1000 + b"\n"))
    (folder / "nested.html").write_text("<span>" * 10**5 + "</i>" * 10**5)
    multipart = "Content-Type: multipart/mixed; boundary=z\n\n"
    (folder / "parts.eml").write_text(multipart + "--z\n\n" * 10**6)
    (folder / "nested.eml").write_text("Content-Type: message/rfc822\n\n" * 10**4)
    (folder / "headers.mbox").write_text("From a 1:23\n" + "a:\n" * 10**5)
    (folder / "line.txt.gz").write_bytes(gigabyte(b"__label__a b\n__label__c ", b"a"))
    (folder / "deep.json").write_text('[{"annotations": [], "data": ' + '{"a": ' * 10**5)


def write_matrices(folder):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(claim := io.BytesIO(), header)
    (folder / "claim.npy").write_bytes(claim.getvalue())
    with zipfile.ZipFile(folder / "claim.npz", "w") as archive:
        archive.writestr("a.npy", claim.getvalue())
    np.savez(folder / "side.npz", format="coo", shape=[10**12, 2], data=[1.0], row=[0], col=[0])
    banner = "%%MatrixMarket matrix coordinate real general\n"
    (folder / "side.mtx").write_text(f"{banner}{10**12} 2 1\n1 1 1\n")
    (folder / "claim.mtx").write_text(f"{banner}2 2 {10**12}\n1 1 1\n")


@pytest.fixture(scope="module")
def refusals(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("limits")
    write_tables(folder)
    write_workbooks(folder)
    write_documents(folder)
    write_matrices(folder)
    command = [sys.executable, "-c", CHILD, folder]
    return json.loads(subprocess.check_output(command, cwd=pytestconfig.rootpath))


@pytest.mark.parametrize("name", EXPECTED)
def test_input_past_a_limit(refusals, name, record_property):
    message, seconds = refusals[name]
    record_property("seconds", seconds)
    assert name in message
    assert EXPECTED[name] in message


def test_a_cell_of_a_whole_book_is_read(file):
    text = "word " * 1_000_000 + "end"
    assert read_all(file(f"id,text\n1,{text}\n"))[1] == ["1", text]
