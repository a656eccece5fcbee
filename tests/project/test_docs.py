"""The manual's Python examples run, page by page, and its links lead somewhere."""

import re

import pytest

from tests.project.manual import ROOT, examples

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def programs(page):
    return [code for language, code in examples(page.read_text("utf-8")) if language == "python"]


@pytest.mark.usefixtures("beside_examples")
@pytest.mark.parametrize("page", list(filter(programs, PAGES)), ids=lambda page: page.name)
def test_examples_run(page):
    names = {"__name__": "example"}
    for example in programs(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
