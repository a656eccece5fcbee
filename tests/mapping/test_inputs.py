"""What a stream makes of odd input: mistyped columns, failing disks, stray files, growing globs."""

import errno
import io
import json
from pathlib import Path

import fsspec
import pandas as pd
import pytest

import dsgc_fast as dsgc
from dsgc_fast.io import streams
from dsgc_fast.tables.readers import records as json_reader
from dsgc_fast.tables.shards import find_shards
from tests.mapping.conftest import as_lines, records


@pytest.fixture
def short_look(monkeypatch):
    """The columns are those of each file's first rows, as they are in a large one."""
    monkeypatch.setattr(json_reader, "BATCH_ROWS", 8)


@pytest.mark.usefixtures("short_look")
@pytest.mark.parametrize("nodes", ["", "/part-0.jsonl"])
@pytest.mark.parametrize(
    "option", ["--text-column text --text-column", "--keep-columns", "--id-column"]
)
def test_a_mistyped_column_is_refused_before_anything_is_written(refused, predict, nodes, option):
    message = refused(f"{predict}{nodes} {option} yaer -o out --skip-damaged")
    assert "has the column 'yaer'; its columns are 'id', 'text', 'year'" in message
    assert [path.name for path in Path().iterdir()] == ["in"]


@pytest.mark.usefixtures("short_look")
@pytest.mark.parametrize("column", ["late", "late.key"])
def test_a_column_that_only_the_last_row_has_is_kept(run, predict, column):
    rows = [*records(99), {"id": "z", "text": "a", "late": {"key": 1}}]
    Path("in/part-4.jsonl").write_bytes(as_lines(rows))
    run(f"{predict} --keep-columns {column} -o out.jsonl")
    *_, before, last = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert before[column] is None
    assert last[column] in (1, {"key": 1})


@pytest.mark.usefixtures("short_look")
@pytest.mark.parametrize("source", ["in", "in/part-4.jsonl"])
def test_a_whole_read_names_the_late_key_that_it_does_not_keep(predict, source):
    Path("in/part-4.jsonl").write_bytes(as_lines([*records(99, 900), {"id": "z", "late": 1}]))
    with pytest.warns(UserWarning, match="'late' is not read"):
        dsgc.read_documents(source, keep_columns=True)


def test_a_partition_stays_in_the_path_of_a_parquet_output(run, models):
    pd.DataFrame(records(18)).to_parquet("hive", partition_cols="year")
    for output in "out", "out.parquet":
        run(f"predict {models['one']} hive --keep-columns -o {output}")
        years = pd.read_parquet(output).set_index("id")["year"].astype(int).to_dict()
        assert years == {row["id"]: row["year"] for row in records(18)}


@pytest.mark.parametrize(
    ("n_rows", "key", "n_read"), [(30, "text", 30), (2, "text", 2), (30, "n", 2)]
)
def test_notes_do_not_outweigh_a_shard_of_many_rows(n_rows, key, n_read):
    Path("set").mkdir()
    Path("set/part.jsonl").write_bytes(as_lines([{key: "row"}] * n_rows))
    for name in "notes.txt", "crawl.log":
        Path("set", name).write_text("note")
    with pytest.warns(UserWarning, match="left out"):
        texts = list(dsgc.read_documents("set").texts)
    assert texts == ["row" if n_read == 30 else "note"] * n_read


def test_a_fault_of_the_disk_is_not_skipped_as_damage(models, predict, monkeypatch):
    class Failing(io.FileIO):
        def readinto(self, buffer):
            if self.name.endswith("3.jsonl.gz") and self.tell():
                raise OSError(errno.EIO, "Input/output error")
            return super().readinto(memoryview(buffer)[:500])

    monkeypatch.setattr(streams, "_open_stored", lambda path: io.BufferedReader(Failing(path)))
    with pytest.raises(OSError, match=r"Input/output error.*part-3"):
        dsgc.predict_corpus(models["one"], "in", output="out", skip_damaged=True)
    assert not Path("out/_SUCCESS").exists()


@pytest.mark.parametrize("suffix", ["gz", "zst", "bz2"])
def test_a_compressed_shard_of_no_bytes_is_damaged(refused, predict, suffix):
    Path(f"in/part-4.jsonl.{suffix}").touch()
    assert f"part-4.jsonl.{suffix} is cut short" in refused(f"{predict} -o out.csv")


@pytest.mark.parametrize("pattern", ["*/*.jsonl", "**/p.jsonl", "d?"])
@pytest.mark.parametrize("is_url", [False, True])
def test_a_shard_keeps_its_name_as_a_glob_matches_more(tmp_path, pattern, is_url):
    root, names = f"{'memory:/' * is_url}{tmp_path.as_posix()}/corpus", []
    for name in "d1/p.jsonl", "d2/p.jsonl":
        with fsspec.open(f"{root}/{name}", "wb") as file:
            file.write(as_lines(records(3)))
        names.append(name)
        assert [shard.name for shard in find_shards([f"{root}/{pattern}"])] == names
