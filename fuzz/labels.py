"""Fuzz the parsers of cells of labels and of lists of classes: only a ValueError may come out.

Needs atheris:  python -m fuzz.labels -max_total_time=600 -timeout=10 -rss_limit_mb=2000
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from dsgc_fast.tables.classes import read_class_file
from dsgc_fast.validation.cells import read_indicators, split_cells

SAMPLES = ["[0, 1]\n[1. 0.]\n(nan, nan)", "a, b\nc, a, b; ['d' 'e']", "Category\n- a:\xa0b\n- c\td"]


def check(content: bytes) -> None:
    """The first line is a known class, and every line is a cell."""
    first, *_ = cells = [line.strip() for line in content.decode(errors="replace").split("\n")]
    found = split_cells(cells, classes=[first])
    assert found.keys() == set(cells)
    assert found[first] == [first]
    with suppress(ValueError):
        flags = read_indicators(cells, ()) or {}
        assert len({len(some) for some in flags.values() if some}) < 2
    with tempfile.TemporaryDirectory() as folder, suppress(ValueError):
        (path := Path(folder, "classes.txt")).write_bytes(content)
        assert len(read_class_file(path, "utf-8").classes) > 1


def main() -> None:
    import atheris

    with tempfile.TemporaryDirectory() as folder:
        for number, sample in enumerate(SAMPLES):
            Path(folder, str(number)).write_text(sample, "utf-8")
        atheris.instrument_all()
        atheris.Setup([*sys.argv, folder], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
