"""What the default job loads, and what it holds."""

import subprocess
import sys

from dsgc_fast.cli.settings import Settings
from dsgc_fast.features import collection
from dsgc_fast.text import read_ahead


def test_the_default_job_imports_no_slow_library(tickets):
    script = """
import sys
from dsgc_fast.cli import main
try:
    main("classify nodes.csv --link-by thread --max-features 500 --save m.dsgc -o out.csv".split())
except SystemExit as end:
    print(end.code, *{"torch", "sklearn", "pandas", "pyarrow"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["0"]


def test_dropping_the_texts_changes_no_result(run, tickets, monkeypatch):
    monkeypatch.setattr(read_ahead, "KEPT_CHARACTERS", 0)
    dropped = run("classify nodes.csv").rows
    monkeypatch.setattr(Settings, "read_ahead", None)
    assert run("classify nodes.csv").rows == dropped


def test_a_table_past_the_limit_is_refused_as_it_is_read(refused, write, monkeypatch):
    monkeypatch.setattr(collection, "LARGE", 10)
    rows = [{"id": min(row, 9_000), "text": "a b", "label": row % 2} for row in range(10_000)]
    write("long.csv", rows)
    assert "raise it, or fit on the labelled" in refused("classify long.csv --memory-limit 100MB")
