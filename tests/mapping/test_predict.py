"""``predict`` on shards: what it writes, in which order, and what it says."""

import csv
import gzip
import json
import threading
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import dsgc_fast as dsgc
from dsgc_fast import corpus
from dsgc_fast.corpus import threads
from dsgc_fast.corpus.scanning import scan
from tests.cli.conftest import TOPICS
from tests.mapping.conftest import as_lines, contents, drafts, records


def lines_of(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file:
        return [json.loads(line) for line in file]


def test_a_stream_is_the_whole_tables_file_at_any_number_of_threads(
    run, predict, models, monkeypatch
):
    model = dsgc.load(models["one"])
    documents = dsgc.read_documents("in", fitted=model, keep_columns="year")
    dsgc.pipeline.predict(model.model_, documents).write("whole.csv", documents)
    monkeypatch.setattr(threads, "_WAITING_BYTES", 100)  # Later shards must wait for the first.
    for n_threads in 1, 2, 5:
        result = run(f"{predict} --keep-columns year --threads {n_threads}")
        assert result.out == Path("whole.csv").read_text()
    assert [row["label"] for row in result.rows] == [*TOPICS] * 120
    result = run(f"{predict} --id-column=")
    assert (result.rows[0]["id"], "SHARD:ROW" in result.err) == ("part-0.jsonl:0", True)
    assert run(f"{predict}/part-0.jsonl --threads 3").rows[89]["id"] == "d89"


def test_a_folder_gets_each_shard_under_its_name_in_its_format_and_types(run, predict):
    Path("in/more").mkdir()
    pq.write_table(pa.Table.from_pylist(records(5, 900)), "in/more/a.parquet")
    Path("in/more/b.csv").write_text("id,text,year\nx,refund invoice,1999\n")
    Path("in/more/c.csv").write_text("id,text,year\n")
    Path("in/more/d.json").write_bytes(as_lines(records(2, 990)))
    assert "Wrote 368 rows to out." in run(f"{predict} --keep-columns year -o out").err
    assert contents("out").keys() == {*contents("in"), "_SUCCESS"}
    first = lines_of("out/part-1.jsonl.gz")[0]
    assert (first["id"], first["label"], first["year"]) == ("d90", "billing", 2000)
    assert pq.read_table("out/more/a.parquet").schema.field("year").type == pa.int64()
    header, row = Path("out/more/b.csv").read_text().splitlines()
    assert row.startswith("x,billing,")
    assert Path("out/more/c.csv").read_text() == f"{header}\n"
    assert len(lines_of("out/more/d.json")) == 2


def test_python_writes_the_commands_files_for_classes_and_topics(run, predict, models):
    for name in "one", "topics":
        run(f"predict {models[name]} in -o {name}-command")
        mapped = dsgc.predict_corpus(dsgc.load(models[name]), "in", output=name, n_threads=2)
        assert (mapped.n_rows, mapped.n_shards, mapped.complete) == (360, 4, True)
        assert contents(name) == contents(f"{name}-command")
    assert sorted(mapped.tally["sizes"].values()) == [120] * 3
    with pytest.raises(TypeError, match="fitted classifier"):
        dsgc.predict_corpus(dsgc.DSGCClassifier(), "in", output="out")


def test_warnings_cover_all_blocks_and_the_shards_of_an_earlier_run(run, predict):
    strange = [{"id": f"s{row}", "text": f"zebra{'a' * row}"} for row in range(400)]
    Path("in/part-9.jsonl").write_bytes(as_lines(strange))
    for output in "out.csv", "out", "out":
        err = run(f"{predict} -o {output}").err
        assert "no known word and no link in 400 documents, such as 's0'" in err
        assert "most have no known word" in err
    assert "already has 5 of 5 shards" in err


def test_a_store_gets_the_same_bytes_and_resumes(run, predict, tmp_path):
    store, folder = fsspec.filesystem("memory"), f"/{tmp_path.name}/out"
    run(f"{predict} -o out")
    run(f"{predict} -o memory://{folder}")
    store.rm(f"{folder}/part-2.jsonl")
    assert "already has 3 of 4 shards" in run(f"{predict} -o memory://{folder}").err
    found = {path.removeprefix(f"{folder}/"): store.cat(path) for path in store.find(folder)}
    assert found == contents("out")


@pytest.mark.parametrize("rank", ["", "--rank 0 --world 2"])
def test_readers_take_only_whole_shards_from_a_folder(
    run, refused, predict, models, tmp_path, rank
):
    readers = pytest.importorskip("datatrove.pipeline.readers")
    Path("tables").mkdir()
    for number in 0, 1:
        pq.write_table(pa.Table.from_pylist(records(5, 5 * number)), f"tables/{number}.parquet")
    run(f"{predict} --keep-columns text -o lines {rank}")
    run(f"predict {models['one']} tables --keep-columns text -o columns {rank}")
    share = 2 if rank else 1
    assert len(list(readers.JsonlReader(str(tmp_path / "lines"))())) == 360 // share
    assert len(list(readers.ParquetReader(str(tmp_path / "columns"))())) == 10 // share
    assert ds.dataset("columns").count_rows() == 10 // share
    if rank:
        assert "finished" in refused(f"predict {models['one']} lines")
    else:
        assert len(run(f"predict {models['one']} lines").rows) == 360


@pytest.fixture
def damaged(predict):
    """Line 41 of one shard is no JSON, and another is cut short."""
    lines = Path("in/part-2.jsonl").read_bytes().splitlines(keepends=True)
    Path("in/part-2.jsonl").write_bytes(b"".join([*lines[:40], b'{"text": oops\n', *lines[40:]]))
    Path("in/part-3.jsonl.gz").write_bytes(Path("in/part-3.jsonl.gz").read_bytes()[:20])
    return predict


def test_damage_is_named_and_fails_the_run_after_the_good_shards(run, refused, damaged):
    assert "part-2.jsonl, line 41" in refused(f"{damaged} -o out.csv --threads 4")
    assert not Path("out.csv").exists()
    error = refused(f"{damaged} -o out")
    assert all(part in error for part in ("line 41", "part-3.jsonl.gz", "--skip-damaged"))
    assert contents("out").keys() == {"part-0.jsonl", "part-1.jsonl.gz", "_UNFINISHED"}
    assert not drafts()
    Path("in/part-2.jsonl").write_bytes(as_lines(records(3)))
    Path("in/part-3.jsonl.gz").unlink()
    assert "already has 2 of 3 shards" in run(f"{damaged} -o out").err
    assert "_SUCCESS" in contents("out")


def test_skipped_damage_is_listed_and_never_passes_for_a_clean_run(run, refused, damaged):
    assert "out.csv.skipped.jsonl" in run(f"{damaged} -o out.csv --skip-damaged").err
    line, cut = lines_of("out.csv.skipped.jsonl")
    assert (line["shard"], line["row"], line["record"].strip()) == (
        "part-2.jsonl",
        40,
        '{"text": oops',
    )
    assert cut["shard"] == "part-3.jsonl.gz"
    assert len([*csv.DictReader(Path("out.csv").read_text().splitlines())]) == 270
    assert "line 41" in run(f"{damaged} --skip-damaged -q").err
    for again in [f"{damaged} -o out --skip-damaged"] * 2:
        assert "1 damaged record, and all or the rest of 1 damaged shard" in run(again).err
    assert lines_of(*Path().glob(".out.dsgc-fast/runs/*/skipped/part-2.jsonl.jsonl")) == [line]
    assert len(lines_of("out/part-2.jsonl")) == 90
    assert "line 41" in refused(f"{damaged} -o out")


@pytest.mark.parametrize("output", ["out", "out.csv"])
def test_skipping_every_row_is_a_failure_that_names_the_fix(run, refused, models, output):
    Path("a.csv").write_text("id,text\na,café invoice\nb,déjà refund\n", "cp1252")
    line = f"predict {models['one']} a.csv --skip-damaged -o {output}"
    assert "--encoding" in refused(line)
    assert not Path(output, "_SUCCESS").exists()
    assert "Wrote 2 rows" in run(f"{line} --encoding cp1252").err


def test_the_list_of_skipped_lines_replaces_no_ones_file_and_is_never_stale(run, damaged, models):
    (log := Path("out.csv.skipped.jsonl")).write_text("mine")
    with pytest.warns(UserWarning, match="renamed|skipped"):
        mapped = dsgc.predict_corpus(models["one"], "in", output="out.csv", skip_damaged=True)
    assert (mapped.n_skipped, mapped.n_cut, len(lines_of(log))) == (2, 1, 2)
    run(f"{damaged}/part-0.jsonl -o out.csv")
    assert {path.name: path.read_text() for path in Path().glob("*skipped*")} == {
        f"kept-1-{log}": "mine"
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o in/out", "overlaps"),
        ("-o .", "overlaps"),
        ("-o out --link-by year", "the links of --link-by need every row"),
        ("-o out.csv --rank 0 --world 2", "give -o a folder"),
        ("-o out --rank 2 --world 2", "count from 0"),
        ("-o out --rank 1", "go together"),
        ("-o out --rank 0 --world 2 --overwrite", "before the jobs start"),
        ("-o out.xlsx --skip-damaged", "a workbook needs the whole table"),
        ("-o memory://bucket/out.csv", "only a folder"),
    ],
)
def test_refusals_write_nothing(refused, predict, options, message):
    before = contents(".")
    assert message in refused(f"{predict} {options}")
    assert contents(".") == before


def test_a_scan_keeps_to_its_threads_and_reads_little_ahead_of_its_caller(predict, monkeypatch):
    monkeypatch.setattr(threads, "_WAITING_BYTES", 1)
    Path("in/part-0.jsonl").write_bytes(as_lines(records(3200)))
    seen, before = [], threading.active_count()

    def note(shard, raw):
        seen.append(threading.get_ident())
        return shard.name, raw.first_row

    results = scan(corpus.Corpus.open("in"), note, corpus.Runner(n_threads=2))
    assert [next(results), next(results)] == [("part-0.jsonl", 0), ("part-0.jsonl", 32)]
    results.close()
    assert len(seen) < 20
    assert len(set(seen)) <= 2
    assert threading.active_count() == before
