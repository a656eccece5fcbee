"""Measure every row that is not yet in the results file, and print the tables."""

import argparse
import sys
import time
from functools import cache
from itertools import islice, product
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from dsgc_fast.review.evaluation import protocol_splits

from ..data import CACHE
from ..topics.matching import clustering_scores
from .classification import TABLE_1, TABLE_2, Method
from .clustering import TABLE_3
from .inputs import Inputs
from .published import GRAPHS
from .results import IN_MANUAL, Cell, Results

# By the number of labels for each class.
METHODS = {20: TABLE_1 | TABLE_2, 5: TABLE_1, 0: TABLE_3}
MARKER = "<!-- tables -->"


def measure(data: Inputs, cell: Cell, method: Method, split: int, results: Results) -> None:
    if method.needs and method.needs not in vars(data):
        start = time.process_time()
        data.get(method.needs)
        results.add(Cell(cell.graph, method.needs, None), 0, seconds=time.process_time() - start)
    part = data.get(method.needs)
    torch.manual_seed(split)
    if cell.labels:
        shown = next(islice(protocol_splits(data.labels, cell.labels, split + 1), split, None))
        start = time.process_time()
        found = method.run(data, part, shown, split)
        scores = {"accuracy": float((found == data.labels)[shown < 0].mean())}
    else:
        start = time.process_time()
        found = method.run(data, part, split)
        scores = dict(zip(("accuracy", "nmi"), clustering_scores(data.labels, found), strict=True))
    results.add(cell, split, seconds=time.process_time() - start, **scores)
    figures = (f"{name} {value:.3f}" for name, value in results.runs[cell][split].items())
    print(*cell, f"split {split}", *figures, sep=", ", file=sys.stderr, flush=True)


def parse_arguments() -> argparse.Namespace:
    names = sorted({name for table in METHODS.values() for name in table})
    parser = argparse.ArgumentParser("python -m benches.paper", description=__doc__)
    add = parser.add_argument
    add("--splits", type=int, default=10, help="runs for each cell; 0 only prints (default: 10)")
    add("--seconds", type=float, default=600, help="no more runs for a cell that has taken this")
    add("--graphs", nargs="+", choices=GRAPHS, default=GRAPHS)
    add("--labels", nargs="+", type=int, choices=METHODS, default=list(METHODS), help="0: Table 3")
    add("--only", nargs="+", choices=names, default=names, metavar="METHOD")
    add("--skip", nargs="+", choices=names, default=[], metavar="METHOD")
    add("--results", type=Path, default=CACHE / "paper.jsonl", help="default: %(default)s")
    add("--write", type=Path, metavar="PAGE", help="measure the manual's rows, and put them there")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    results, inputs = Results(arguments.results), cache(Inputs)
    # On one thread, processor time is the time that a run takes.
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()  # loads seconds of modules
    for split, graph, labels in product(
        range(arguments.splits), arguments.graphs, arguments.labels
    ):
        for name, method in METHODS[labels].items():
            cell = Cell(graph, name, labels)
            wanted = name in arguments.only and name not in arguments.skip
            if arguments.write:
                wanted &= name in IN_MANUAL.get(labels, ())
            spent = sum(results.values(cell, "seconds"))
            if wanted and split not in results.runs[cell] and spent <= arguments.seconds:
                measure(inputs(graph), cell, method, split, results)
    print(results.report())
    if page := arguments.write:
        before, _, after = page.read_text(encoding="utf-8").split(MARKER)
        page.write_text(f"{before}{MARKER}\n\n{results.digest()}\n\n{MARKER}{after}", "utf-8")


if __name__ == "__main__":
    main()
