"""Every kind of corpus gives the result of the plain list, or an error that names the cause."""

import bz2
import glob
import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dsgc_fast as dsgc
from dsgc_fast.io.streams import open_output
from tests.reference.words import same_bytes

TEXTS = ["the café sat", "", 'on the "mat", café', "the end"]
LINES = "\n".join(TEXTS)


def assert_counts(corpus, texts=TEXTS, **options):
    found = dsgc.cooccurrence(corpus, **options)
    expected = dsgc.cooccurrence(texts, tokenizer=options.get("tokenizer"))
    assert found.vocabulary == expected.vocabulary
    assert same_bytes(found.counts, expected.counts)


@pytest.mark.parametrize("tokenizer", [None, str.split])
@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("plain", LINES.encode(), "utf-8"),
        ("bom.txt", (LINES + "\n").encode("utf-8-sig"), "utf-8"),
        ("windows.txt", LINES.replace("\n", "\r\n").encode("cp1252"), "cp1252"),
        ("old-mac.txt", LINES.replace("\n", "\r").encode(), "utf8"),
        ("wide.txt", LINES.encode("utf-16"), "utf-16"),
        (
            "a.txt.gz",
            gzip.compress(LINES[:9].encode()) + gzip.compress(LINES[9:].encode()),
            "utf-8",
        ),
        ("a.txt.zst", pa.compress(LINES.encode(), "zstd", asbytes=True), "utf-8"),
        ("a.bz2", bz2.compress(LINES.encode()), "utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_files(name, content, encoding, tokenizer, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert_counts(str(tmp_path / name), encoding=encoding, tokenizer=tokenizer)


@pytest.mark.parametrize(
    "make",
    [
        iter,
        tuple,
        np.array,
        pd.Series,
        pl.Series,
        lambda texts: pa.array([*texts, None]),
        lambda texts: pd.Series([*texts, None], dtype="string"),
        lambda texts: [None, *texts, float("nan")],
    ],
)
def test_iterables_and_missing_texts(make):
    assert_counts(make(TEXTS))


def test_token_lists_are_used_as_they_are():
    corpus = [["New York", "", "a.b"], np.array(["New York"]), ("a.b", "New York")]
    assert dsgc.cooccurrence(corpus, tokenizer=str.split).vocabulary == ("New York", "a.b", "")


def test_texts_token_lists_and_paths_mix(tmp_path):
    (tmp_path / "two").write_text("c d\ne f")
    assert_counts(iter(["a b", tmp_path / "two", ["a", "f"]]), ["a b", "c d", "e f", "a f"])


@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_a_folder_holds_one_document_a_file(tokenizer, tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "one.txt").write_text("a b\nc")
    (tmp_path / "two.gz").write_bytes(gzip.compress(b"d\na"))
    (tmp_path / ".DS_Store").write_bytes(b"\xff\0")
    assert_counts(tmp_path, ["a b c", "d a"], tokenizer=tokenizer)
    assert_counts(tmp_path, ["a b", "c", "d", "a"], documents="lines", tokenizer=tokenizer)
    assert_counts(tmp_path / "two.gz", ["d a"], documents="files", tokenizer=tokenizer)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.jsonl", "t.parquet"])
@pytest.mark.parametrize("column", ["Text", "prose"])
def test_a_column_of_a_table(name, column, tmp_path):
    frame, path = pd.DataFrame({"id": range(4), column: TEXTS}), tmp_path / name
    if "csv" in name:
        frame.to_csv(path, index=False)
    elif "jsonl" in name:
        path.write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    else:
        frame.to_parquet(path)
    assert_counts(path, text_column=column)
    if column == "Text":
        assert_counts(tmp_path)
    else:
        with pytest.raises(ValueError, match=r"'prose'.*text_column.*documents='lines'"):
            dsgc.cooccurrence(path)


def write_shards(folder, suffix, texts=TEXTS):
    """Two shards with the texts in ``page.prose``, beside what a data set comes with."""
    folder.mkdir()
    for at, some in enumerate([texts[:1], texts[1:]]):
        frame = pd.DataFrame({"id": 0, "page": [{"prose": text} for text in some]})
        if suffix == ".parquet":
            frame.to_parquet(folder / f"{at}{suffix}")
        else:
            with open_output(folder / f"{at}{suffix}") as stream:
                frame.to_json(stream, orient="records", lines=True)
    (folder / "README.md").write_text("About the set")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.mark.parametrize("tokenizer", [None, str.split])
@pytest.mark.parametrize("suffix", [".jsonl.zst", ".parquet"])
def test_shards_as_a_folder_a_glob_and_a_url(suffix, tokenizer, tmp_path):
    texts = [*TEXTS, "two\nlines\r\nof one"]
    folder = write_shards(tmp_path / "set", suffix, texts)
    for corpus in folder, f"{folder}/*", folder.as_uri():
        assert_counts(corpus, texts, text_column="page.prose", tokenizer=tokenizer)


def test_features_and_phrases_of_shards(tmp_path):
    texts = ["<p>new&nbsp;york</p><p hidden>no</p>", "", "a < b in new york", "new york"]
    folder = write_shards(tmp_path / "set", ".jsonl.gz", texts)
    features = dsgc.TextFeatures()
    X = features.fit_transform(folder, text_column="page.prose")
    assert same_bytes(X, dsgc.TextFeatures().fit_transform(texts))
    assert same_bytes(X, features.transform(folder, text_column="page.prose"))
    assert "no" not in features.vocabulary_
    options = {"min_count": 1, "threshold": 0.1}
    found = dsgc.find_phrases(folder, text_column="page.prose", **options)
    assert found == dsgc.find_phrases(texts, **options)
    assert found


def test_a_damaged_record_of_a_shard_is_named(tmp_path):
    folder = write_shards(tmp_path / "set", ".jsonl")
    with (folder / "1.jsonl").open("a") as stream:
        stream.write('{"page": {"prose": "cut')
    with pytest.raises(ValueError, match=r"1\.jsonl, line 4"):
        dsgc.ppmi_graph(folder, text_column="page.prose")


def test_a_glob_of_text_files_and_text_files_beside_tables(tmp_path):
    for name, content in ("a.txt", "a b\nc"), ("b.txt", "d a"), ("c.csv", "text\ne a"):
        (tmp_path / name).write_text(content)
    assert_counts(f"{tmp_path}/*.txt", ["a b", "c", "d a"])
    assert_counts(tmp_path, ["a b c", "d a", "e a"])


@pytest.mark.parametrize("text", ["the cat sat", "", "long " * 2000, "nul\0", "why [not]?", "\0?"])
def test_text_where_a_path_goes(text):
    with pytest.raises(ValueError, match="No such file; to pass one document, put it in a list"):
        dsgc.ppmi_graph(text)


@pytest.mark.parametrize("listing", [glob.glob, glob.iglob])
def test_a_list_of_file_names(listing, tmp_path):
    (tmp_path / "a.txt").write_text("a b")
    (tmp_path / "folder").mkdir()
    with pytest.raises(ValueError, match=r"pathlib\.Path"):
        dsgc.ppmi_graph(listing(str(tmp_path / "*")))


@pytest.mark.parametrize("tokenizer", [None, str.split])
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
@pytest.mark.parametrize("line", [1, 3, 300_000])
def test_a_wrong_encoding_names_the_file_and_the_line(line, encoding, tokenizer, tmp_path):
    path = tmp_path / "latin.txt"
    path.write_bytes(b"fine\r\n" * (line - 1) + "café\nfine\n".encode("latin-1"))
    with pytest.raises(ValueError, match=rf"latin\.txt.* line {line}\b.*encoding option"):
        dsgc.ppmi_graph(path, encoding=encoding, tokenizer=tokenizer)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("wide.txt", LINES.encode("utf-16-le"), "UTF-16"),
        ("ends-inside.txt", "é".encode()[:1], "line 1 is not valid UTF-8"),
        ("cut.gz", gzip.compress(LINES.encode())[:-12], "cut short"),
        ("empty.txt", b"", "no words"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        dsgc.ppmi_graph(tmp_path / name)


@pytest.mark.parametrize(
    ("corpus", "cause"),
    [
        (pd.DataFrame({"text": TEXTS}), "its column of texts"),
        ({"id": "text"}, "its values"),
        ([b"bytes"], "decode it"),
        ([3], "got int"),
        ([[1, 2]], "tokens must be strings"),
        (None, "corpus must be a path"),
    ],
)
def test_corpora_of_the_wrong_kind(corpus, cause):
    with pytest.raises(TypeError, match=cause):
        dsgc.ppmi_graph(corpus)
