"""The classifier's accuracy on the real graphs, as docs/classifier.md reports it.

python -m benches.accuracy TABLE [GRAPH ...]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import dsgc_fast as dsgc
from dsgc_fast.estimators.training import Trainer
from dsgc_fast.evaluation import protocol_splits
from dsgc_fast.heads.picking import pick_uncertain
from dsgc_fast.progress import Progress

from .data import CACHE, GRAPHS, load_graph

SPLITS = 10
PAPER_VOCABULARY = {"20ng": 11_697, "wiki": 18_316}


def paper_method(name: str) -> dsgc.DSGCClassifier:
    features = dsgc.TextFeatures(max_features=PAPER_VOCABULARY.get(name, 20_000))
    return dsgc.DSGCClassifier(
        node_filter=2, attribute_filter="ppmi", head="mlp", features=features
    )


def paper(name: str) -> dict[str, float]:
    """The paper's perceptron on X, GX, XF and GXF, at 20 and 5 labels a class."""
    texts, labels, adjacency = load_graph(name)
    row = {}
    for count in (20, 5):
        result = dsgc.evaluate(
            texts, labels, adjacency=adjacency, labels_per_class=count, estimator=paper_method(name)
        )
        row |= {f"{z}@{count}": scores.accuracy.mean() for z, scores in result.scores.items()}
    return row


class Trials:
    """The default classifier on one collection, read once for many sets of labels."""

    def __init__(self, X: object, labels: np.ndarray, adjacency: object, **options: object) -> None:
        model = dsgc.DSGCClassifier(**options)
        self.trainer = Trainer(model, model._read_collection(X, adjacency), Progress(False))
        self.labels = labels

    def probabilities(self, shown: np.ndarray) -> np.ndarray:
        """From a fit on the labels where ``shown`` is true, with a column for every class."""
        classes, targets = np.unique(self.labels[shown], return_inverse=True)
        codes = np.full(len(shown), -1)
        codes[shown] = targets
        found = np.zeros((len(shown), self.labels.max() + 1))
        self.trained, found[:, classes], _ = self.trainer.train(codes, np.ones(len(classes)))
        return found

    def accuracy(self, shown: np.ndarray) -> float:
        return (self.probabilities(shown).argmax(axis=1) == self.labels)[~shown].mean()

    def protocol(self, count: int) -> Iterator[np.ndarray]:
        return (codes >= 0 for codes in protocol_splits(self.labels, count, SPLITS))

    def uniform(self) -> Iterator[np.ndarray]:
        n = len(self.labels)
        return (np.random.default_rng(seed).permutation(n) < 100 for seed in range(SPLITS))

    def mean_accuracy(self, count: int) -> float:
        return np.mean([self.accuracy(shown) for shown in self.protocol(count)])


def calibration_error(probabilities: np.ndarray, labels: np.ndarray, bins: int = 15) -> float:
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == labels)
    return np.abs(
        np.bincount((confidence * bins).astype(int).clip(max=bins - 1), gaps)
    ).sum() / len(gaps)


def defaults(name: str) -> dict[str, float]:
    """Accuracy, calibration, and macro-F1 at 100 uniform labels beside logistic regression."""
    trials = Trials(*load_graph(name))
    labels, X = trials.labels, trials.trainer.collection.X
    at_20, uniform = [], []
    for shown in trials.protocol(20):
        found, hidden = trials.probabilities(shown)[~shown], labels[~shown]
        right = (found.argmax(axis=1) == hidden).mean()
        at_20.append(
            [right, calibration_error(found, hidden), abs(trials.trained.accuracy - right)]
        )
    for shown in trials.uniform():
        peer = LogisticRegression(class_weight="balanced").fit(X[shown], labels[shown])
        answers = trials.probabilities(shown).argmax(axis=1), peer.predict(X)
        uniform.append([f1_score(labels[~shown], a[~shown], average="macro") for a in answers])
    names = ("@5", "@20", "ECE@20", "estimate's error", "macro-F1", "logistic")
    values = trials.mean_accuracy(5), *np.mean(at_20, axis=0), *np.mean(uniform, axis=0)
    return dict(zip(names, values, strict=True))


