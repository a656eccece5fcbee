import csv
import io
import shlex
from typing import NamedTuple

import numpy as np
import pytest
from click.testing import CliRunner

from dsgc_fast.cli import main

TOPICS = {
    "billing": "invoice refund charge payment card receipt discount price",
    "login": "password account locked reset token signin username captcha",
    "shipping": "parcel courier delivery tracking warehouse address delayed customs",
}


class Run(NamedTuple):
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _invoke(line, status, stdin=None):
    result = CliRunner().invoke(main, shlex.split(line), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return Run(result.stdout, result.stderr)


@pytest.fixture
def run():
    """Runs a command line that must succeed."""
    return lambda line, stdin=None: _invoke(line, 0, stdin)


@pytest.fixture
def refused():
    """Runs a command line that must end in one line of error, which it returns."""

    def call(line):
        result = _invoke(line, 2)
        before, mark, error = result.err.partition("Error: ")
        assert mark
        assert "Traceback" not in before
        assert error.count("\n") == 1
        assert not result.out
        return error

    return call


@pytest.fixture
def write():
    """Writes a list of dicts as CSV."""

    def call(name, rows):
        with open(name, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    return call


@pytest.fixture
def tickets(write):
    """Writes nodes.csv and edges.csv, and returns the rows. Row ``i`` is about topic ``i % 3``.

    The first nine of 60 have a label. Each is linked to the next of its topic, and shares a
    thread with four others.
    """
    rng = np.random.default_rng(0)
    rows = []
    for row in range(60):
        topic = list(TOPICS)[row % 3]
        words = [*rng.choice(TOPICS[topic].split(), 6), "hello", "thanks"]
        rows.append(
            {
                "id": f"t{row}",
                "text": " ".join(words),
                "label": topic if row < 9 else "",
                "thread": f"{row % 12}",
                "truth": topic,
            }
        )
    write("nodes.csv", rows)
    write("edges.csv", [{"source": f"t{row}", "target": f"t{row + 3}"} for row in range(57)])
    return rows
