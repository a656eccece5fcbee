"""The file of finished runs, and the tables that it gives."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import published
from .classification import TABLE_1, TABLE_2
from .clustering import TABLE_3
from .published import GRAPHS

TIMED = ("DSGC G + PPMI", "Defaults", "MLP", "LP", "GLP", "GCN", "GAT", "DGI", "GraphSAGE")
# The rows that the manual shows, by the number of labels for each class.
IN_MANUAL = {
    20: (
        *("MLP", "GCN", "GCN + PPMI", "GraphSAGE", "GraphSAGE + PPMI"),
        *("DSGC G", "DSGC PPMI", "DSGC G + PPMI", "Defaults"),
    ),
    0: ("Spectral", "AGC", "DSGC G + PPMI", "Defaults"),
}


class Cell(NamedTuple):
    graph: str
    method: str
    labels: int | None
    """For each class. It is 0 for clustering, and ``None`` for building a shared part."""


class Results:
    """One JSON line for each run, appended as it ends. A later line replaces the same run's."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs: dict[Cell, dict[int, dict[str, float]]] = defaultdict(dict)
        for line in path.read_text().splitlines() if path.exists() else ():
            *cell, split, scores = json.loads(line)
            self.runs[Cell(*cell)][split] = scores

    def add(self, cell: Cell, split: int, **scores: float) -> None:
        self.runs[cell][split] = scores
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write(json.dumps([*cell, split, scores]) + "\n")

    def values(self, cell: Cell, score: str) -> list[float]:
        return [run[score] for run in self.runs[cell].values()]

    def report(self) -> str:
        """The three tables and the training times, in Markdown."""
        at = {n: [(graph, graph, n, "accuracy") for graph in GRAPHS] for n in (20, 5)}
        scores = {"accuracy": "accuracy", "nmi": "NMI"}
        both = [(f"{g} {title}", g, 0, score) for g in GRAPHS for score, title in scores.items()]
        at_five = {name: row[3:] for name, row in published.TABLE_1.items()}
        sections = {
            "Table 1, 20 labels a class": self._table(TABLE_1, at[20], published.TABLE_1),
            "Table 1, 5 labels a class": self._table(TABLE_1, at[5], at_five),
            "Table 2, networks with F": self._table(TABLE_2, at[20], published.TABLE_2),
            "Table 3, clustering": self._table(TABLE_3, both, published.TABLE_3),
            "Figure 4, seconds of processor time": self._times(),
        }
        return "\n\n".join(f"### {title}\n\n{table}" for title, table in sections.items())

    def digest(self) -> str:
        """The mean accuracies of the rows ``IN_MANUAL``, beside the paper's."""
        at_twenty = {name: row[:3] for name, row in published.TABLE_1.items()} | published.TABLE_2
        clustering = {name: row[::2] for name, row in published.TABLE_3.items()}
        tables = []
        for title, labels, paper in (
            ("Accuracy, 20 labels a class", 20, at_twenty),
            ("Clustering accuracy", 0, clustering),
        ):
            rows = [[method] for method in IN_MANUAL[labels]]
            for row, (at, graph) in product(rows, enumerate(GRAPHS)):
                values = self.values(Cell(graph, method := row[0], labels), "accuracy")
                theirs = f" ({paper[method][at]:.1f})" if method in paper else ""
                row.append((f"{100 * np.mean(values):.1f}" if values else "–") + theirs)
            tables.append(_markdown([title, *GRAPHS], rows))
        return "\n\n".join(tables)

    def _table(
        self,
        methods: Iterable[str],
        columns: list[tuple[str, str, int, str]],
        paper: Mapping[str, tuple[float, ...]],
    ) -> str:
        rows = []
        for method in methods:
            row, counts = [method], {}
            for at, (_, graph, labels, score) in enumerate(columns):
                values = 100 * np.array(self.values(Cell(graph, method, labels), score))
                counts[graph] = str(len(values))
                text = f"{values.mean():.1f}" if len(values) else "–"
                text += f" ±{values.std():.1f}" if len(values) > 1 else ""
                if method in paper:
                    gap = values.mean() - paper[method][at] if len(values) else 0
                    text += (
                        f" ({paper[method][at]:.1f})" + " ▲" * int(gap > 3) + " ▼" * int(gap < -3)
                    )
                row.append(text)
            rows.append([*row, ", ".join(counts.values())])
        return _markdown(["Method", *(column[0] for column in columns), "Runs"], rows)

    def _times(self) -> str:
        rows = []
        for method in TIMED:
            row, needs = [method], TABLE_1[method].needs
            for graph in GRAPHS:
                cells = [Cell(graph, method, 20), *([Cell(graph, needs, None)] if needs else [])]
                seconds = [self.values(cell, "seconds") for cell in cells]
                row.append(f"{sum(map(np.median, seconds)):.2f}" if all(seconds) else "–")
            rows.append(row)
        return _markdown(["Method", *GRAPHS], rows)


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
