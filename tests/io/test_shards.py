"""Several files, folders and globs as one table."""

import gzip
import json
import logging
import os
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dsgc_fast import InputError, iter_documents, read_documents
from dsgc_fast.io.streams import open_output
from dsgc_fast.tables.blocks import read_blocks
from dsgc_fast.tables.reader import DocumentReader
from dsgc_fast.tables.shards import UNFINISHED, find_shards
from dsgc_fast.tables.source import Source
from dsgc_fast.tables.targets import check_outputs
from tests.reference.tables import labels_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shard(file):
    """Writes records in the format that the name gives. A string stands for a record of text."""

    def write(name, *records):
        path = file("", name)
        records = [{"text": one} if isinstance(one, str) else one for one in records]
        if name.endswith(".parquet"):
            pq.write_table(pa.Table.from_pylist(records), path)
            return
        lines = map(json.dumps, records)
        if ".csv" in name or ".tsv" in name:
            rows = [records[0], *(record.values() for record in records)]
            lines = (("," if ".csv" in name else "\t").join(map(str, row)) for row in rows)
        with open_output(path) as stream:
            stream.write("".join(f"{line}\n" for line in lines).encode())

    return write


def texts(source, **options):
    documents = read_documents(source, **options)
    return dict(zip(documents.ids, documents.texts, strict=True))


def test_each_format_and_compression_in_one_folder(shard):
    names = ["a.jsonl", "b.jsonl.gz", "c.jsonl.zst", "d.json.gz", "e.ndjson.zstd"]
    names += ["f.csv", "g.tsv.gz", "h.parquet"]
    for name in names:
        shard(f"set/{name}", f"{name} 0", f"{name} 1")
    expected = {f"{name}:{row}": f"{name} {row}" for name in names for row in range(2)}
    assert list(texts("set").items()) == list(expected.items())
    reader = DocumentReader(Source(nodes=("set",)))
    blocks = [raw.parse() for one in reader.shards for raw in read_blocks(one, reader.layout)]
    streamed = (zip(x.documents.ids, x.documents.texts, strict=True) for x in blocks)
    assert [row for rows in streamed for row in rows] == list(expected.items())
    batches = list(iter_documents("set"))
    assert [key for batch in batches for key in batch.ids] == list(expected)
    shards = pickle.loads(pickle.dumps(find_shards(["set"])))
    assert [one.name for one in shards] == names
    assert all(os.path.isabs(one.path) for one in shards)


@pytest.mark.parametrize(
    "source",
    ["set", "set/", "set/*", "set/**", "set/**/*.jsonl", "set/?/x.*", ["set/a", "set/b/x.jsonl"]],
)
def test_a_folder_a_glob_and_a_list_give_the_same_ids(shard, source):
    shard("set/a/x.jsonl", "one")
    shard("set/b/x.jsonl", "two")
    assert texts(source) == {"a/x.jsonl:0": "one", "b/x.jsonl:0": "two"}


def test_files_keep_the_order_given_and_one_file_keeps_row_numbers(shard):
    shard("a.csv", "one")
    shard("b.jsonl", "two")
    assert list(texts(["b.jsonl", "a.csv"])) == ["b.jsonl:0", "a.csv:0"]
    assert texts("*.csv") == texts(["a.csv"]) == {"0": "one"}


@pytest.mark.parametrize("source", ["set", "set/*"])
def test_what_lies_beside_the_shards_is_left_out_and_told(shard, file, caplog, source):
    shard("set/part-0.jsonl.gz", "one")
    shard("set/part-1.jsonl.gz", "two")
    for name in "README.md", "_SUCCESS", ".part-0.crc", "_temporary/0/part-2.jsonl", "MD5SUMS":
        file("{}", f"set/{name}")
    shard("set/.ipynb_checkpoints/part-0.jsonl", "a copy")
    with caplog.at_level(logging.INFO, "dsgc_fast"):
        assert list(texts(source).values()) == ["one", "two"]
    assert "Passed over" in caplog.text
    about = {"description": "A set " * 99, "features": {"text": {"dtype": "string"}}}
    file(json.dumps(about, indent=2), "set/dataset_info.json")
    file(json.dumps({"sizes": [1, 1]}), "set/stats/0.json")
    file("n\n2\n", "set/stats.csv")
    file(b"\x89PNG\0", "set/plot.png")
    with pytest.warns(UserWarning, match="left out") as caught:
        assert list(texts(source).values()) == ["one", "two"]
    assert [str(warning.message).split(": ", 2)[2].split(", which")[0] for warning in caught] == [
        "3, such as 'dataset_info.json'",
        "1, such as 'plot.png'",
    ]


