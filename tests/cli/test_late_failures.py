"""What is kept, and what is said, when an output fails after the fit."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from dsgc_fast.cli import main
from dsgc_fast.tables import output


@pytest.mark.parametrize("line", ["classify nodes.csv --suspects", "cluster nodes.csv --summary"])
def test_files_are_written_before_a_closed_pipe_is_met(tickets, monkeypatch, line):
    opened = output.open_output

    @contextmanager
    def open_output(path):
        if path is None:
            raise BrokenPipeError(errno.EPIPE, "Broken pipe")
        with opened(path) as stream:
            yield stream

    monkeypatch.setattr(output, "open_output", open_output)
    assert CliRunner().invoke(main, [*line.split(), "more.csv", "--save", "a.dsgc"]).exit_code
    assert {"more.csv", "a.dsgc"} <= set(os.listdir())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device stands for a full disk")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("line", ["classify nodes.csv -o a.xlsx", "embed nodes.csv -d 4 -o a.npy"])
def test_a_full_disk_is_one_line_that_names_the_file(refused, tickets, line):
    Path(name := line.split()[-1]).symlink_to("/dev/full")
    assert refused(line).startswith(f"{name}: No space left on device")


def test_a_table_too_large_for_a_workbook_is_refused_before_the_fit(refused, tickets, monkeypatch):
    monkeypatch.setattr(output, "MAX_SHEET_ROWS", 60)
    assert "an Excel sheet holds" in refused("classify nodes.csv --save a.dsgc -o a.xlsx")
    assert not Path("a.dsgc").exists()
