"""The examples and commands of the last release's manual run on today's code, page by page."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from dsgc_fast.cli import main
from tests.cli.conftest import TOPICS
from tests.project.manual import RELEASED, ROOT

PAGES = json.loads(RELEASED.read_text("utf-8"))["pages"]
# The changelog's words for each step that an example needs, with the text before and after it.
UPGRADES = {
    "Install `./skinny`": ('pip install "./skinny[', 'pip install ".['),
}
# Any other command that is neither pip's nor ours fails the test.
NOT_RUN = {
    "python3 -m venv": "it makes the environment",
    "-m benches.": "a benchmark",
    "pytest benches/": "a benchmark",
    "dask scheduler": "it needs a cluster",
    "tcp://SCHEDULER": "it needs a cluster",
}


@pytest.fixture
def _tickets(beside_examples):
    """The reader's own files. As in ``example/``, an id starts with the row's true class."""
    rng, classes = np.random.default_rng(0), list(TOPICS) * 120
    tickets = pd.DataFrame(
        {
            "id": [f"{name}.{row}" for row, name in enumerate(classes)],
            "Description": [" ".join(rng.choice(TOPICS[name].split(), 6)) for name in classes],
        }
    )
    tickets.to_csv("tickets.csv", index=False)
    tickets[:330].to_excel("tickets.xlsx", index=False)
    tickets[330:].to_excel("tomorrow.xlsx", index=False)
    Path("categories.txt").write_text("\n".join(TOPICS))


def fill_in_labels(path):
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.iter_rows()
    names = [cell.value for cell in header]
    for row in rows:
        row[names.index("label")].value = row[names.index("id")].value.partition(".")[0]
    book.save(path)


def check_install(target):
    folder, extras = re.fullmatch(r"(.*?)(?:\[(.*)\])?", target).groups("")
    project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(re.findall(r"\w+", extras)) <= project["optional-dependencies"].keys()


def run_command(line):
    match shlex.split(line, comments=True):
        case ["pip", "install", target]:
            check_install(target)
        case ["dsgc-fast", *arguments]:
            if "--write example" in line:  # The whole collection replaces the fixture's part.
                shutil.rmtree("example")
            result = CliRunner().invoke(main, arguments)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            if "-o sample.xlsx" in line:  # The manual has its reader label the audit's sample.
                fill_in_labels("sample.xlsx")
        case words:
            assert not words, f"cannot run `{line}`; give the reason in NOT_RUN"


@pytest.mark.usefixtures("_tickets")
@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page):
    names = {"__name__": "example"}
    for language, code in PAGES[page]:
        for before, after in UPGRADES.values():
            code = code.replace(before, after)
        if language == "python":
            exec(compile(code, page, "exec"), names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            if not any(sign in line for sign in NOT_RUN):
                run_command(line)


@pytest.mark.parametrize("words", UPGRADES)
def test_each_step_serves_an_example_and_is_in_the_changelog(words):
    assert any(UPGRADES[words][0] in code for page in PAGES.values() for _, code in page)
    assert words in (ROOT / "CHANGELOG.md").read_text("utf-8")