def test_a_name_with_an_underscore_is_read_only_if_it_is_named(shard):
    for name in "a", "_b", "_old/c":
        shard(f"set/{name}.jsonl", name)
    assert list(texts("set").values()) == ["a"]
    assert list(texts(["set/a.jsonl", "set/_b.jsonl"]).values()) == ["a", "_b"]


def test_a_slack_export_has_a_row_for_each_message(file):
    lists = {
        "users": [{"id": f"U{at}", "name": "jo", "profile": {"title": "x"}} for at in range(50)],
        "canvases": [{"id": "F1", "title": "A plan"}],
        "help/2024-01-10": [{"user": "U1", "text": "one"}, {"user": "U2", "text": "two"}],
        "sales/2024-01-10": [{"text": "three", "thread_ts": "1.5"}],
    }
    for name, records in lists.items():
        file(json.dumps(records, indent=4), f"slack/{name}.json")
    with pytest.warns(UserWarning, match=r"left out: 2, such as 'canvases\.json'"):
        documents = read_documents("slack", keep_columns="thread_ts")
    assert list(documents.texts) == ["one", "two", "three"]
    assert documents.ids[2] == "sales/2024-01-10.json:0"
    assert list(documents.columns["thread_ts"]) == [None, None, "1.5"]


@pytest.mark.parametrize(
    ("prefix", "others", "record"),
    [
        ("", ["a/1.json", "b/2.json"], "a title"),
        ("", ["index.csv"], "a title"),
        ("", ["n1.csv", "n2.csv", "n3.csv"], {"n": 1}),
        ("_", ["package.json"], {"n": 1}),
    ],
)
def test_a_folder_of_documents_stays_one(shard, file, prefix, others, record):
    file("one", f"set/{prefix}a/1.txt")
    file("two", f"set/{prefix}b/2.txt")
    for name in others:
        shard(f"set/{name}", record)
    with pytest.warns(UserWarning, match=f"left out: {len(others)}"):
        documents = read_documents("set", label_column="folder")
    assert labels_of(documents) == [f"{prefix}a", f"{prefix}b"]
    assert find_shards(["set"]) is None


def test_partitions_are_columns_in_any_format(shard):
    shard("set/lang=de/0.jsonl", "eins")
    shard("set/lang=en/0.csv", "one")
    shard("set/lang=__HIVE_DEFAULT_PARTITION__/0.parquet", "?")
    assert labels_of(read_documents("set", label_column="lang")) == [None, "de", "en"]


def test_columns_go_by_name_and_may_be_missing(shard):
    shard("set/0.csv", {"id": "a", "text": "one", "label": "x"})
    shard("set/1.csv", {"label": "y", "TEXT": "two", "id": "b"})
    shard("set/2.csv", {"text": "three", "id": "c"})
    with pytest.warns(UserWarning, match=r"2\.csv: it lacks the column 'label'"):
        documents = read_documents("set")
    assert (list(documents.ids), labels_of(documents)) == (["a", "b", "c"], ["x", "y", None])
    shard("set/3.csv", {"id": "d", "body": "four"})
    with pytest.raises(InputError, match=r"3\.csv has no column 'text'; .* 'body'"):
        read_documents("set")


def test_a_real_shard_with_another_name_for_its_text_is_not_left_out(shard):
    shard("set/news.jsonl", "one", "two")
    shard("set/books.jsonl", {"content": "3"})
    with pytest.raises(InputError, match=r"books\.jsonl has no column 'text'"):
        read_documents("set")


def test_a_column_that_only_late_shards_have(shard):
    for at in range(70):
        shard(f"set/{at:02}.jsonl", {"text": "a"} | ({"meta": {"n": 1}} if at == 69 else {}))
    shard("set/labelled.jsonl", {"text": "b", "label": "x"})
    documents = read_documents("set", keep_columns="meta.n")
    assert labels_of(documents)[-2:] == [None, "x"]
    assert list(documents.columns["meta.n"])[-3:] == [None, 1, None]
    with pytest.warns(UserWarning, match=r"69\.jsonl: its column 'meta' is not read"):
        read_documents("set", keep_columns=True)
    with pytest.raises(InputError, match="no file of set has the column 'mta'"):
        read_documents("set", keep_columns="mta")


