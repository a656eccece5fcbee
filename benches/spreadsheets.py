"""Time the writing and the reading of a workbook.

    python -m benches.spreadsheets [--rows 200000] [--only read]

The table is what ``classify --keep-columns`` gives for news leads, each made distinct. The file
that is read has shared strings, as Excel saves it.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dsgc_fast.tables.formats import open_table, read_batches
from dsgc_fast.tables.output import write_table
from dsgc_fast.tables.readers.base import ReadOptions

from .data import read_nodes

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


def seconds(step: str, path: Path, table: dict[str, list[Any]]) -> float:
    start, texts = time.perf_counter(), []
    if step == "write":
        write_table(path, table)
        return time.perf_counter() - start
    for batch in read_batches(open_table(path, ReadOptions()), range(len(table))):
        texts += batch.columns[-1]
    taken = time.perf_counter() - start
    assert texts == table["text"]
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the writing and reading of a workbook.")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--only", choices=("read", "write"))
    arguments = parser.parse_args()
    table = make_table(arguments.rows)
    with TemporaryDirectory() as folder:
        save_as_excel_does(Path(folder, "read.xlsx"), table)
        for step in [arguments.only] if arguments.only else ["read", "write"]:
            times = [seconds(step, Path(folder, f"{step}.xlsx"), table) for _ in range(ROUNDS)]
            print(f"{step}: {np.median(times):.2f} s", flush=True)


if __name__ == "__main__":
    main()
