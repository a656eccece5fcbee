"""How the command ends: on a bug, on a signal, and when it cannot print as it would."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import dsgc_fast as dsgc
from dsgc_fast.cli import main, scipy_docs
from dsgc_fast.io.streams import atomic_write, replacing_with
from dsgc_fast.tables.targets import replace
from dsgc_fast.validation import options

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and devices")


def ending(monkeypatch, fault, *arguments):
    monkeypatch.setattr(scipy_docs, "scipy_graph", fault)
    return CliRunner().invoke(main, arguments or ["demo"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        (lambda: np.ones(2) + np.ones(3), "ValueError: operands"),
        (lambda: options.check_choice("head", "mlp", None), "TypeError: argument of type"),
        (lambda: {}["key"], "KeyError"),
        (lambda: np.linalg.inv(np.zeros((2, 2))), "LinAlgError"),
    ],
)
def test_a_bug_is_not_called_bad_input(fault, name, monkeypatch):
    result = ending(monkeypatch, fault)
    assert result.exit_code == 1
    assert result.stderr.startswith("Unexpected error: ")
    assert name in result.stderr
    assert "--debug" in result.stderr
    assert result.stderr.count("\n") == 1
    for arguments in (["--debug", "demo"], ["demo", "--debug"]):
        result = ending(monkeypatch, fault, *arguments)
        assert (result.exit_code, "Traceback" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: options.check_int("min_df", 0), "min_df must be at least 1; got 0"),
        (lambda: dsgc.knn_search(np.full((3, 2), np.nan), 1), "NaN"),
        (lambda: Path("absent.csv").read_text(), "absent.csv: No such file"),
        (lambda: __import__("absent_module"), "pip install absent-module"),
    ],
)
def test_a_refusal_is_one_line_unless_debugging(fault, message, monkeypatch):
    result = ending(monkeypatch, fault)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert result.stderr.startswith("Error: ")
    assert message.lower() in result.stderr.lower()
    result = ending(monkeypatch, fault, "demo", "--debug")
    assert (result.exit_code, "Traceback" in result.stderr) == (2, True)


SIGNALLED_WRITE = """
import signal, sys
from dsgc_fast.cli import main, scipy_docs
from dsgc_fast.io.streams import atomic_write

def write():
    with atomic_write("out.csv") as stream:
        stream.write(b"new")
        try:
            signal.raise_signal(number)
        finally:
            signal.raise_signal(number)
            print("cleaned up")
    sys.exit()

number = getattr(signal, sys.argv[1])
signal.signal(number, getattr(signal, sys.argv[2]))
scipy_docs.scipy_graph = write
main(["demo"])
"""


@posix
@pytest.mark.parametrize(
    ("name", "before", "content"),
    [
        *((name, "SIG_DFL", "old") for name in ("SIGTERM", "SIGHUP", "SIGXCPU")),
        ("SIGHUP", "SIG_IGN", "new"),
    ],
)
def test_a_signal_during_a_write_leaves_the_old_file_and_nothing_else(name, before, content):
    with replacing_with(replace), atomic_write("out.csv") as stream:
        stream.write(b"old")
    command = [sys.executable, "-c", SIGNALLED_WRITE, name, before]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == (128 + getattr(signal, name) if content == "old" else 0)
    assert (result.stdout, result.stderr) == ("cleaned up\n", "")
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], content)


@posix
def test_the_handlers_are_put_back(run):
    before = signal.getsignal(signal.SIGTERM)
    run("--version")
    assert signal.getsignal(signal.SIGTERM) == before


@posix
@pytest.mark.parametrize("redirect", [">&-", ">/dev/full"])
@pytest.mark.parametrize("arguments", ["--version", "ppmi nodes.csv -q"])
def test_results_that_cannot_be_printed_are_an_error(arguments, redirect, tickets, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    if "full" in redirect and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    command = ["sh", "-c", f'"$0" -m dsgc_fast {arguments} {redirect}', sys.executable]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert "standard output" in result.stderr


@pytest.mark.parametrize("closed", [["stdout"], ["stdout", "stderr"]])
@posix
def test_a_closed_pipe_loses_no_file(closed, tickets):
    reader, writer = os.pipe()
    os.close(reader)
    line = "classify nodes.csv --save model.dsgc --suspects suspects.csv"
    streams = {"stderr": subprocess.PIPE} | dict.fromkeys(closed, writer)
    result = subprocess.run([sys.executable, "-m", "dsgc_fast", *line.split()], **streams)
    os.close(writer)
    assert result.returncode == 0, result.stderr
    assert len(dsgc.load("model.dsgc").ids_) == len(tickets)
    assert Path("suspects.csv").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device stands for a full disk")
@pytest.mark.parametrize(("nodes", "status"), [("nodes.csv", 0), ("absent.csv", 2)])
def test_messages_that_cannot_be_written_lose_no_work(nodes, status, tickets, monkeypatch):
    with open("/dev/full", "w") as log, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", log)
        with pytest.raises(SystemExit, match=f"^{status}$"):
            main(["classify", nodes, "--save", "model.dsgc", "-o", "out.csv"])
    assert Path("model.dsgc").exists() == Path("out.csv").exists() == (status == 0)


@pytest.mark.parametrize("command", ["classify", "ppmi"])
def test_a_closed_standard_input_is_a_refusal(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(SystemExit, match=r"^2$"):
        main([command, "-"])
    assert "standard input is closed" in capsys.readouterr().err


def test_redirected_output_is_utf8_in_any_code_page(run, write, tickets, monkeypatch):
    write("nodes.csv", [row | {"label": row["label"] and f"類{row['label']}"} for row in tickets])
    run("classify nodes.csv --save model.dsgc -o out.csv")
    for line in "explain model.dsgc t30", "predict model.dsgc nodes.csv -q":
        monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        with pytest.raises(SystemExit, match=r"^0$"):
            main(line.split())
        assert "類billing" in stream.buffer.getvalue().decode()
        assert stream.encoding == "cp1252"


def test_scikit_learns_check_of_a_matrix_is_a_refusal(monkeypatch):
    result = ending(monkeypatch, lambda: dsgc.DSGCClustering(2).fit(np.full((4, 2), np.nan)))
    assert (result.exit_code, "NaN" in result.stderr) == (2, True)
