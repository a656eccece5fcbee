"""``ppmi_graph`` beside the last release, and beside the GloVe programs in ``GLOVE_BIN``."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from .data import DATA, benchmark_corpus
from .release import run_module

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="set DSGC_DATA to the real data")
VOCABULARIES = pytest.mark.parametrize("max_vocab", [20_000, 100_000])


def ours(max_vocab, *, release=False):
    return json.loads(run_module("benches.corpus", f"max_vocab={max_vocab}", release=release))


def fastest(runs):
    """On a virtual machine, fresh pages can double the time of any one run."""
    return min(runs, key=lambda run: run["seconds"])


def glove(folder, max_vocab):
    """Seconds, peak megabytes and the number of pairs written."""
    start, peak = time.perf_counter(), 0
    for line, output in [
        (f"vocab_count -verbose 0 -max-vocab {max_vocab}", "vocab"),
        ("cooccur -verbose 0 -memory 4 -window-size 20 -vocab-file vocab", "pairs"),
    ]:
        program, *arguments = line.split()
        with open(benchmark_corpus()) as corpus, open(folder / output, "wb") as sink:
            command = [Path(os.environ["GLOVE_BIN"], program).resolve(), *arguments]
            child = subprocess.Popen(command, stdin=corpus, stdout=sink, cwd=folder)
            _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0
        peak = max(peak, usage.ru_maxrss * 1024e-6)
    seconds, n_pairs = time.perf_counter() - start, (folder / "pairs").stat().st_size // 16
    (folder / "pairs").unlink()
    return seconds, peak, n_pairs


@VOCABULARIES
def test_ppmi_beside_the_release(max_vocab):
    turns = [(ours(max_vocab), ours(max_vocab, release=True)) for _ in range(9)]
    today, release = map(fastest, zip(*turns, strict=True))
    print(f"\n{today}\n{release['seconds'] / today['seconds']:.2f}x the release: {release}")
    peak = max(run["peak_mb"] for run, _ in turns)
    print(f"The highest peak is {peak} MB, {peak / today['result_mb']:.2f}x the result.")
    print("Each turn's ratio:", sorted(round(b["seconds"] / a["seconds"], 2) for a, b in turns))
    assert today["sha256"] == release["sha256"]


@pytest.mark.skipif("GLOVE_BIN" not in os.environ, reason="GLOVE_BIN is not set")
@VOCABULARIES
def test_ppmi_beside_glove(max_vocab, tmp_path):
    benchmark_corpus().read_bytes()
    seconds, peak, n_pairs = glove(tmp_path, max_vocab)
    print(f"\nGloVe: {seconds:.1f} s, {peak:.0f} MB, {n_pairs:,} pairs")
    run = fastest([ours(max_vocab) for _ in range(3)])
    print(f"dsgc-fast: {run['seconds']} s ({seconds / run['seconds']:.1f}x), {run['peak_mb']} MB")
