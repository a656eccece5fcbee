"""Counting inside a memory limit, and stopping cleanly."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import namedtuple

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.job import parse_memory
from dsgc_fast.text import corpus as text_corpus
from tests.reference.words import random_corpus, same_bytes

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and sets Linux limits")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Half a million tokens, with far more distinct words than a small limit holds."""
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    documents = random_corpus(0, n_documents=3000, n_words=10**7, longest=400)
    path.write_text("\n".join(map(" ".join, documents)))
    return path


def run(script, *arguments, **environment):
    command = [
        sys.executable,
        "-c",
        f"import sys, dsgc_fast as dsgc\n{script}",
        *map(str, arguments),
    ]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def open_files_in(folder):
    links = (f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd"))
    return [link for link in links if os.path.realpath(link).startswith(str(folder))]


@pytest.mark.parametrize(
    "options",
    [
        {"max_vocab": 300, "top_k": 8},
        {"max_vocab": 150},
        {"max_vocab": 300, "top_k": 8, "window": 3, "weighting": "uniform"},
        {"max_vocab": 150, "window": None, "weighting": "uniform"},
    ],
)
@pytest.mark.parametrize("limit", ["600kB", "9MB"])
def test_the_limit_does_not_change_the_bytes(corpus, limit, options):
    free, tight = (dsgc.ppmi_graph(corpus, memory_limit=m, **options) for m in ("4GB", limit))
    assert tight.vocabulary == free.vocabulary
    assert same_bytes(tight.adjacency, free.adjacency)


def test_rare_words_are_counted_in_passes_too(corpus):
    options = {"max_vocab": 2500, "top_k": 3}
    free, tight = (dsgc.ppmi_graph(corpus, memory_limit=m, **options) for m in ("4GB", "2MB"))
    assert same_bytes(tight.adjacency, free.adjacency)


@linux
def test_a_tiny_limit_needs_few_open_files_and_no_hash_seed(corpus, tmp_path):
    script = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
dsgc.ppmi_graph(sys.argv[1], max_vocab=50, memory_limit="200kB").save(sys.argv[2])
"""
    run(script, corpus, tmp_path / "tight", PYTHONHASHSEED="7")
    dsgc.ppmi_graph(corpus, max_vocab=50).save(tmp_path / "free")
    assert (tmp_path / "tight").read_bytes() == (tmp_path / "free").read_bytes()


@linux
def test_one_huge_line_is_streamed(tmp_path):
    path = tmp_path / "line.txt"
    path.write_text("interminable,sentences," * 6_000_000)
    script = """
import re
peak = lambda: int(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0]) * 1024
dsgc.cooccurrence(["warm up"])
before = peak()
counts = dsgc.cooccurrence(sys.argv[1], window=1, memory_limit="30MB").counts
print(peak() - before, counts[0, 1], "sklearn" in sys.modules or "torch" in sys.modules)
"""
    growth, count, heavy_imports = run(script, path).split()
    assert int(growth) < 30e6 < path.stat().st_size / 4
    assert (float(count), heavy_imports) == (12_000_000 - 1, "False")


@pytest.mark.parametrize("option", ["top_k", "max_vocab"])
def test_a_refusal_suggests_options_that_fit(corpus, option):
    options = {"max_vocab": 3000, "memory_limit": "4MB"}
    with pytest.raises(ValueError, match="too much for memory_limit") as refusal:
        dsgc.ppmi_graph(corpus, **options)
    suggested = int(re.findall(rf"{option}=(\d+)", str(refusal.value))[0])
    assert dsgc.ppmi_graph(corpus, **options | {option: suggested}).adjacency.nnz > 1000


def test_the_limit_covers_the_vocabulary(corpus):
    with pytest.raises(ValueError, match=r"vocabulary does not fit.*max_vocab=\d+"):
        dsgc.cooccurrence(corpus, memory_limit="4MB")


def test_a_result_that_cannot_fit_is_refused_before_the_corpus_ends(corpus, monkeypatch):
    monkeypatch.setattr(text_corpus, "FIRST_TRIAL_BYTES", 2**20)
    lines = corpus.read_text().splitlines()
    documents = iter(lines * 100)
    with pytest.raises(ValueError, match=r"after only \d+ tokens.*top_k=\d+"):
        dsgc.ppmi_graph(documents, max_vocab=3000, memory_limit="4MB")
    assert len(list(documents)) > 90 * len(lines)


def test_a_trial_that_passes_leaves_the_result_alone(corpus, monkeypatch):
    options = {"max_vocab": 3000, "top_k": 4, "memory_limit": "4MB"}
    expected = dsgc.ppmi_graph([corpus] * 3, **options)
    monkeypatch.setattr(text_corpus, "FIRST_TRIAL_BYTES", 2**19)
    assert same_bytes(dsgc.ppmi_graph([corpus] * 3, **options).adjacency, expected.adjacency)


def test_a_disk_that_will_fill_is_noticed_early(corpus, monkeypatch):
    monkeypatch.setattr(text_corpus, "PROJECTION_BYTES", 2**20)
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(10**8))
    with pytest.raises(OSError, match=r"will need about .* temp_dir"):
        dsgc.ppmi_graph([corpus] * 1000, max_vocab=50, memory_limit="4MB")


@linux
def test_a_full_disk_gives_an_error_and_keeps_the_older_file(corpus, tmp_path):
    script = """
import resource
graph = dsgc.ppmi_graph(sys.argv[1], max_vocab=500)
resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))
for attempt in (
    lambda: dsgc.ppmi_graph(sys.argv[1], max_vocab=50, memory_limit="1MB", temp_dir=sys.argv[2]),
    lambda: graph.save(sys.argv[2] + "/older"),
):
    try:
        attempt()
    except OSError as error:
        print(error)
"""
    (tmp_path / "older").write_text("intact")
    counting, saving = run(script, corpus, tmp_path).splitlines()
    assert "temp_dir" in counting
    assert "File too large" in saving
    assert [path.read_text() for path in tmp_path.iterdir()] == ["intact"]


@linux
@pytest.mark.parametrize("stage", ["Reading", "Counting pairs"])
def test_ctrl_c_stops_the_work_and_leaves_no_file(stage, corpus, tmp_path, monkeypatch, ctrl_c):
    sent = []

    def interrupt(_, current, done, total):
        if current == stage and not sent and open_files_in(tmp_path):
            sent.append(time.process_time())
            threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()

    monkeypatch.setattr("dsgc_fast.progress.Progress.__call__", interrupt)
    # Either job would take a minute. An iterator hides the size, which a small disk would refuse.
    paths, documents = (
        (iter([corpus] * 500), None) if stage == "Reading" else ([corpus] * 8, "files")
    )
    options = {"window": 20_000, "max_vocab": 200, "memory_limit": "20MB", "n_threads": 1}
    with pytest.raises(KeyboardInterrupt):
        dsgc.ppmi_graph(paths, documents=documents, temp_dir=tmp_path, **options)
    assert time.process_time() - sent[0] < 1
    deadline = time.monotonic() + 30
    while open_files_in(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not open_files_in(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("limit", "size"),
    [("2GB", 2 * 10**9), ("1.5 GiB", 3 * 2**29), ("400m", 4 * 10**8), (np.int64(10**6), 10**6)],
)
def test_sizes_with_units(limit, size):
    assert parse_memory(limit) == size
