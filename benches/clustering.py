"""The clustering's scores and scaling, as the docs report them.

python -m benches.clustering scores [GRAPH ...] [--seeds N]
python -m benches.clustering scale [DOCUMENTS ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.cluster.spectral import clustering_scores

from .data import CACHE, GRAPHS, load_graph
from .paper_method import PAPER_VOCABULARY
from .synthetic import Planted


def scores(name: str, seeds: int) -> None:
    """Mean accuracy and NMI, and the numbers of clusters found."""
    texts, labels, adjacency = load_graph(name)
    k = labels.max() + 1
    features = dsgc.TextFeatures(max_features=PAPER_VOCABULARY.get(name, 20_000))
    paper = {"node_filter": 2, "attribute_filter": "ppmi", "normalize": False, "features": features}
    runs = {
        "defaults": (dsgc.DSGCClustering(k), adjacency),
        "paper": (dsgc.DSGCClustering(k, **paper), adjacency),
        "no links": (dsgc.DSGCClustering(k), None),
        "auto": (dsgc.DSGCClustering("auto"), adjacency),
    }
    for title, (model, links) in runs.items():
        found = [
            model.set_params(random_state=seed).fit_predict(texts, adjacency=links)
            for seed in range(seeds)
        ]
        measured = 100 * np.array([clustering_scores(labels, clusters) for clusters in found])
        print(
            "{:8} {:9} {:.1f} / {:.1f}".format(name, title, *measured.mean(axis=0)),
            f"lowest NMI {measured[:, 1].min():.1f}",
            f"clusters {[int(clusters.max()) + 1 for clusters in found]}",
            sep="  ",
            flush=True,
        )


def scale(documents: int) -> None:
    """The whole command on the planted collection, from files to a file, choosing the count."""
    planted, folder = Planted(documents), CACHE / f"planted-{documents}"
    if not folder.exists():
        planted.write(partial := folder.with_suffix(".partial"))
        partial.rename(folder)
    with tempfile.TemporaryDirectory() as temporary:
        output = Path(temporary, "clusters.csv")
        command = [sys.executable, "-m", "dsgc_fast", "cluster", folder / "nodes.csv", "--quiet"]
        command += ["--edges", folder / "edges.csv", f"--max-features={planted.vocabulary}"]
        start = time.perf_counter()
        with subprocess.Popen([*command, "-k", "auto", "-o", output]) as process:
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - start
        found = np.loadtxt(output, int, delimiter=",", skiprows=1, usecols=1)
    accuracy, _ = clustering_scores(planted.labels(), found)
    print(
        f"{documents:,} documents: {seconds:.1f} s, peak {usage.ru_maxrss * 1024e-9:.2f} GB, "
        f"{found.max() + 1} clusters, accuracy {accuracy:.2%}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("scores", "scale"))
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.table == "scores":
        for name in arguments.cases or GRAPHS:
            scores(name, arguments.seeds)
    else:
        for documents in arguments.cases or (100_000, 1_000_000):
            scale(int(documents))


if __name__ == "__main__":
    main()