def links(name: str) -> dict[str, float]:
    """Accuracy at 5 labels a class with no links, random links, and one for ten documents."""
    texts, labels, adjacency = load_graph(name)
    rng = np.random.default_rng(0)
    order, few = rng.permutation(len(labels)), sparse.triu(adjacency, format="csr")
    few.data *= rng.random(few.nnz) < 0.1 * len(labels) / few.nnz
    few.eliminate_zeros()
    graphs = {"none": None, "shuffled": adjacency[order][:, order], "few": few}
    return {key: Trials(texts, labels, graph).mean_accuracy(5) for key, graph in graphs.items()}


def embeddings(name: str) -> dict[str, float]:
    """Accuracy on the vectors of ``benches.embeddings``, with the kNN graph and without."""
    X, labels = np.load(CACHE / f"{name}.minilm.npy"), load_graph(name).labels
    trials = {"kNN": Trials(X, labels, None), "plain": Trials(X, labels, None, node_filter=None)}
    return {f"{key}@{n}": each.mean_accuracy(n) for n in (20, 5) for key, each in trials.items()}


def suggest(name: str) -> dict[str, float]:
    """Accuracy with 100 labels picked in five rounds, and with 100 drawn at random."""
    trials = Trials(*load_graph(name))
    learner, picked = trials.trainer.learner, []
    for seed in range(SPLITS):
        shown = np.zeros(len(trials.labels), bool)
        shown[pick_uncertain(learner.embed, None, shown, 20, seed)] = True
        for _ in range(4):
            found = trials.probabilities(shown)
            embed = partial(trials.trained.model.embed, learner.scene)
            shown[pick_uncertain(embed, found, shown, 20, seed)] = True
        picked.append(trials.accuracy(shown))
    at_random = np.mean([trials.accuracy(shown) for shown in trials.uniform()])
    return {"suggested": np.mean(picked), "random": at_random}


def new(name: str) -> dict[str, float]:
    """Accuracy on a fifth of the documents when fitted, and when new to a reloaded model.

    The last figure is the time for one document without links, as a share of the fit's.
    """
    texts, labels, adjacency = load_graph(name)
    whole, texts, rows = Trials(texts, labels, adjacency), np.array(texts, object), []
    for seed in range(SPLITS):
        late = np.random.default_rng(seed).permutation(len(labels)) < len(labels) // 5
        y = list(protocol_splits(np.where(late, -1, labels), 20, seed + 1))[-1]
        start = time.process_time()
        model = dsgc.DSGCClassifier().fit(texts[~late], y[~late], adjacency[~late][:, ~late])
        seconds = time.process_time() - start
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model"))
            model = dsgc.load(Path(folder, "model"))
        answers = (
            whole.probabilities(y >= 0).argmax(axis=1)[late],
            model.predict(texts[late], adjacency[late][:, late], adjacency[late][:, ~late]),
            model.predict(texts[late]),
        )
        start = time.process_time()
        for text in texts[late][:20]:
            model.predict([text])
        share = (time.process_time() - start) / 20 / seconds
        rows.append([*((answer == labels[late]).mean() for answer in answers), share])
    return dict(zip(("fitted", "new", "no links", "time"), np.mean(rows, axis=0), strict=True))


TABLES = {table.__name__: table for table in (paper, defaults, links, embeddings, suggest, new)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    arguments = parser.parse_args()
    for name in arguments.graphs:
        cells = TABLES[arguments.table](name).items()
        print(
            f"{name:8}", *(f"{key} {100 * value:.2f}" for key, value in cells), sep="  ", flush=True
        )


if __name__ == "__main__":
    main()
