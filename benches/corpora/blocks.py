"""Cutting and parsing records on one core, beside Python's own parsers and Arrow's."""

import argparse
import csv
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.csv
import pyarrow.json

from dsgc_fast import read_documents
from dsgc_fast.tables.blocks import read_blocks
from dsgc_fast.tables.output import write_table
from dsgc_fast.tables.reader import DocumentReader, as_source

from . import inputs


def ours(path: Path, *, parse: bool = True) -> int:
    reader = DocumentReader(as_source(path, {}))
    blocks = read_blocks((reader.shards or [])[0], reader.layout)
    return sum(len(raw.parse() if parse else raw) for raw in blocks)


def python(path: Path) -> int:
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            return sum(1 for _ in csv.reader(file)) - 1
        return sum(1 for _ in map(json.loads, file))


def arrow(path: Path) -> int:
    if path.suffix == ".csv":
        lines = pyarrow.csv.ParseOptions(newlines_in_values=True)
        batches = pyarrow.csv.open_csv(path, pyarrow.csv.ReadOptions(use_threads=False), lines)
    else:
        batches = pyarrow.json.open_json(path, pyarrow.json.ReadOptions(use_threads=False))
    return sum(map(len, batches))


def rate(count: Callable[[Path], int], path: Path, n_rows: int) -> float:
    """The best of three, in MB for each second of the processor."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        assert count(path) == n_rows
        seconds.append(time.process_time() - start)
    return path.stat().st_size / inputs.MB / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["20ng", "wiki", "banking77"])
    parser.add_argument("--megabytes", type=int, default=100)
    options = parser.parse_args()
    csv.field_size_limit(2**30)
    print("| MB/s | Cutting alone | Cutting and parsing | Python | Arrow |\n|---|---|---|---|---|")
    for name in options.sets:
        (lines,) = inputs.shards(name, options.megabytes).iterdir()
        with tempfile.TemporaryDirectory() as folder:
            documents = read_documents(lines)
            columns = {"id": documents.ids, "text": documents.texts}
            write_table(table := Path(folder, "texts.csv"), columns)
            for path in lines, table:
                counters = (lambda file: ours(file, parse=False), ours, python, arrow)
                rates = (f"{rate(count, path, len(documents)):,.0f}" for count in counters)
                print(f"| `{name}`, {path.suffix} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
