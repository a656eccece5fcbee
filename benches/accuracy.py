"""The classifier's accuracy on the real graphs, as docs/accuracy.md reports it.

python -m benches.accuracy TABLE [GRAPH ...]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import dsgc_fast as dsgc
from dsgc_fast.review.evaluation import protocol_splits

from .data import CACHE, GRAPHS, load_graph
from .paper_method import paper_method
from .trials import SPLITS, Trials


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


def defaults(name: str) -> dict[str, float]:
    """Accuracy, and macro-F1 at 100 uniform labels beside logistic regression."""
    trials = Trials(*load_graph(name))
    labels, X, uniform = trials.labels, trials.trainer.collection.X, []
    for shown in trials.uniform(100):
        peer = LogisticRegression(class_weight="balanced").fit(X[shown], labels[shown])
        answers = trials.probabilities(shown).argmax(axis=1), peer.predict(X)
        uniform.append([f1_score(labels[~shown], a[~shown], average="macro") for a in answers])
    values = trials.mean_accuracy(5), trials.mean_accuracy(20), *np.mean(uniform, axis=0)
    return dict(zip(("@5", "@20", "macro-F1", "logistic"), values, strict=True))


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
    picked = [trials.accuracy(shown) for shown in trials.suggested()]
    at_random = np.mean([trials.accuracy(shown) for shown in trials.uniform(100)])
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
