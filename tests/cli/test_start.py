"""What the default job loads, and what it holds."""

import subprocess
import sys

import numpy as np
import pytest

from dsgc_fast.features import memory

SCRIPT = """
import shlex, sys
from dsgc_fast.cli import main
for line in sys.argv[1:]:
    try:
        main(shlex.split(line))
    except SystemExit as end:
        slow = {"torch", "sklearn", "pandas", "pyarrow"} & set(sys.modules)
        assert not (end.code or slow), (line, end.code, slow)
"""


@pytest.mark.parametrize("reads", ["texts", "matrix", "encoder"])
def test_the_everyday_commands_import_no_slow_library(reads, tickets, write):
    np.save("rows.npy", np.eye(3, 8)[np.arange(60) % 3] + np.random.default_rng(0).random((60, 8)))
    write("answers.csv", [{"id": row["id"], "label": row["truth"]} for row in tickets[9:]])
    nodes = "nodes.csv --features rows.npy" if reads == "matrix" else "nodes.csv"
    fit = f"{nodes} --link-by thread"
    fit += " --max-features 500 --stop-words en" if reads == "texts" else ""
    fit += " --encoder auto" if reads == "encoder" else ""
    lines = [
        f"classify {fit} --save m.dsgc --suspects suspects.csv -o out.csv",
        f"suggest {fit}",
        f"predict m.dsgc {nodes}",
        f"audit m.dsgc {nodes} -n 5",
        f"audit m.dsgc {nodes} --answers answers.csv --precision 0.6 -o audited.csv",
        "explain m.dsgc",
        "explain m.dsgc t20",
    ]
    result = subprocess.run([sys.executable, "-c", SCRIPT, *lines], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_table_past_the_limit_is_refused_as_it_is_read(refused, write, monkeypatch):
    monkeypatch.setattr(memory, "LARGE", 10)
    # The ids repeat near the end, which is refused in other words if the reader gets that far.
    rows = [{"id": min(row, 9_000), "text": "a b", "label": row % 2} for row in range(10_000)]
    write("long.csv", rows)
    assert "even with a sample" in refused("classify long.csv --memory-limit 100MB")
