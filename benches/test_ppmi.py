"""``ppmi_graph`` beside GloVe's counter. ``GLOVE_BIN`` names the folder of GloVe's programs."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from .data import benchmark_corpus

pytestmark = pytest.mark.skipif("GLOVE_BIN" not in os.environ, reason="GLOVE_BIN is not set")


def ours(*options):
    command = [sys.executable, "-m", "benches.corpus", "min_count=5", *options]
    return json.loads(subprocess.check_output(command))


def glove(folder, max_vocab):
    """Seconds, peak megabytes and the number of pairs written."""
    cut = f"-max-vocab {max_vocab}" if max_vocab else ""
    start, peak = time.perf_counter(), 0
    for line, output in [
        (f"vocab_count -verbose 0 -min-count 5 {cut}", "vocab"),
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


@pytest.mark.parametrize("max_vocab", [20_000, None])
def test_ppmi_beside_glove(benchmark, max_vocab, tmp_path):
    benchmark_corpus().read_bytes()
    seconds, peak, n_pairs = benchmark.pedantic(glove, (tmp_path, max_vocab))
    print(f"\nGloVe: {seconds:.1f} s, {peak:.0f} MB, {n_pairs:,} pairs")
    for threads in (2, 1):
        runs = [ours(f"max_vocab={max_vocab or 10**9}", f"n_threads={threads}") for _ in range(3)]
        run = sorted(runs, key=lambda run: run["seconds"])[1]
        benchmark.extra_info[f"ratio on {threads}"] = ratio = seconds / run["seconds"]
        print(f"dsgc-fast on {threads}: {run['seconds']} s ({ratio:.1f}x), {run['peak_mb']} MB")
