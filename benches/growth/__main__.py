"""The processor time and the peak memory of each case, and their ratios at ten times each size.

    python -m benches.growth [PATTERN] [--axes [AXIS ...]] [--rows N] [--classes N] [--labels N]
    python -m benches.growth '^classify$' --rows 20000 --classes 100 --labels 5000 --axes classes

PATTERN picks cases by name. A command starts cold, and its figures are the whole process's. A call,
whose name ends in brackets, has a process of its own too, but its figures leave out the imports.
"""

import argparse
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import dsgc_fast as dsgc

from ..runs import Cost
from .cases import COMMANDS, calls
from .inputs import Inputs, Size
from .timing import measure

# Ten times the input should cost at most so many times the time and the memory.
MAX_GROWTH = 12


def growth(small: Cost, large: Cost) -> str:
    ratios = large.cpu_seconds / small.cpu_seconds, large.peak_megabytes / small.peak_megabytes
    mark = "!" if max(ratios) > MAX_GROWTH else " "
    return f"{ratios[0]:5.1f}× {ratios[1]:4.1f}× ({large.peak_megabytes:4.0f} MB){mark}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--axes", nargs="*", choices=Size._fields, default=Size._fields)
    parser.add_argument("--repeats", type=int, default=1, help="the quickest run counts")
    for axis, default in Size()._asdict().items():
        parser.add_argument(f"--{axis}", type=int, default=default)
    asked = parser.parse_args()
    small = Size(*(getattr(asked, axis) for axis in Size._fields))
    with TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        sizes = [small, *map(small.tenfold, asked.axes)]
        every = [Inputs(size, Path(folder, str(at))) for at, size in enumerate(sizes)]
        for inputs in every:
            inputs.write()
        print(f"dsgc-fast {dsgc.__version__}, {small}")
        print(f"{'':28}{'CPU s':>7}{'MB':>6}", *(f"{'10× ' + axis:>22} " for axis in asked.axes))
        for name in filter(re.compile(asked.pattern).search, [*COMMANDS, *calls(every[0])]):
            runs = [[measure(name, inputs) for inputs in every] for _ in range(asked.repeats)]
            first, *rest = (
                min(each, key=lambda c: c.cpu_seconds) for each in zip(*runs, strict=True)
            )
            row = f"{name:28}{first.cpu_seconds:7.3f}{first.peak_megabytes:6.0f}"
            print(row, *(growth(first, cost) for cost in rest), flush=True)


if __name__ == "__main__":
    main()
