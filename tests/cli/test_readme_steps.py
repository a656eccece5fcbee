"""The README's steps, each run twice with edits between, lose nothing that a person typed."""

import re
import webbrowser
from pathlib import Path

import openpyxl

from dsgc_fast.labelling.page.server import PageServer
from dsgc_fast.tables.output import write_table

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
AUDIT = [
    "audit model.dsgc tickets.xlsx -o sample.xlsx",
    "audit model.dsgc tickets.xlsx --answers sample.xlsx --precision 0.95 -o decided.xlsx",
]


def steps_under(heading):
    section = README.split(f"\n## {heading}")[1].split("\n## ")[0]
    return re.findall(r"^# \d\. .*\ndsgc-fast (.*)$", section, re.MULTILINE)


def type_into(path, truth, remark):
    """Label every row where there are labels, and add a remark. Returns the edited bytes."""
    if path.suffix == ".html":
        path.write_bytes(path.read_bytes() + remark.encode())
        return path.read_bytes()
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.iter_rows()
    names = [cell.value for cell in header]
    for row in rows if "label" in names else ():
        row[names.index("label")].value = truth[row[0].value]
    book.active.cell(2, len(names) + 1, remark)
    book.save(path)
    return path.read_bytes()


def press_both_buttons(server):
    for export in server._exports.values():
        export.write(server._loop.model())
    raise KeyboardInterrupt


def test_each_step_twice_with_edits_between(run, tickets, monkeypatch):
    monkeypatch.setattr(PageServer, "run", press_both_buttons)
    monkeypatch.setattr(webbrowser, "open", lambda link: None)
    truth = {ticket["id"]: ticket["truth"] for ticket in tickets}
    for name in "tickets.xlsx", "tomorrow.xlsx":
        write_table(name, {key: [row[key] for row in tickets] for key in ("id", "text", "label")})
    Path("categories.txt").write_text("\n".join(sorted(set(truth.values()))))
    steps, typed = steps_under("Label a sheet"), []
    assert len(steps) == 3
    written = set()
    for step in *steps, *AUDIT, *re.findall(r"`dsgc-fast (cluster .*?)`", README):
        for _ in range(2):
            said = run(step.replace(" --encoder auto", "")).err
            for name in re.findall(r"(?:-o|--summary|--page) (\S+)", step):
                assert bool(re.search(rf"renamed to kept-\d-{name}", said)) == (name in written)
                written.add(name)
                typed.append(type_into(Path(name), truth, f"remark {len(typed)}"))
    assert set(typed) <= {path.read_bytes() for path in Path().iterdir()}
    assert len(list(Path().glob("kept-*"))) == len(typed) - len(written)
