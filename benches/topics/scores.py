"""Accuracy and NMI of the topics, with k given and under "auto", beside the peers.

    python -m benches.topics.scores encoder|words|peers [SET ...] [--seeds N]

Every row counts, outliers and a peer's noise too.
"""

import argparse
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc

from ..data import load_graph
from . import peers
from .matching import clustering_scores

SETS = ("agnews", "banking77", "hwu64", "nber", "ohsumed", "stackoverflow")
Runs = dict[str, list[np.ndarray]]
"""For each method, the labels that each seed gave."""


def fit(name: str, k: int | str | None, seed: int, **options: object) -> dsgc.DSGCClustering:
    """``None`` is the number of classes."""
    texts, labels, links = load_graph(name)
    model = dsgc.DSGCClustering(k or labels.max() + 1, random_state=seed, **options)
    return model.fit(texts, adjacency=links)


def ours(name: str, seeds: range, encoder: str | None) -> Runs:
    return {
        "k given": [fit(name, None, seed, encoder=encoder).labels_ for seed in seeds],
        "auto": [fit(name, "auto", seed, encoder=encoder).labels_ for seed in seeds],
    }


def others(name: str, seeds: range) -> Runs:
    methods = {"k-means": peers.k_means, "BERTopic": peers.bertopic}
    return {title: [method(name, seed) for seed in seeds] for title, method in methods.items()}


def table(names: Sequence[str], measure: Callable[[str], Runs]) -> None:
    """Accuracy / NMI, the adjusted Rand index between seeds, and the numbers of clusters."""
    means: dict[str, list[np.ndarray]] = {}
    for name in names:
        for title, runs in measure(name).items():
            scores = 100 * np.mean([clustering_scores(load_graph(name).labels, r) for r in runs], 0)
            means.setdefault(title, []).append(scores)
            agreement = [adjusted_rand_score(*pair) for pair in combinations(runs, 2)] or [1]
            counts = [int(run.max()) + 1 for run in runs]
            line = f"{name:14} {title:14} {scores[0]:.1f} / {scores[1]:.1f}"
            print(f"{line}  ARI {np.mean(agreement):.2f}  {counts}", flush=True)
    for title, rows in means.items():
        print("{:14} {:14} {:.1f} / {:.1f}".format("mean", title, *np.mean(rows, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the topics.")
    parser.add_argument("table", choices=("encoder", "words", "peers"))
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    seeds, sets = range(arguments.seeds), arguments.sets or SETS
    if arguments.table == "peers":
        table(sets, lambda name: others(name, seeds))
    else:
        encoder = "auto" if arguments.table == "encoder" else None
        table(sets, lambda name: ours(name, seeds, encoder))


if __name__ == "__main__":
    main()
