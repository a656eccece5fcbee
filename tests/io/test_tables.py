"""One table, saved in the usual ways, reads the same; what cannot be read names its cause."""

import bz2
import datetime
import gzip
import io
import json
import re
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dsgc_fast.io
from dsgc_fast.io.streams import _compression
from tests.reference.tables import column_batches, edges_of, read_all

ROWS = [["id", "text", "label"], ["007", "Büro, 2. Stock", "a"], ["NA", 'say\n"hi"', ""]]
CLEAN = 'id,text,label\n007,"Büro, 2. Stock",a\nNA,"say\n""hi""",\n'
SEMICOLONS = 'id;text;label\n007;Büro, 2. Stock;a\nNA;"say\n""hi""";\n'
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": 'id,text,label\r\n007,"Büro, 2. Stock",a\r\nNA,"say\n""hi""",\r\n',
    "CR": 'id,text,label\r007,"Büro, 2. Stock",a\rNA,"say\n""hi""",\r',
    "no last newline": CLEAN[:-1],
    "empty rows": '\n,,\nid,text,label\n\n007,"Büro, 2. Stock",a\n , ,\nNA,"say\n""hi""",\n\n',
    "spaces": ' id , text , label \n 007 , "Büro, 2. Stock", a \n NA , "say\n""hi""", \n',
    "all quoted": '"id","text","label"\n"007","Büro, 2. Stock","a"\n"NA","say\n""hi""",""\n',
    "title": "Tickets, March\n\n" + SEMICOLONS,
    "title with a usual name": "Description,,\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "trailing separators": 'id,text,label\n007,"Büro, 2. Stock",a,\nNA,"say\n""hi""",,\n',
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", SAVED)
def test_delimited_text(file, way):
    assert read_all(file(SAVED[way])) == ROWS


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        (".gz", gzip.compress),
        (".gz", lambda data: gzip.compress(data[:20]) + gzip.compress(data[20:])),
        (".bz2", bz2.compress),
        (".zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_whole_and_cut(file, suffix, compress):
    packed = compress(CLEAN.encode())
    assert read_all(file(packed, f"nodes.CSV{suffix}")) == ROWS
    with pytest.raises(ValueError, match="cut short"):
        read_all(file(packed[:-9], f"nodes.csv{suffix}"))


def test_json_lines_and_arrays(file):
    lines = "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))
    assert read_all(file(lines, "nodes.jsonl")) == ROWS
    assert read_all(file(json.dumps(RECORDS, indent=1), "nodes.json")) == ROWS


def test_json_values_become_text(file):
    lines = '{"id": 9007199254740993, "label": 1.0}\n{"id": 2, "text": "\\ud83d", "label": NaN}'
    assert read_all(file(lines, "nodes.jsonl")) == [
        ["id", "label", "text"],
        ["9007199254740993", "1", ""],
        ["2", "", "\\ud83d"],
    ]


def test_a_json_key_may_first_appear_late(file):
    path = file('{"id": 1}\n' * 5000 + '{"note": "late"}\n', "nodes.jsonl")
    assert column_batches(path, "note")[-1][-1] == "late"
    with pytest.raises(ValueError, match="has the key 'nota'"):
        column_batches(path, "nota")
    with pytest.warns(UserWarning, match="the key 'label' is not read"):
        read_all(file('{"id": 1}\n' * 5000 + '{"label": "late"}\n', "nodes.jsonl"))


def test_an_edge_between_two_usual_names_is_no_header(file):
    edges = edges_of(file("a b\nfrom to\n", "edges.txt"), ["a", "b", "from", "to"])
    assert edges == [("a", "b"), ("from", "to")]


def test_one_object_over_several_lines_is_one_row(file):
    assert read_all(file(json.dumps(RECORDS[0], indent=1), "nodes.json")) == ROWS[:2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("content", "first"),
    [
        (",Feedback,Type\n0,slow,Comment\n", ["0", "slow", "Comment"]),
        ('text\n"my file has\nid, title, body\n"\n', ["my file has\nid, title, body"]),
        ("Nr\ttext\n1\tfix title, body, summary\n", ["1", "fix title, body, summary"]),
        ('5" disks\nid,text\n1,a\n', ["1", "a"]),
        (f"March\n{'q' * 2000},text\n1,a\n", ["1", "a"]),
    ],
    ids=range(5),
)
def test_usual_names_in_the_data_make_no_header(file, content, first):
    assert read_all(file(content))[1:] == [first]


def test_tables_that_pandas_and_polars_write(tmp_path):
    pd.DataFrame(RECORDS).astype({"label": "category"}).to_parquet(tmp_path / "pandas.parquet")
    pd.DataFrame(RECORDS).to_excel(tmp_path / "pandas.xlsx", index=False, startrow=2)
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "polars.parquet")
    pl.DataFrame(RECORDS).write_csv(tmp_path / "polars.csv")
    for path in tmp_path.iterdir():
        assert read_all(path) == ROWS, path.name


def test_parquet_values_become_text(tmp_path):
    columns = {"id": [2**53 + 1, 2], "text": [b"a", None], "label": [3.0, float("nan")]}
    pq.write_table(pa.table(columns), tmp_path / "nodes.parquet")
    assert read_all(tmp_path / "nodes.parquet")[1:] == [[str(2**53 + 1), "a", "3"], ["2", "", ""]]


def test_excel_finds_its_sheet_below_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes for the team"])
    sheet = book.create_sheet("Data")
    day = datetime.datetime(2024, 2, 1)
    for row in (["March"], [], ["ID", "Text", "Day"], [7.0, " a ", day], [], [8, "b"]):
        sheet.append(row)
    book.save(path := tmp_path / "nodes.xlsx")
    expected = [["ID", "Text", "Day"], ["7", "a", "2024-02-01"], ["8", "b", ""]]
    assert read_all(path) == read_all(path, sheet="data") == expected
    with pytest.raises(ValueError, match=r"'Sheet', 'Data'.*--sheet"):
        read_all(path, sheet="Other")

    book.create_sheet("April").append(["id", "text"])
    book.save(path)
    with pytest.warns(UserWarning, match="'April' looks like a table too"):
        assert read_all(path) == expected


def test_a_folder_is_a_table_of_its_text_files(file, tmp_path):
    file("two\nlines", "docs/b/deep/2.md")
    file("\ufeffone", "docs/a.txt")
    file("hidden", "docs/.git/config")
    file(b"%PDF\xff", "docs/c.pdf")
    for litter in ("Thumbs.db", "b/desktop.ini", "__MACOSX/a.txt", "~$a.txt", "_SUCCESS"):
        file(b"\xff\x00", f"docs/{litter}")
    (tmp_path / "docs/b/loop").symlink_to(tmp_path / "docs")
    with pytest.warns(UserWarning, match=r"left out: 1, such as 'c\.pdf'"):
        rows = read_all(tmp_path / "docs")
    assert rows[1:] == [["a.txt", "one", ""], ["b/deep/2.md", "two\nlines", "b"]]


def test_a_wrong_encoding_names_the_file_the_line_and_the_option(file):
    path = file(("id,text\n" + "1,plain\n" * 5000 + "2,café\n").encode("latin-1"))
    with pytest.raises(ValueError, match=r"nodes\.csv, line 5002: .*--encoding"):
        read_all(path)
    assert read_all(path, encoding="latin-1")[-1] == ["2", "café"]
    assert read_all(file(CLEAN.encode("utf-16")), encoding="utf-16") == ROWS


def test_other_separators_and_unquoted_files_take_an_option(file):
    assert read_all(file("id|text\n1|a, b\n"), separator="|")[1] == ["1", "a, b"]
    assert read_all(file('id\ttext\n1\t"Hi" he said\n'), quotes=False)[1] == ["1", '"Hi" he said']


def test_a_text_cut_by_a_bare_line_break_draws_a_warning(file):
    with pytest.warns(UserWarning, match="fewer cells than the header: 2, the first on line 2"):
        read_all(file("id,text,label\n1,first half\nsecond half,a\n"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", 'id,text\n1,"open\n2,swallowed\n', "line 2: a cell opens with a quote"),
        ("a.csv", 'id,text\n1,"open\n2,"next"\n', "line 2: a cell opens with a quote"),
        ("a.csv", 'id,text\n"1" ,a\n', "line 2: .*no space after the closing one"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,one, two\n', "line 4 has 3 cells, but the header has 2"),
        ("a.csv", "id,text\n1,one, two\n", "line 2 has 3 cells"),
        ("a.csv", "id,text\n1,a\n".encode("utf-16-le"), "line 1: .*utf-16"),
        ("a.jsonl", '{"id": 1}\n{"id": \n', "line 2: not valid JSON"),
        ("a.jsonl", "[" * 100_000, "line 1: not valid JSON"),
        ("a.jsonl", "[1, 2]\n", "line 1: not a JSON object"),
        ("a.parquet", "id,text\n", "cannot be read as Parquet"),
        ("a.xlsx", "id,text\n", "cannot be read as an Excel or OpenDocument workbook"),
        ("a.xls", "<html><table>", "Some tools export a web page"),
        ("a.csv", '{"id": 1, "text": "a"}\n', r"starts as a \.json file"),
        ("a.json", '{"text": {"0": "a", "1": "b"}}', "hold whole columns"),
        ("a.json", '{\n"data": [{"text": "a"}]\n}', "hold whole columns"),
        ("a", b"\x93NUMPY", r"\.npy files are not read as tables"),
        ("a.xlsb", "", r"save the table as \.csv"),
        ("a.msg", "", "export Outlook's mail"),
        ("a", gzip.compress(b"text\n", mtime=0), "is compressed"),
        ("a.txt", '__label__a one\n"__label__b two, three"\n', "line 2: __label__ does not start"),
        ("a.csv.gz", "id,text\n", "not gzip data"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause(file, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_all(file(content, name))


def test_a_column_streams_in_bounded_batches(file):
    path = file("text\n" + ("word " * 20_000 + "\n") * 100)
    sizes = [len(batch) for batch in column_batches(path, "Text")]
    assert sum(sizes) == 100
    assert max(sizes) < 50


def test_compressed_text_needs_no_pyarrow(file, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for suffix, codec in (".gz", "gzip"), (".bz2", "bz2"), (".zst", "zstd"):
        assert (
            read_all(file(_compression(codec).compress(CLEAN.encode()), f"a.csv{suffix}")) == ROWS
        )


def test_zstd_with_its_longest_window(file):
    zstd = _compression("zstd")
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    assert read_all(file(packer.compress(CLEAN.encode()) + packer.flush(), "a.csv.zst")) == ROWS


@pytest.mark.parametrize("line", ["id,text,Notes; other,label", "id;text;Notes, other, more;label"])
def test_a_name_may_hold_another_separator(file, line):
    assert read_all(file(line))[0] == line.split(line[2])


def test_files_that_were_joined_lose_their_further_headers(file):
    with pytest.warns(UserWarning, match="repeat the header: 1, the first at 5"):
        assert read_all(file(f"\ufeff{CLEAN}" * 2)) == ROWS + ROWS[1:]


def test_fasttext_lines(file):
    lines = '__label__a one, "two"\n\nno label\nthree __label__b __label__c\r\n'
    assert read_all(file(lines, "train.txt")) == [
        ["text", "label"],
        ['one, "two"', "a"],
        ["no label", ""],
        ["three", '["b", "c"]'],
    ]


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl", "parquet", "xlsx"])
def test_standard_input_is_known_by_its_content(monkeypatch, kind):
    frame, packed = pd.DataFrame(RECORDS), io.BytesIO()
    (frame.to_excel if kind == "xlsx" else frame.to_parquet)(packed, index=False)
    texts = {
        "csv": CLEAN,
        "json": json.dumps(RECORDS),
        "jsonl": "\n".join(map(json.dumps, RECORDS)),
    }
    content = texts[kind].encode() if kind in texts else packed.getvalue()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read_all("-") == ROWS


@pytest.mark.parametrize(
    "content",
    [
        "From: j@example.org\nSubject: a\nContent-Transfer-Encoding: base64\n\nYg==\n",
        "\ufeffFrom \r\nMessage-ID: <1>\r\nSubject: a\r\n\r\nb\r\n",
        "<!-- saved -->\n<html><title>a</title>b",
    ],
)
def test_a_mail_or_a_page_on_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert [row[1].split() for row in read_all("-")] == [["text"], ["a", "b"]]


def test_a_binary_format_that_is_named_csv(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.csv")
    assert read_all(tmp_path / "a.csv") == ROWS


def test_the_library_names_no_flag():
    for module in Path(dsgc_fast.io.__file__).parent.rglob("*.py"):
        assert not re.search(r"(?<!zstd )--[a-z]", module.read_text("utf-8")), module.name
