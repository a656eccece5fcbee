"""``dsgc-fast classify --scheduler``."""

import os
import socket
from pathlib import Path

import dask
import pandas as pd
import pytest

from benches.on_dask import write_folder
from tests.reference.classifier import planted

DATA = planted(120, length=40)
TABLE = pd.DataFrame({"id": [f"d{row}" for row in range(120)], "text": DATA.texts, "label": DATA.y})


@pytest.fixture
def command(cluster):
    """For a folder whose first file has only given labels, and whose second has no rows."""
    folder = write_folder(Path("in"), TABLE.assign(note="=1+1"), 8)
    TABLE[:0].to_parquet(folder / "part-00b.parquet", index=False)
    return f"classify in --scheduler {cluster.scheduler.address}"


def test_with_every_row_in_the_sample_the_table_is_that_of_one_machine(run, command):
    alone, found = run("classify in --keep-columns").rows, run(f"{command} --keep-columns").rows
    assert list(found[0]) == list(alone[0])
    for name in ("confidence", "novelty"):
        numbers = [[float(row.pop(name)) for row in rows] for rows in (found, alone)]
        assert numbers[0] == pytest.approx(numbers[1], abs=0.01)
    assert found == alone


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_table_with_no_ids_gives_the_table_and_the_notes_of_one_machine(run, cluster, output):
    table = TABLE.drop(columns="id").assign(number=range(120))
    table.loc[[70, 110], "text"] = ""
    write_folder(Path("in"), table, 2)
    line = f"classify in --keep-columns number --max-novelty 0.999 -o {output}"
    read = pd.read_csv if output.endswith("csv") else pd.read_parquet
    notes, expected = run(line).err, read(output)
    found = run(f"{line} --scheduler {cluster.scheduler.address}").err
    pd.testing.assert_frame_equal(read(output), expected, atol=0.01)
    for note in "in 2 documents, such as '70'", "Left 2 documents without a class":
        assert note in notes
        assert note in found


@pytest.mark.parametrize("name", ["classify --labels more.csv", "cluster -k 3"])
def test_workers_write_the_folder_that_threads_write(run, cluster, name):
    write_folder(Path("in"), TABLE, 4)
    Path("more.csv").write_text("id,label\nd100,art\n")
    line = f"{name} in --sample-size 50"
    assert "Wrote 120 rows" in run(f"{line} -o far --scheduler {cluster.scheduler.address}").err
    run(f"{line} -o near")
    for shard in os.listdir("in"):
        assert Path("far", shard).read_bytes() == Path("near", shard).read_bytes()


def test_a_workers_refusal_is_one_line(refused, command):
    TABLE[:1].assign(id="").to_parquet("in/part-99.parquet", index=False)
    assert "the id is empty" in refused(command)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--link-by note", "--link-by need every row"),
        ("-o out.xlsx", "a workbook needs the whole table"),
        ("-o in/out", "overlaps"),
    ],
)
def test_what_a_cluster_cannot_do_is_refused(refused, command, options, message):
    assert message in refused(f"{command} {options}")


def test_another_version_on_the_cluster_is_refused(refused, command, monkeypatch):
    monkeypatch.setattr("dsgc_fast.corpus.dask.__version__", "99.0")
    assert "install dsgc-fast[dask]==99.0 on every machine" in refused(command)


def test_a_worker_of_an_earlier_release_is_refused(refused, command, monkeypatch):
    # Release 0.2.0 reports this version too.
    monkeypatch.setattr("distributed.Client.run", lambda *_, **__: {"tcp://old": "0.1.0"})
    assert "tcp://old has dsgc-fast 0.1.0; install" in refused(command)


def test_an_address_with_no_scheduler_is_refused(refused, command):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        silent.bind(("127.0.0.1", 0))
        line = f"classify in --scheduler tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in refused(line)


@pytest.mark.parametrize("options", ["--classes names.txt", "--labels flags.csv"])
def test_rows_with_indicators_are_all_in_the_sample(run, cluster, options):
    labelled = TABLE.dropna()
    flags = labelled[["id"]].join(pd.get_dummies(labelled["label"], dtype=int))
    flags.to_csv("flags.csv", index=False)
    Path("names.txt").write_text("\n".join(flags.columns[1:]))
    table = TABLE[["id", "text"]]
    write_folder(Path("in"), table if "labels" in options else table.merge(flags, how="left"), 3)
    rows = run(
        f"classify in --scheduler {cluster.scheduler.address} --sample-size 30 {options}"
    ).rows
    given = {row["id"]: row["label"] for row in rows if row["source"] == "given"}
    assert given == dict(zip(labelled["id"], labelled["label"], strict=True))


def test_workers_read_a_nested_list_of_texts_as_its_lines(run, cluster):
    turns = [[{"said": "\n".join(text.split())}, {"said": "bye"}] for text in DATA.texts]
    flat = [f"{turn[0]['said']}\nbye" for turn in turns]
    write_folder(Path("in"), TABLE.assign(text=flat, turns=turns), 3)
    line = f"classify in --scheduler {cluster.scheduler.address} --sample-size 50 --text-column"
    assert run(f"{line} turns.said").rows == run(f"{line} text").rows
