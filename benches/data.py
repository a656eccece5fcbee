"""The real collections that tests and benchmarks use, found through ``DSGC_DATA``."""

import csv
import gzip
import json
import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

DATA = Path(os.environ.get("DSGC_DATA", Path(__file__).parents[2] / "shared" / "data"))
CACHE = Path(os.environ.get("DSGC_CACHE", Path.home() / ".cache" / "dsgc-fast" / "benches"))
GRAPHS = ("20ng", "wiki", "lcora", "cora_ml", "webkb")
EVERYDAY = (
    *("banking77", "hwu64", "stackoverflow", "agnews", "ohsumed"),
    *("github_issues", "mr", "nber", "intents_ru", "thucnews_zh"),
)
MORE = (
    *("clinc150", "pricerunner", "gnad_de", "debian_8lang", "vispub"),
    *("citeseer", "m10", "facebook", "screen_software", "screen_ace"),
)


class Graph(NamedTuple):
    texts: list[str]
    labels: np.ndarray
    """Class numbers, in the sorted order of the class names."""
    adjacency: sparse.csr_array
    """Symmetric, with weights of 1 and an empty diagonal. It may have no entries."""


def read_nodes(name: str) -> list[dict[str, str]]:
    with gzip.open(DATA / name / "nodes.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def class_names(name: str) -> list[str]:
    return sorted({node["label"] for node in read_nodes(name)})


@cache
def load_graph(name: str) -> Graph:
    nodes = read_nodes(name)
    row_of = {str(node["id"]): row for row, node in enumerate(nodes)}
    edges = []
    if (path := DATA / name / "edges.tsv").exists():
        with open(path, encoding="utf-8", newline="") as lines:
            edges = list(csv.DictReader(lines, delimiter="\t"))
    ends = np.array([[row_of[e[end]] for e in edges] for end in ("source", "target")], np.int32)
    upper = sparse.csr_array((np.ones(len(edges), np.float32), ends), shape=(len(nodes),) * 2)
    labels = np.unique([node["label"] for node in nodes], return_inverse=True)[1]
    return Graph([node["text"] for node in nodes], labels, upper.maximum(upper.T).tocsr())


def benchmark_corpus() -> Path:
    """Every text of 20ng and then of wiki, lower-cased, one a line: 17,890,579 tokens."""
    path = CACHE / "corpus.txt"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        texts = load_graph("20ng").texts + load_graph("wiki").texts
        lines = (" ".join(re.findall(r"\w+", text.lower())) + "\n" for text in texts)
        path.write_bytes("".join(lines).encode())
    return path
