"""What was written against a release keeps working."""

import json
import runpy
from functools import cache
from pathlib import Path

import pytest

from tests.project import surface

FOLDER = Path(__file__).parent / "release"
today = cache(lambda: surface.signatures() | surface.flags())
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


@pytest.fixture(params=sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def release(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def breaks(old, new):
    """The parameters of ``new`` that a call written for ``old`` would meet differently."""
    before, now = ({name: rest for name, *rest in each} for each in (old, new))
    for place, (name, kind, *default) in enumerate(old):
        moved = kind in POSITIONAL and [p[:2] for p in new[place : place + 1]] != [[name, kind]]
        if moved or name not in now or (default and now[name][1:] != default):
            yield name
    for name, (kind, *default) in now.items():
        if name not in before and not default and not kind.startswith("VAR"):
            yield name


def test_each_released_name_takes_the_same_calls(release):
    released = {name: old for name, old in release.items() if " " not in name}
    assert not released.keys() - today().keys()
    assert not [(name, p) for name, old in released.items() for p in breaks(old, today()[name])]


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        (lambda x, y=None, *, n=1, extra=0: 0, []),
        (lambda y, x, *, n=1: 0, ["x", "y"]),
        (lambda x, y, *, n=2: 0, ["n"]),
        (lambda x, y, *, needed: 0, ["n", "needed"]),
    ],
)
def test_the_comparison_sees_a_break(new, broken):
    assert list(breaks(*map(surface.signature, (lambda x, y, *, n=1: 0, new)))) == broken


def test_each_released_flag_takes_the_same_values(release):
    def same(old, new):
        return (
            (new["values"], new["default"]) == (old["values"], old["default"])
            and new["repeats"] >= old["repeats"]
            and new["required"] <= old["required"]
            and (not new["choices"] or {*new["choices"]} >= {*old["choices"]} != set())
        )

    released = {name: old for name, old in release.items() if " " in name}
    assert not released.keys() - today().keys()
    assert not {
        name: today()[name] for name, old in released.items() if not same(old, today()[name])
    }
    added = today().keys() - released.keys()
    commands = {name.split()[0] for name in released}
    assert not [
        n for n in added if " " in n and n.split()[0] in commands and today()[n]["required"]
    ]


def test_a_program_of_the_release_runs_unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(FOLDER / "program.py"))
    assert names["model"].transduction_.tolist() == names["truth"]
