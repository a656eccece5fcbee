"""A fit on a sample: the commands' peaks of memory, and the accuracy beside a fit on every row."""

import argparse
import csv
import json
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np

from dsgc_fast.review.evaluation import protocol_splits

from ..data import EVERYDAY, load_graph
from . import inputs
from .runs import run_command

LABELS_PER_CLASS, N_LABELS = 20, 200


def write_csv(path: Path, rows: list[tuple[str, str]]) -> Path:
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "label"), *rows])
    return path


def read_csv(path: Path) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def peaks(name: str, megabytes: int, limit: str, scratch: Path) -> dict[str, float]:
    """Of each command, with two classes, in megabytes."""
    corpus = inputs.shards(name, megabytes, 8, ".jsonl.zst")
    truth = {text.strip(): label for text, label in zip(*inputs.two_classes(name), strict=True)}

    def label(text: str) -> str:
        return str(truth.get(text.rpartition(" ")[0].strip(), "drop"))

    first = enumerate(islice(inputs.records(name), N_LABELS))
    labels = write_csv(scratch / "labels.csv", [(f"doc-{n}", label(x)) for n, (x, _) in first])
    model, sheet, fit = (
        scratch / "model.dsgc",
        scratch / "sheet.csv",
        ("--memory-limit", limit, "-q"),
    )
    save = "--save", model, "--without-documents"
    costs = {
        "classify": run_command(
            "classify", corpus, "--labels", labels, *save, *fit, "-o", scratch / "a"
        ),
        "cluster": run_command("cluster", corpus, "-k", 20, *fit, "-o", scratch / "b"),
        "audit": run_command("audit", model, corpus, "-q", "-o", sheet),
    }
    answers = write_csv(
        scratch / "answers.csv", [(x["id"], label(x["text"])) for x in read_csv(sheet)]
    )
    costs["audit --answers"] = run_command("audit", model, corpus, "-q", "--answers", answers)
    return {command: cost.peak_megabytes for command, cost in costs.items()}


def accuracies(name: str, sizes: list[int], scratch: Path) -> tuple[int, list[float]]:
    """The rows of a collection that is sorted by class, and the accuracy whole and at each size.

    ``everyday`` is the ten everyday sets as one collection, each with classes of its own.
    """
    texts, truth = [], np.zeros(0, int)
    for graph in map(load_graph, EVERYDAY if name == "everyday" else [name]):
        texts, truth = texts + graph.texts, np.r_[truth, graph.labels + len(set(truth))]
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
    parser.add_argument("what", choices=["memory", "accuracy"])
    parser.add_argument("--set", default="20ng")
    parser.add_argument("--megabytes", nargs="+", type=int, default=[400, 1200])
    parser.add_argument("--memory-limit", default="700MB")
    parser.add_argument("--sample-sizes", nargs="+", type=int, default=[10_000, 5_000])
    options = parser.parse_args()
    if options.what == "memory":
        for megabytes in options.megabytes:
            with tempfile.TemporaryDirectory() as scratch:
                found = peaks(options.set, megabytes, options.memory_limit, Path(scratch))
            print(f"{megabytes:,} MB:", ", ".join(f"{x} {y:.0f} MB" for x, y in found.items()))
        return
    with tempfile.TemporaryDirectory() as scratch:
        n_rows, right = accuracies(options.set, options.sample_sizes, Path(scratch))
    for size, share in zip(["all", *options.sample_sizes], right, strict=True):
        print(f"{options.set}, {size} of {n_rows:,} rows: {share:.1%}")


if __name__ == "__main__":
    main()
