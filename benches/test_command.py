"""``classify`` on 20ng from a cold start, beside the last release and the same call."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pytest

from dsgc_fast.review.evaluation import protocol_splits
from dsgc_fast.tables.output import write_table

from .data import DATA, load_graph
from .job import prepare
from .release import environment

pytestmark = [
    pytest.mark.skipif(not DATA.is_dir(), reason="the real graphs are absent; set DSGC_DATA"),
    pytest.mark.benchmark(group="20ng, from a cold start"),
]
NODES, EDGES = DATA / "20ng" / "nodes.jsonl.gz", DATA / "20ng" / "edges.tsv"


@pytest.fixture(scope="module")
def y():
    return next(protocol_splits(load_graph("20ng").labels, 20, 1))


def time_python(benchmark, *arguments, release=False):
    command = [sys.executable, *arguments]
    options = {"env": environment(release=release)}
    return benchmark.pedantic(
        subprocess.check_output, (command,), options, rounds=5, warmup_rounds=1
    )


def test_help(benchmark):
    assert b"classify" in time_python(benchmark, "-m", "dsgc_fast", "--help")


def test_call(benchmark, y):
    texts, labels, adjacency = load_graph("20ng")
    predicted = benchmark.pedantic(prepare("default"), (texts, y, adjacency), rounds=3)
    assert (predicted == labels).mean() > 0.8


@pytest.mark.parametrize("release", [False, True])
def test_command(benchmark, y, release, tmp_path):
    with gzip.open(NODES) as lines:
        ids = [json.loads(line)["id"] for line in lines]
    rows = np.flatnonzero(y >= 0)
    write_table(tmp_path / "y.csv", {"id": [ids[row] for row in rows], "label": y[rows]})
    files = NODES, "--edges", EDGES, "--labels", tmp_path / "y.csv", "--label-column", ""
    out = time_python(benchmark, "-m", "dsgc_fast", "classify", *files, "--quiet", release=release)
    predicted = np.loadtxt(out.decode().splitlines(), int, delimiter=",", skiprows=1, usecols=1)
    assert (predicted == load_graph("20ng").labels).mean() > 0.8