def test_nested_fields_and_types_across_formats(shard):
    shard("set/0.jsonl", {"doc": {"body": "one"}, "n": 1, "tags": ["a"]})
    shard("set/1.parquet", {"tags": ["b", "c"], "n": 2, "doc": {"body": "two"}})
    documents = read_documents("set", text_column="doc.body", keep_columns="n,tags")
    assert list(documents.texts) == ["one", "two"]
    assert pa.table(dict(documents.columns)).to_pydict() == {
        "n": [1, 2],
        "tags": [["a"], ["b", "c"]],
    }


def test_empty_shards_have_no_rows(shard, file):
    file("", "set/0.jsonl")
    file(gzip.compress(b""), "set/1.jsonl.gz")
    file("text\n", "set/2.csv")
    file("[]", "set/3.json")
    with pytest.raises(InputError, match="no rows"):
        read_documents("set")
    shard("set/4.jsonl", "one")
    assert texts("set") == {"4.jsonl:0": "one"}


def test_a_file_that_is_given_twice_is_read_once(shard):
    shard("set/a.jsonl", "one")
    shard("set/b.jsonl", "two")
    with pytest.warns(UserWarning, match=r"read once: 1, such as 'a\.jsonl'"):
        assert len(texts(["set", "./set/../set/a.jsonl"])) == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows has no * in names, and few links")
def test_odd_names_and_links(shard):
    shard("set[1]/a*.jsonl", "star")
    shard("set[1]/ab.jsonl", "plain")
    assert texts("set[1]/a*.jsonl") == {"0": "star"}
    os.symlink(".", "set[1]/loop")
    assert len(texts("set[1]")) == len(texts("set[1]/*.jsonl")) == 2
    os.symlink("not-fetched", "set[1]/c.jsonl")
    with pytest.raises(FileNotFoundError, match=r"c\.jsonl"):
        texts("set[1]")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("set/*.jsnol", r"no file matches set/\*\.jsnol"),
        (["set/0.jsonl", "-"], "standard input must be the only"),
        (["set/0.jsonl", "set/1.jsonl", "b.txt"], r"b\.txt cannot be read with other files"),
        ("*.txt", "give documents as one local folder"),
        ("set", r"1\.jsonl, line 2: the id 'a' is on an earlier row"),
        ("bad", r"1\.jsonl\.gz is cut short"),
    ],
)
def test_refusals_name_the_file(shard, file, source, message):
    shard("set/0.jsonl", {"id": "a", "text": "one"})
    shard("set/1.jsonl", {"id": "b", "text": "two"}, {"id": "a", "text": "three"})
    shard("bad/0.jsonl.gz", "one")
    file(gzip.compress(b'{"text": "two"}')[:-9], "bad/1.jsonl.gz")
    for name in "b.txt", "c.txt":
        file("a note", name)
    with pytest.raises(InputError, match=message):
        read_documents(source)


def test_the_output_of_an_unfinished_run_is_told(shard, file):
    shard("out/0.jsonl", "one")
    shard("out/2.jsonl", "three")
    file("", f"out/{UNFINISHED}")
    for source in "out", "out/*":
        with pytest.raises(InputError, match="out is the output of a run that has not finished"):
            read_documents(source)
    with pytest.warns(UserWarning, match="has not finished"):
        assert len(texts("out/*.jsonl")) == 2


def test_labels_and_edges_may_be_shards(shard):
    for at, label in enumerate("xy"):
        shard(f"set/{at}.jsonl", "a text", f"text {at}")
        shard(f"labels/{at}.csv", {"id": f"{at}.jsonl:1", "label": label})
        shard(f"edges/{at}.parquet", {"source": f"{at}.jsonl:0", "target": f"{at}.jsonl:1"})
    documents = read_documents("set", labels="labels/*.csv", edges="edges")
    assert labels_of(documents) == [None, "x", None, "y"]
    assert documents.adjacency.toarray().nonzero()[1].tolist() == [1, 0, 3, 2]


def test_no_output_becomes_an_input(shard):
    shard("set/a/0.jsonl", "one")
    for source in "set", "set/*", "set/*/*.jsonl", "set/**/*.jsonl":
        for output in "set/a/0.jsonl", "set/a/new.jsonl":
            with pytest.raises(InputError, match="input"):
                check_outputs([source], output)
    check_outputs(["set/**/*.jsonl"], "set/a/labels.csv")
