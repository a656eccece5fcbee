"""An output folder holds whole shards of one model, whatever stops or disturbs a run."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import pytest

import dsgc_fast as dsgc
from dsgc_fast.corpus import Corpus, Runner, storage
from dsgc_fast.corpus.folder import KEPT, OutputFolder
from dsgc_fast.corpus.mapping import map_shards
from dsgc_fast.tables.blocks import encode_rows
from tests.mapping.conftest import as_lines, contents, drafts, records

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
# The command, which sends itself a signal just before its nth rename.
SIGNALLED = """
import itertools, os, sys
from dsgc_fast.cli import main
calls, replace = itertools.count(1), os.replace
def signalled(*paths):
    if next(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), int(sys.argv[1]))
    replace(*paths)
os.replace = signalled
main(sys.argv[3:])
"""


def split(outputs, step=None, identity=(), **options):
    """Copy the even rows to one folder, and the odd ones to another."""

    def halves(shard, block, formats):
        if step:
            step(shard)
        masks = (block.rows % 2 == parity for parity in (0, 1))
        return [*map(encode_rows, [block] * 2, masks, formats)], {"blocks": 1}

    corpus = Corpus.open("in")
    corpus = replace(corpus, layout=replace(corpus.layout, whole_rows=True))
    return map_shards(
        corpus, halves, outputs, Runner(**{"n_threads": 1} | options), identity=dict(identity)
    )


def test_only_missing_and_changed_shards_are_done_again(run, predict):
    run(f"{predict} -o out")
    untouched = os.stat("out/part-1.jsonl.gz").st_ino
    Path("out/part-0.jsonl").unlink()
    Path("in/part-2.jsonl").write_bytes(as_lines(records(7)))
    os.utime("out/part-3.jsonl.gz", (0, 0))  # As a copy does that keeps no times.
    err = run(f"{predict} -o out").err
    assert "already has 2 of 4 shards" in err
    assert "Wrote 277 rows" in err
    run(f"{predict} -o fresh")
    assert contents("out") == contents("fresh")
    assert os.stat("out/part-1.jsonl.gz").st_ino == untouched


def test_a_folder_never_mixes_models_or_settings(run, refused, predict, models):
    other = f"predict {models['other']} in"
    run(f"{predict} -o out --rank 0 --world 2")
    before = contents(".")
    assert "(not the same: model)" in refused(f"{other} -o out")
    assert "max novelty" in refused(f"{predict} -o out --max-novelty 0.9")
    assert "--overwrite" in refused(f"{predict} -o out --keep-columns year")
    assert contents(".") == before
    run(f"{other} -o out --overwrite")
    run(f"{other} -o fresh")
    assert contents("out") == contents("fresh")
    shutil.rmtree("out")
    assert "already" not in run(f"{predict} -o out").err


def test_no_file_of_anyone_else_is_lost(run, refused, predict, models):
    Path("mine").mkdir()
    Path("mine/part-0.jsonl").write_text("mine")
    assert "no earlier output" in refused(f"{predict} -o mine --overwrite")
    run(f"{predict} -o out")
    Path("in/part-3.jsonl.gz").unlink()
    assert "such as part-3.jsonl.gz" in run(f"{predict} -o out").err
    edited = Path("out/part-0.jsonl")
    edited.write_bytes(edited.read_bytes().replace(b"login", b"LOGIN", 1))
    os.utime(edited, (1, 1))
    before = contents(".")
    for line in f"{predict} -o out", f"predict {models['other']} in -o out --overwrite":
        assert "part-0.jsonl in out has changed" in refused(line)
    assert contents(".") == before


def test_another_input_replaces_no_shard_unless_asked(run, refused, predict):
    shutil.copytree("in", "in2")
    Path("in2/part-0.jsonl").unlink()
    run(f"{predict} -o out")
    before = contents(".")
    assert "another input's part-1" in refused(f"{predict}2 -o out")
    assert "under other names" in refused(f"{predict} in2 -o out")
    assert contents(".") == before
    run(f"{predict}2 -o out --overwrite")
    assert contents("out").keys() == {*contents("in2"), "_SUCCESS"}


@posix
@pytest.mark.parametrize("name", ["more", "_more"])
def test_nothing_is_written_through_a_link_or_over_a_hidden_file(refused, predict, name):
    for folder in "mine", "out", "hidden", f"hidden/{name}", f"in/{name}":
        Path(folder).mkdir()
    for folder in "mine", f"hidden/{name}", f"in/{name}":
        Path(folder, "a.jsonl").write_bytes(as_lines(records(2)))
    Path("out", name).symlink_to("../mine")
    for output in "out", "hidden":
        line = f"{predict}/part-0.jsonl in/{name}/a.jsonl -o {output}"
        assert "no earlier output" in refused(line)


def test_ranks_that_start_at_once_write_one_complete_folder(run, predict, models):
    def job(rank, output):
        return dsgc.predict_corpus(models["one"], "in", output=output, rank=rank, world=5)

    run(f"{predict} -o alone")
    with ThreadPoolExecutor(5) as pool:
        assert any(mapped.complete for mapped in list(pool.map(job, range(5), ["out"] * 5)))
    assert contents("out") == contents("alone")
    assert [job(rank, "late").complete for rank in (3, 4, 0, 2, 1)] == [False] * 4 + [True]


def test_a_run_that_is_taken_over_stops_and_adds_nothing(run, predict):
    def take_over(_):
        if not Path("even/_SUCCESS").exists():
            run(f"{predict} -o even")

    with pytest.raises(dsgc.InputError, match="taken it over"):
        split(["even", "odd"], take_over)
    run(f"{predict} -o alone")
    assert contents("even") == contents("alone")


def test_a_stop_at_any_rename_resumes_to_the_same_two_folders(predict, monkeypatch):
    for name in "part-2.jsonl", "part-3.jsonl.gz":
        Path("in", name).unlink()
    monkeypatch.setattr(storage, "sync", lambda stream: stream.flush())
    calm, move, n_moves = split(["even", "odd"]), storage.Drive.move, 0
    expected = [contents("even"), contents("odd")]

    def stopping(*arguments):
        nonlocal n_moves
        if (n_moves := n_moves - 1) == 0:
            raise KeyboardInterrupt
        move(*arguments)

    monkeypatch.setattr(storage.Drive, "move", stopping)
    for nth in range(1, 15):
        outputs, n_moves = [f"even{nth}", f"odd{nth}"], nth
        with pytest.raises(KeyboardInterrupt):
            split(outputs)
        assert not drafts()
        for output, whole in zip(outputs, expected, strict=True):
            assert contents(output).items() - {("_UNFINISHED", b"")} <= whole.items()
        assert split(outputs).tally == calm.tally == {"blocks": 6}
        assert [*map(contents, outputs)] == expected


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_signal_leaves_whole_shards_and_the_run_resumes(run, predict, monkeypatch, name):
    number, arguments = getattr(signal, name), [*predict.split(), "--threads", "2", "-o", "out"]
    ended = subprocess.run([sys.executable, "-c", SIGNALLED, str(number), "6", *arguments])
    assert ended.returncode in (-number, 128 + number)
    assert bool(drafts()) == (name == "SIGKILL")
    monkeypatch.setattr("dsgc_fast.tables.readers.text_stream.BLOCK_ROWS", 1000)
    run(f"{predict} -o calm")
    assert contents("out").items() - contents("calm").items() == {("_UNFINISHED", b"")}
    run(f"{predict} -o out")
    assert contents("out") == contents("calm")
    assert not drafts()


@posix
def test_a_full_disk_is_named_and_the_run_resumes(run, refused, predict):
    import resource

    Path("in/part-2.jsonl").write_bytes(as_lines(records(600)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        error = refused(f"{predict} -o out --threads 1")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert error.startswith("out/part-2.jsonl: File too large")
    assert not drafts()
    assert "already has 2 of 4" in run(f"{predict} -o out").err
    run(f"{predict} -o calm")
    assert contents("out") == contents("calm")


def test_all_ranks_and_later_runs_of_a_corpus_get_the_bytes_that_were_kept_first(predict):
    together = Barrier(3)

    def keep(make, seed=1, source="in", **options):
        return OutputFolder("out").keep(
            {"seed": seed}, Corpus.open(source), Runner(**options), make
        )

    with ThreadPoolExecutor(3) as pool:
        (first,) = set(pool.map(keep, [lambda: bytes([together.wait()])] * 3))
    split(["out", "rest"], identity={KEPT: first[0]})
    Path("in/part-2.jsonl").unlink()
    shutil.copytree("in", "in2")
    # A run that starts afresh, and is then refused, leaves the first bytes in force.
    assert keep(lambda: b"new", source="in2", overwrite=True)[1] == b"new"
    assert keep(pytest.fail) == first
    with pytest.raises(dsgc.InputError, match="other settings"):
        keep(pytest.fail, seed=2)
    with pytest.raises(dsgc.InputError, match="another input"):
        keep(pytest.fail, source="in2")
    shutil.rmtree("out")
    assert keep(lambda: b"afresh")[1] == b"afresh"
