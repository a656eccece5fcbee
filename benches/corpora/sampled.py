"""The accuracy of a fit on a sample, beside a fit on every row."""

import argparse
import csv
import json
import tempfile
from pathlib import Path

import numpy as np

from dsgc_fast.review.evaluation import protocol_splits

from ..data import load_graph
from ..runs import run_command

LABELS_PER_CLASS = 20


def read_csv(path: Path) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def accuracies(name: str, sizes: list[int], scratch: Path) -> tuple[int, list[float]]:
    """The rows of a collection that is sorted by class, and the accuracy whole and at each size."""
    texts, truth, _ = load_graph(name)
    (codes,) = protocol_splits(truth, LABELS_PER_CLASS, 1)
    order, table, found = np.argsort(truth, kind="stable"), scratch / "nodes.jsonl", []
    rows = ({"text": texts[at], "label": f"c{codes[at]}" * int(codes[at] >= 0)} for at in order)
    table.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    for options in [(), *(("--sample-size", size) for size in sizes)]:
        run_command("classify", table, *options, "-q", "-o", scratch / "labels.csv")
        guesses = np.array([int(row["label"][1:]) for row in read_csv(scratch / "labels.csv")])
        found.append(float((guesses == truth[order])[codes[order] < 0].mean()))
    return len(texts), found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="20ng")
    parser.add_argument("--sample-sizes", nargs="+", type=int, default=[10_000, 5_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        n_rows, right = accuracies(options.set, options.sample_sizes, Path(scratch))
    for size, share in zip(["all", *options.sample_sizes], right, strict=True):
        print(f"{options.set}, {size} of {n_rows:,} rows: {share:.1%}")


if __name__ == "__main__":
    main()
