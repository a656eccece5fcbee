"""Shards as blocks, and blocks as the chunks of an output."""

import gc
import io
import json
import pickle
import shutil
import subprocess
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dsgc_fast import InputError, Predictions, read_documents
from dsgc_fast.io.streams import open_binary
from dsgc_fast.tables.blocks import encode_results, encode_rows, read_blocks
from dsgc_fast.tables.chunks import ChunkWriter, OutputFormat
from dsgc_fast.tables.output import write_table
from dsgc_fast.tables.reader import DocumentReader, as_source
from dsgc_fast.tables.readers import records, text_stream
from dsgc_fast.tables.strings import Strings

FORMATS = ["jsonl", "json", "csv", "tsv", "parquet"]
TABLE = {
    "text": [f'=row {n}, "é"\nend' for n in range(30)],
    "year": [n if n % 3 else None for n in range(30)],
    "meta": [{"url": f"u{n}", "tags": ["a"] * (n % 3)} for n in range(30)],
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in text_stream, records:
        monkeypatch.setattr(module, "BLOCK_BYTES", 256)
        monkeypatch.setattr(module, "BLOCK_ROWS", 4)


def raw_blocks(path, fields=(), whole_rows=False, **options):
    reader = DocumentReader(as_source(path, {"label_column": "", **options}))
    layout = pickle.loads(
        pickle.dumps(replace(reader.layout, fields=fields, whole_rows=whole_rows))
    )
    return [raw for shard in reader.shards for raw in read_blocks(shard, layout)]


def blocks(path, **options):
    return [raw.parse() for raw in raw_blocks(path, **options)]


def texts(found):
    return [text for block in found for text in block.documents.texts]


def write(path, chunks, **options):
    with open(path, "wb") as stream, ChunkWriter(stream, OutputFormat.of(path), **options) as out:
        for chunk in chunks:
            out.write(pickle.loads(pickle.dumps(chunk)))
    return path


def copy(source, target, keep=lambda row: True, mixed=False, **options):
    found, kind = blocks(source, whole_rows=True, **options), OutputFormat.of(target)
    masks = (np.array([keep(row) for row in block.rows], bool) for block in found)
    return write(target, map(encode_rows, found, masks, [kind] * len(found)), mixed=mixed)


def predictions(rows):
    share, no = np.asarray(rows) % 7 / 7, np.zeros(len(rows), bool)
    probabilities = np.stack([share, 1 - share], axis=1)
    classes, confidence = np.array(["-a", "b,c"]), probabilities.max(axis=1)
    return Predictions(classes, probabilities, confidence, no, no, no, novelty=share)


def predict(source, target, mixed=False, **options):
    def encode(block):
        columns = predictions(block.rows).file_columns(target, "keep_columns" in options, 0.8)
        return encode_results(block, *columns, OutputFormat.of(target))

    return write(target, map(encode, blocks(source, **options)), mixed=mixed)


def lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("keep", [{}, {"keep_columns": True}, {"keep_columns": "year"}])
@pytest.mark.parametrize("kind", FORMATS)
def test_streamed_results_are_those_of_the_whole_table(tmp_path, kind, keep):
    write_table(source := tmp_path / f"in.{kind}", TABLE)
    documents = read_documents(source, **keep)
    for suffix in FORMATS:
        streamed, whole = (
            predict(source, tmp_path / f"a.{suffix}", **keep),
            tmp_path / f"b.{suffix}",
        )
        predictions(range(30)).write(whole, documents, max_novelty=0.8)
        if suffix == "parquet":
            assert pq.read_table(streamed).equals(pq.read_table(whole))
        else:
            assert streamed.read_text() == whole.read_text()


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", 'A report\n\nid;text\n 7 ; a \n\n;\n\'=8;"b\n; c"\nid;text\n9\n', {}),
        ("a.csv", "id,text\n1,é,\n2,ü,\n", {"encoding": "utf-16"}),
        ("a.csv", "id§text\r1§é\r2§'@b\r", {"encoding": "cp1252", "separator": "§"}),
        ("a.csv", ",text,text,n,n\n0,a,b,1,2\n1,,c,3,4\n", {"keep_columns": True}),
        ("a.csv", "__label__a one\n__label__b two\n", {}),
        ("a.tsv", 'text\tn\n"a\t1\nb"\t2\n', {"no_quotes": True, "keep_columns": "n"}),
        ("a.jsonl", '{"id": 7.0, "text": NaN}\n\n{"id": -0, "text": " \\ud800é "}', {}),
        ("a.jsonl", '{"m": [{"t": "a"}, {"t": "b"}], "u": "c"}', {"text_column": ["m.t", "u"]}),
        ("a.json", '[{"id": 1, "data": {"text": "a"}, "annotations": []}]', {}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_blocks_have_the_documents_of_the_whole_table(tmp_path, name, content, options):
    (path := tmp_path / name).write_bytes(content.encode(options.get("encoding", "utf-8")))
    whole, found = read_documents(path, **options), [b.documents for b in blocks(path, **options)]
    assert [text for part in found for text in part.texts] == list(whole.texts)
    assert [key for part in found for key in part.ids] == list(whole.ids)
    assert {x: [c for part in found for c in part.cells[x]] for x in found[0].cells} == whole.cells


@pytest.mark.parametrize(
    ("name", "head", "rows", "encoding"),
    [
        (
            "a.jsonl",
            "\ufeff",
            ['{"text":  "a"}\r\n', '{"text": "\\u00e9" }\n', '{"text":1e3}'],
            "utf-8",
        ),
        (
            "a.csv",
            '\ufeffTitle\r\n"id",text\r\n',
            ['1,"a\r\n""b"""\r\n', "2, =c \r\n", "3,d"],
            "utf-8",
        ),
        ("a.tsv", "\ufeffid\ttext\n", ["1\té\n", "2\t是\n", "3\tc\n"], "utf-16-be"),
    ],
)
def test_kept_rows_are_copied_byte_for_byte(tmp_path, name, head, rows, encoding):
    (source := tmp_path / name).write_bytes("".join([head, *rows]).encode(encoding))
    for kept in [0, 1, 2], [0, 2], [1], []:
        target = tmp_path / f"out-{name}"
        copy(source, target, kept.__contains__, encoding=encoding.removesuffix("-be"))
        assert target.read_bytes() == "".join([head, *(rows[at] for at in kept)]).encode(encoding)


def test_the_rows_of_several_shards_share_a_file_only_under_one_header(tmp_path):
    for name, content in ("a", "id,text\n1,a"), ("b", ""), ("c", "id,text\n2,b\n"):
        (tmp_path / f"in-{name}.csv").write_text(content)
    pattern, target = str(tmp_path / "in-*.csv"), tmp_path / "out.csv"
    assert copy(pattern, target).read_text() == "id,text\n1,a\n2,b\n"
    (tmp_path / "in-d.csv").write_text("text,id\nc,3\n")
    assert texts(blocks(pattern)) == ["a", "b", "c"]
    with pytest.raises(InputError, match="differ in their headers"):
        copy(pattern, target)
    with pytest.raises(InputError, match=r"cannot go to a \.jsonl file"):
        copy(pattern, tmp_path / "out.jsonl")


@pytest.mark.parametrize("kept", [[1, 2], []])
def test_copied_parquet_keeps_its_schema(tmp_path, kept):
    table = pa.table(
        {
            "text": pa.array([" a", None, "c"], pa.string_view()),
            "n": pa.array([1, 2, 3], pa.int8()),
        },
        metadata={"made": "here"},
    )
    pq.write_table(table, source := tmp_path / "a.parquet")
    found = pq.read_table(copy(source, tmp_path / "b.parquet", kept.__contains__))
    assert found.schema.equals(table.schema, check_metadata=True)
    assert found.to_pylist() == [table.to_pylist()[row] for row in kept]


@pytest.mark.parametrize(("suffix", "tool"), [("gz", "gzip"), ("zst", "zstd")])
@pytest.mark.parametrize("n_kept", [30, 0])
def test_other_programs_read_a_file_of_many_members(tmp_path, suffix, tool, n_kept):
    write_table(source := tmp_path / "in.jsonl", TABLE)
    expected = b"".join(source.read_bytes().splitlines(keepends=True)[:n_kept])
    path = copy(source, tmp_path / f"out.jsonl.{suffix}", lambda row: row < n_kept)
    assert path.stat().st_size
    with open_binary(path) as ours, pa.input_stream(str(path)) as arrow:
        assert ours.read() == arrow.read() == expected
    if shutil.which(tool):
        assert (
            subprocess.run([tool, "-dc", path], capture_output=True, check=True).stdout == expected
        )
    if suffix == "gz":
        assert len(pd.read_json(path, lines=True)) == n_kept


@pytest.mark.parametrize(
    ("name", "good", "bad", "cause"),
    [
        ("a.jsonl", b'{"id": 1, "text": "a"}\n', b'{"text": "a\n', "line 4: not valid JSON"),
        ("a.jsonl", b'{"id": 1, "text": "a"}\n', b'{"x": "\xe9"}\n', "line 4: not utf-8 text"),
        ("a.jsonl", b'{"id": 1, "text": "a"}\n', b"[1]\n", "line 4: not a JSON object"),
        ("a.jsonl", b'{"id": 1, "text": "a"}\n', b'{"text": "b"}\n', "line 4: the id is empty"),
        ("a.csv", b"1,a\n", b"2,b,c\n", "line 4 has 3 cells"),
        ("a.csv", b"1,a\n", b'2,"b\n', "line 4: a cell opens with a quote"),
        ("a.csv", b"1,a\n", b"2,\xe9\n", "line 4: not utf-8 text"),
    ],
)
def test_a_damaged_record_is_named_and_the_others_are_read(tmp_path, name, good, bad, cause):
    head, row = (b"id,text\n", 2) if name == "a.csv" else (good, 3)
    (path := tmp_path / name).write_bytes(head + good * 2 + bad + good * 5)
    found = blocks(path)
    (damage,) = (one for block in found for one in block.damaged)
    assert (damage.row, damage.data) == (row, bad)
    assert f"{path}, {cause}" in damage.message
    assert texts(found) == ["a"] * (row + 5)
    assert np.concatenate([b.rows for b in found]).tolist() == [
        *range(row),
        *range(row + 1, row + 6),
    ]


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.jsonl.zst", "a.csv.gz"])
def test_a_cut_stream_is_refused_by_name_after_its_good_rows(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_stream, "BLOCK_BYTES", 2**21)
    monkeypatch.setattr(text_stream, "BLOCK_ROWS", 2**13)
    expected = [f"{n} {'word ' * 40}{n}" for n in range(2000)]
    write_table(path := tmp_path / name, {"text": expected})
    path.write_bytes(path.read_bytes()[:-100])
    reader, found = DocumentReader(as_source(path, {})), []
    with pytest.raises(InputError, match=f"{name} is cut short"):
        found.extend(raw.parse() for raw in read_blocks(reader.shards[0], reader.layout))
    assert expected[:1500] <= texts(found) == expected[: len(texts(found))]


def test_copied_parquet_keeps_its_index_and_its_partitions(tmp_path):
    for year in 1, 2:
        (folder := tmp_path / "in" / f"year={year}").mkdir(parents=True)
        index = pd.RangeIndex(10 * year, 10 * year + 2, name="id")
        pd.DataFrame({"text": ["a", "b"]}, index).to_parquet(folder / "a.parquet")
    path = copy(tmp_path / "in", tmp_path / "out.parquet", bool, mixed=True)
    assert pq.read_table(path).to_pydict() == {"text": ["b", "b"], "id": [11, 21], "year": [*"12"]}


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text_stream, "MAX_CELL_CHARS", 1000)
    monkeypatch.setattr(text_stream, "_MAX_RECORD_BYTES", 4000)
    path = lines(tmp_path / "a.jsonl", [{"text": "x" * size} for size in (1, 2000, 1)])
    assert ["over the limit" in one.message for b in blocks(path) for one in b.damaged] == [True]
    with pytest.raises(InputError, match="line 2: over the limit"):
        blocks(lines(path, [{"text": "x" * size} for size in (1, 5000)]))


def test_some_rows_can_be_parsed_alone(tmp_path):
    write_table(path := tmp_path / "a.jsonl", TABLE)
    raw = raw_blocks(path, fields=("meta.url",))[1]
    block = raw.parse([1])
    assert block.rows.tolist() == [raw.first_row + 1]
    assert block.cells("meta.url") == [f"u{raw.first_row + 1}"]
    assert block.documents.ids == [str(raw.first_row + 1)]


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_a_block_is_freed_without_the_collector(tmp_path, kind):
    write_table(path := tmp_path / f"a.{kind}", TABLE)
    gc.disable()
    try:
        kept = [weakref.ref(b.documents.texts) for b in blocks(path, keep_columns=True)]
        assert [text() for text in kept] == [None] * len(kept)
    finally:
        gc.enable()


def test_shards_may_lack_any_column_but_the_text(tmp_path):
    lines(tmp_path / "a.jsonl", [{"text": "a", "n": 1}])
    lines(tmp_path / "b.jsonl", [{"text": "b"}] * 20)
    lines(tmp_path / "c.jsonl", [])
    found = blocks(pattern := str(tmp_path / "*.jsonl"), keep_columns="n")
    assert [value for block in found for value in block.documents.columns["n"]] == [1] + [None] * 20
    assert (found[1].documents.ids[1], len(found[-1])) == ("b.jsonl:1", 0)
    lines(tmp_path / "d.jsonl", [{"n": 2}] * 20)
    with pytest.raises(InputError, match=r"no record of \S*d\.jsonl has the key 'text'"):
        blocks(pattern)


def test_a_table_that_lacks_a_kept_column_draws_a_warning(tmp_path):
    (tmp_path / "in-a.csv").write_text("text,n\na,1\n")
    (tmp_path / "in-b.csv").write_text("text\nb\n")
    with pytest.warns(UserWarning, match="lacks the column 'n'"):
        path = predict(str(tmp_path / "in-*"), tmp_path / "out.jsonl", keep_columns="n")
    assert [json.loads(line)["n"] for line in path.read_text().splitlines()] == ["1", None]


def test_keys_and_types_that_come_late_are_kept(tmp_path):
    early = {"text": "a", "n": 1, "mixed": 1, "list": None, "big": 2**60 + 1, "x": {"a": 1}}
    late = early | {"n": 0.5, "mixed": "b", "list": [1], "big": 0.5, "x": {"b": 2}, "new": True}
    source = lines(tmp_path / "a.jsonl", [early] * 20 + [late])
    last = predict(source, tmp_path / "b.jsonl", keep_columns=True).read_text().splitlines()[-1]
    assert json.loads(last).items() >= late.items()
    with pytest.warns(UserWarning, match="'(mixed|big)' fit no single type"):
        rows = pq.read_table(predict(source, tmp_path / "b.parquet", keep_columns=True)).to_pylist()
    assert [[row[key] for key in list(late)[1:]] for row in (rows[0], rows[-1])] == [
        [1.0, "1", None, str(2**60 + 1), {"a": 1, "b": None}, None],
        [0.5, "b", [1], "0.5", {"a": None, "b": 2}, True],
    ]
    with pytest.warns(UserWarning, match="'new' is left out"):
        predict(source, tmp_path / "b.csv", keep_columns=True)


def test_parquet_shards_of_different_types_share_a_file(tmp_path):
    for name, value in ("a", None), ("b", 1), ("c", 0.5):
        pq.write_table(pa.table({"text": ["a"], "n": [value]}), tmp_path / f"in-{name}.parquet")
    path = predict(str(tmp_path / "in-*"), tmp_path / "out.parquet", mixed=True, keep_columns="n")
    assert pq.read_table(path)["n"].to_pylist() == [None, 1.0, 0.5]


def test_an_error_leaves_parquet_without_a_footer(tmp_path):
    write_table(source := tmp_path / "a.parquet", TABLE)
    stream, kind = io.BytesIO(), OutputFormat(".parquet")
    (block,) = blocks(source, whole_rows=True)

    def fail():
        with ChunkWriter(stream, kind) as writer:
            writer.write(encode_rows(block, np.ones(len(block), bool), kind))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    with pytest.raises(pa.ArrowInvalid):
        pq.read_table(stream)


def test_strings_act_as_a_list():
    values = ["b", "", "é", "b"]
    strings = Strings.from_list(values)
    assert (strings[-2], strings[1:3], strings[::-1]) == ("é", values[1:3], values[::-1])
    assert strings.take([2, 0]) == pickle.loads(pickle.dumps(strings[2:])) == ["é", "b"]
    assert Strings.concatenate([strings[2:], strings[:1]]) == ["é", "b", "b"]
    assert Strings.from_arrow(pa.array(["x", None, "é"])[1:]) == strings[1:3]
    assert strings[1:].to_arrow().to_pylist() == values[1:]
    assert strings.isin(["b", "z"]).tolist() == [True, False, False, True]
    distinct, codes = strings.factorize()
    assert (distinct, codes.tolist()) == (values[:3], [0, 1, 2, 0])
    with pytest.raises(ValueError, match="offsets"):
        Strings(strings.data, strings.offsets + 9).to_list()
