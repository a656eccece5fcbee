"""What each way to install brings, and that the package works without the rest."""

import re
import shutil
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dsgc_fast.validation import extras

ROOT = Path(__file__).parents[2]
FULL, SKINNY = (
    tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))
    for folder in (ROOT, ROOT / "skinny")
)
BRING_TORCH = {"torch", "sentence-transformers"}


def test_the_skinny_project_is_the_full_one_without_torch():
    def light(requirements):
        return [line for line in requirements if Requirement(line).name not in BRING_TORCH]

    full, shared = FULL["project"], ("dask", "encoder", "networkx", "plot")
    assert SKINNY["project"] == full | {
        "name": extras.SKINNY,
        "dependencies": light(full["dependencies"]),
        "optional-dependencies": {k: light(full["optional-dependencies"][k]) for k in shared},
    }
    assert SKINNY["build-system"] == FULL["build-system"]
    assert (ROOT / "skinny" / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


@pytest.mark.parametrize(
    ("system", "machine", "left_out"),
    [
        ("linux", "x86_64", set()),
        ("linux", "aarch64", set()),
        ("darwin", "arm64", set()),
        ("win32", "AMD64", set()),
        ("darwin", "x86_64", BRING_TORCH),
        ("win32", "ARM64", {"pyarrow", *BRING_TORCH}),
    ],
)
def test_a_dependency_is_left_out_only_where_it_has_no_wheel(system, machine, left_out):
    project, platform = FULL["project"], {"sys_platform": system, "platform_machine": machine}
    wanted = map(Requirement, project["dependencies"] + project["optional-dependencies"]["encoder"])
    assert {r.name for r in wanted if r.marker and not r.marker.evaluate(platform)} - {
        "tzdata"
    } == left_out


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
for line, package in (
    ("classify nodes.csv --paper", "torch"),
    ("classify nodes.csv --device cuda", "torch"),
    ("classify nodes.csv -o labels.parquet", "pyarrow"),
):
    assert (result := run(line))[0] == 2 and f"pip install {package}`" in result[1], result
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
    assert errors.splitlines()[-1] == f"ModuleNotFoundError: {extras.advice('torch')}", errors


def test_advice_names_the_distribution_that_is_installed(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert extras.advice("bokeh", "plot").endswith("install dsgc-fast[plot]")
    (tmp_path / "site" / "dsgc_fast_skinny-1.dist-info").mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site")])
    assert extras.advice("bokeh", "plot").endswith("install dsgc-fast-skinny[plot]")
    assert extras.advice("sentence_transformers", "encoder").endswith("sentence-transformers`")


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
    extras = [
        lines for name, lines in FULL["project"]["optional-dependencies"].items() if name != "bench"
    ]
    asked = FULL["project"]["dependencies"] + FULL["build-system"]["requires"]
    for wanted in map(Requirement, chain(asked, *extras)):
        name = canonicalize_name(wanted.name)
        versions = [s.version for pin in pins if pin.name == name for s in pin.specifier]
        if name != "dsgc-fast":
            assert versions, f"run `make lock UPGRADE=` to pin {name}"
            assert all(map(wanted.specifier.contains, versions)), wanted
