"""What each way to install brings, and that the package works without the rest."""

import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import requires
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
EXTRAS = PYPROJECT["project"]["optional-dependencies"]


def test_the_readmes_install_brings_no_torch():
    def packages(lines, extra=""):
        """Every package that these requirements bring, by the installed packages' metadata."""
        for wanted in map(Requirement, lines):
            if wanted.marker is None or wanted.marker.evaluate({"extra": extra}):
                yield wanted.name
                for name in wanted.extras or [""]:
                    is_ours = wanted.name == "dsgc-fast"
                    further = EXTRAS[name] if is_ours else requires(wanted.name) or ()
                    yield from packages(further, name)

    names = re.search(r'pip install "\.(\[.*\])"', (ROOT / "README.md").read_text("utf-8"))[1]
    assert "torch" not in packages([*PYPROJECT["project"]["dependencies"], f"dsgc-fast{names}"])
    assert "torch" in packages(["dsgc-fast[transformers]"])


WITHOUT = """
import contextlib, importlib.machinery, io, sys

find = importlib.machinery.PathFinder.find_spec
absent = "torch", "pyarrow", "pandas", "polars"
importlib.machinery.PathFinder.find_spec = lambda n, *a: None if n in absent else find(n, *a)

import dsgc_fast as dsgc
from dsgc_fast import *
from dsgc_fast.cli import main
from dsgc_fast.devices import resolve_device

def run(line):
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        try:
            main(line.split())
        except SystemExit as end:
            return end.code, messages.getvalue()

for line in (
    "classify nodes.csv --edges edges.csv -o labels.xlsx --save model.dsgc",
    "predict model.dsgc nodes.csv -o new.csv",
    "cluster nodes.csv -k 2 -o topics.jsonl",
    "ppmi corpus.txt -o words.csv",
):
    assert (result := run(line))[0] == 0, result
for line, fix in (
    ("classify nodes.csv --paper", "install dsgc-fast[torch]"),
    ("classify nodes.csv --device cuda", "install dsgc-fast[torch]"),
    ("classify nodes.csv -o labels.parquet", "pip install pyarrow"),
):
    assert (result := run(line))[0] == 2 and fix in result[1], result
assert resolve_device("auto", work=1e15) is None
dsgc.nn
"""


def test_without_torch_and_arrow_only_what_needs_them_asks_for_them(tmp_path):
    texts = ["refund my bill", "reset my password", "a wrong bill", "my password expired"] * 3
    labels = ["billing", "login", *[""] * 10]
    rows = (f"{row},{text},{labels[row]}\n" for row, text in enumerate(texts))
    (tmp_path / "nodes.csv").write_text("id,text,label\n" + "".join(rows))
    (tmp_path / "edges.csv").write_text("source,target\n0,2\n1,3\n")
    (tmp_path / "corpus.txt").write_text("\n".join(texts))
    command = [sys.executable, "-c", WITHOUT]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    last_line = errors.splitlines()[-1]
    assert re.search(r"NotInstalledError: .* install dsgc-fast\[torch\]$", last_line), errors


def test_the_readme_that_goes_to_pypi_has_no_relative_link(tmp_path):
    shutil.copy(ROOT / "README.md", tmp_path)
    script = ROOT / ".ci" / "pypi_readme.py"
    subprocess.run(
        [sys.executable, script, "https://example.org/r", "v1"], cwd=tmp_path, check=True
    )
    links = re.findall(r"\]\((.*?)\)", (tmp_path / "README.md").read_text("utf-8"))
    assert all(link.startswith(("https://", "#")) for link in links)
    assert "https://example.org/r/blob/v1/LICENSE" in links
    assert "https://example.org/r/raw/v1/docs/images/overview.png" in links


def test_the_lock_pins_all_that_the_tests_ask_for_and_names_no_host():
    lines = (ROOT / "lock" / "python.txt").read_text("utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    assert [pin for pin in pins if [s.operator for s in pin.specifier] != ["=="]] == []
    extras = [lines for name, lines in EXTRAS.items() if name != "bench"]
    asked = PYPROJECT["project"]["dependencies"] + PYPROJECT["build-system"]["requires"]
    for wanted in map(Requirement, chain(asked, *extras)):
        name = canonicalize_name(wanted.name)
        versions = [s.version for pin in pins if pin.name == name for s in pin.specifier]
        if name != "dsgc-fast":
            assert versions, f"run `make lock UPGRADE=` to pin {name}"
            assert all(map(wanted.specifier.contains, versions)), wanted
