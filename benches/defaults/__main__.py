"""The tables of docs/accuracy.md, as Markdown. A stopped run resumes where it was.

python -m benches.defaults [TABLE ...] [--sets NAME ...]
"""

import argparse
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ..data import EVERYDAY, GRAPHS, MORE
from . import audits, comparison, mistakes, novelty, pretrained, several, suggestions, variants
from .cache import remembered, source_digest

SETS = EVERYDAY + GRAPHS
Row = Mapping[str, float | Mapping[str, float]]


def accuracy(name: str) -> Row:
    return {method: comparison.accuracy(method, name) for method in comparison.METHODS}


# Each table's rows, and the collections that it has by default.
TABLES: dict[str, tuple[Callable[[str], Row], tuple[str, ...]]] = {
    "accuracy": (accuracy, SETS),
    "ablation": (variants.ablation, SETS),
    "many-labels": (variants.many_labels, SETS),
    "encoder": (pretrained.with_labels, SETS),
    "names": (pretrained.with_names, EVERYDAY),
    "distilled": (pretrained.distilled, ("banking77", "mr")),
    "audits": (audits.audited, ("banking77", "agnews")),
    "mistakes": (mistakes.found, ("banking77", "mr")),
    "suggest": (suggestions.against_random, ("lcora", "cora_ml")),
    "novelty": (novelty.unseen_classes, ("banking77",)),
    "missing": (novelty.missing_class, SETS),
    "drift": (novelty.drift, SETS),
    "several": (several.accuracy, several.SETS),
}


def show(title: str, rows: dict[str, Row]) -> None:
    """Print the rows with their mean. A table of stages is turned, with a column for each set."""
    cells = {
        name: [np.array([*c.values()] if isinstance(c, dict) else [c]) for c in row.values()]
        for name, row in rows.items()
    }
    for label, names in {"Everyday": EVERYDAY, "Graphs": GRAPHS}.items():
        if cells.keys() >= set(names):
            columns = zip(*(cells[name] for name in names), strict=True)
            cells[label] = [np.mean(column, axis=0) for column in columns]
    gains = title in ("ablation", "many-labels")
    form = "{:+z.1f}" if gains else "{:.1f}"
    heading = [title, *next(iter(rows.values()))]
    lines = [heading] + [
        [name, *(" / ".join(map(form.format, cell)) for cell in row)] for name, row in cells.items()
    ]
    first, *rest = zip(*lines, strict=True) if gains else lines
    for line in (first, ["---"] * len(first), *rest):
        print("|", " | ".join(line), "|")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    known = sorted({*SETS, *MORE, *several.SETS})
    parser.add_argument("--sets", nargs="+", choices=known, metavar="NAME")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - TABLES.keys():
        parser.error(f"no table is called {unknown.pop()}")
    for title in arguments.tables or TABLES:
        measure, names = TABLES[title]
        rows = {
            name: remembered(f"{source_digest()}/{title}/{name}", partial(measure, name))
            for name in arguments.sets or names
        }
        show(title, rows)


if __name__ == "__main__":
    main()
