"""Time the writing and the reading of a workbook, beside the first release.

    python -m benches.spreadsheets [--rows 200000] [--only read]

The table is what ``classify --keep-columns`` gives for news leads, each made distinct. Both
versions read the same file, which has shared strings, as Excel saves it. Each run is a
process of its own, and includes the import of the spreadsheet library. The versions take turns.
"""

import argparse
import time
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .data import read_nodes
from .release import run_module

ROUNDS = 5


def make_table(n_rows: int) -> dict[str, list[Any]]:
    news = read_nodes("agnews")
    rows = [news[row % len(news)] for row in range(n_rows)]
    return {
        "id": [f"T-{row}" for row in range(n_rows)],
        "label": [row["label"] for row in rows],
        "confidence": np.random.default_rng(0).random(n_rows).round(4).tolist(),
        "source": ["predicted"] * n_rows,
        "text": [f"{row['text'].strip()} {number}" for number, row in enumerate(rows)],
    }


def save_as_excel_does(path: Path, table: dict[str, list[Any]]) -> None:
    from xlsxwriter import Workbook

    with Workbook(path, {"strings_to_urls": False, "strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for at, (name, values) in enumerate(table.items()):
            sheet.write_column(0, at, [name, *values])


def time_step(step: str, path: Path, n_rows: int) -> float:
    """In seconds, with whichever version of the package is on the path."""
    package = "dsgc_fast.io" if find_spec("dsgc_fast.io.output") else "dsgc_fast.tables"
    table, write_table = make_table(n_rows), import_module(f"{package}.output").write_table
    from dsgc_fast.tables.formats import open_table, read_batches
    from dsgc_fast.tables.readers.base import ReadOptions

    start, texts = time.perf_counter(), []
    if step == "write":
        write_table(path, table)
        return time.perf_counter() - start
    for batch in read_batches(open_table(path, ReadOptions()), range(len(table))):
        texts += batch.columns[-1]
    seconds = time.perf_counter() - start
    assert texts == table["text"]
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the writing and reading of a workbook.")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--only", choices=("read", "write"))
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        return print(time_step(arguments.step[0], Path(arguments.step[1]), arguments.rows))
    with TemporaryDirectory() as folder:
        save_as_excel_does(Path(folder, "read.xlsx"), make_table(arguments.rows))
        for step in [arguments.only] if arguments.only else ["read", "write"]:
            flags = "--rows", arguments.rows, "--step", step, Path(folder, f"{step}.xlsx")
            run = partial(run_module, "benches.spreadsheets", *flags)
            times = [[float(run(release=old)) for old in (False, True)] for _ in range(ROUNDS)]
            now, before = np.median(times, axis=0)
            print(f"{step}: {now:.2f} s; release {before:.2f} s; {before / now:.2f}x", flush=True)


if __name__ == "__main__":
    main()
