"""Accuracy and NMI of the topics, with k given and under "auto", beside the peers.

    python -m benches.topics.scores encoder|words|graphs|peers|names|tight [SET ...] [--seeds N]

Every row counts, outliers and a peer's noise too.
"""

import argparse
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc

from ..data import GRAPHS, class_names, load_graph
from ..paper_method import PAPER_VOCABULARY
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
    k = load_graph(name).labels.max() + 1
    autos = [fit(name, "auto", seed, encoder=encoder) for seed in seeds]
    return {
        "k given": [fit(name, None, seed, encoder=encoder).labels_ for seed in seeds],
        "auto": [model.labels_ for model in autos],
        "nearest level": [min(m.levels_, key=lambda own: abs(own.max() + 1 - k)) for m in autos],
    }


def graphs(name: str, seeds: range) -> Runs:
    features = dsgc.TextFeatures.paper(max_features=PAPER_VOCABULARY.get(name, 20_000))
    paper = {"node_filter": 2, "attribute_filter": "ppmi", "head": "spectral", "features": features}
    return {
        "k given": [fit(name, None, seed).labels_ for seed in seeds],
        "paper": [fit(name, None, seed, **paper).labels_ for seed in seeds],
        "auto": [fit(name, "auto", seed).labels_ for seed in seeds],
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


def tags_in_names(seeds: range) -> None:
    """How many of Stack Overflow's 20 names have the tag that most of their rows carry."""
    labels, tags = load_graph("stackoverflow").labels, class_names("stackoverflow")
    for encoder in (None, "auto"):
        found = []
        for seed in seeds:
            model = fit("stackoverflow", 20, seed, encoder=encoder)
            usual = [tags[np.bincount(labels[model.labels_ == c]).argmax()] for c in range(20)]
            pairs = zip(usual, model.names_, strict=True)
            found.append(sum(tag.replace("-", " ") in name for tag, name in pairs))
        print(f"encoder={encoder}: {found}; {model.names_}", flush=True)


def tight_topics(seeds: range) -> None:
    """F1 for 30 requests of one intent of hwu64 among Stack Overflow's 20,000 titles."""
    texts, (requests, intents, _) = load_graph("stackoverflow").texts, load_graph("hwu64")
    large = np.flatnonzero(np.bincount(intents) >= 30)
    for encoder in (None, "auto"):
        for intent in np.random.default_rng(0).permutation(large)[: 2 * len(seeds)]:
            added = [requests[row] for row in np.flatnonzero(intents == intent)[:30]]
            model = dsgc.DSGCClustering("auto", encoder=encoder).fit(texts + added)
            scores = []
            for level in model.levels_:
                found = level == np.bincount(level[-30:]).argmax()
                scores.append(2 * found[-30:].sum() / (30 + found.sum()))
            line = f"encoder={encoder} {class_names('hwu64')[intent]:26}"
            print(f"{line} labels {scores[model.level_]:.2f}, best level {max(scores):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the topics.")
    parser.add_argument("table", choices=("encoder", "words", "graphs", "peers", "names", "tight"))
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    seeds, sets = range(arguments.seeds), arguments.sets or SETS
    match arguments.table:
        case "encoder" | "words" as kind:
            table(sets, lambda name: ours(name, seeds, "auto" if kind == "encoder" else None))
        case "graphs":
            table(arguments.sets or GRAPHS, lambda name: graphs(name, seeds))
        case "peers":
            table(sets, lambda name: others(name, seeds))
        case "names":
            tags_in_names(seeds)
        case "tight":
            tight_topics(seeds)


if __name__ == "__main__":
    main()
