"""One method's accuracy on one collection, printed as JSON.

    python -m benches.defaults.scores dsgc|ngram|encoder NAME

It uses released names alone, so that the release can run it too.
"""

import json
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

import dsgc_fast as dsgc

from ..data import load_graph
from . import peers

LABELS = (5, 20)
SPLITS = 10

Predictor = Callable[[np.ndarray], np.ndarray]
"""From each document's class number, or -1, to each document's predicted class number."""


def shown_labels(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """One split of the evaluation protocol. The package's own function has no released name."""
    rng, classes = np.random.default_rng(seed), np.unique(labels[labels >= 0])
    rows = [rng.permutation(np.flatnonzero(labels == code))[:count] for code in classes]
    return np.where(np.isin(np.arange(len(labels)), np.concatenate(rows)), labels, -1)


def predictor(method: str, name: str) -> Predictor:
    texts, _, adjacency = load_graph(name)
    if method == "dsgc":
        return lambda y: dsgc.DSGCClassifier().fit(texts, y, adjacency).transduction_
    if method == "ngram":
        return partial(peers.logistic_regression, peers.ngram_features(texts))
    return partial(peers.logistic_regression, peers.encoder_features(texts))


def accuracies(predict: Predictor, labels: np.ndarray, splits: int = SPLITS) -> dict[str, float]:
    """The mean percentage right at each number of labels a class."""
    scores = {}
    for count in LABELS:
        given = (shown_labels(labels, count, seed) for seed in range(splits))
        scores[str(count)] = 100 * np.mean([(predict(y) == labels)[y < 0].mean() for y in given])
    return scores


if __name__ == "__main__":
    method, name = sys.argv[1:]
    print(json.dumps(accuracies(predictor(method, name), load_graph(name).labels)))
