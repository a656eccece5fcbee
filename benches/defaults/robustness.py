"""The defaults on uneven labels, signatures and stock answers."""

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import dsgc_fast as dsgc
from dsgc_fast.review.evaluation import protocol_splits

from ..data import load_graph
from ..messy import signed, uneven_labels, with_stock_answers
from ..trials import SPLITS, Trials

MESSES = {"Clean": list, "Signed": signed, "Stock answers": with_stock_answers}
SEEDS = 3


def messy(name: str) -> dict[str, dict[str, float]]:
    """Accuracy at 5 labels a class, and the clusters' NMI, on the real texts without links."""
    texts, labels, _ = load_graph(name)
    row, n = {}, len(texts)
    for title, spoil in MESSES.items():
        rows = spoil(texts)
        trials, right = Trials(rows, np.pad(labels, (0, len(rows) - n)), None), []
        for given in protocol_splits(labels, 5, SPLITS):
            found = trials.probabilities(np.pad(given >= 0, (0, len(rows) - n)))[:n]
            right.append((found.argmax(axis=1) == labels)[given < 0].mean())
        models = (dsgc.DSGCClustering(labels.max() + 1, random_state=s) for s in range(SEEDS))
        nmi = [normalized_mutual_info_score(labels, m.fit_predict(rows)[:n]) for m in models]
        row[title] = {"accuracy": 100 * np.mean(right), "NMI": 100 * np.mean(nmi)}
    return row


def uneven(name: str) -> dict[str, float]:
    """Accuracy with many labels in one class, which takes turns, and 2 in each other."""
    trials = Trials(*load_graph(name))
    classes = np.arange(trials.labels.max() + 1)

    def accuracy(many: int, seed: int, **changes: object) -> float:
        counts = np.where(classes == seed % len(classes), many, 2)
        return trials.changed(**changes).accuracy(uneven_labels(trials.labels, counts, seed) >= 0)

    cases = {f"{many}": (many, {}) for many in (2, 20, 50, 500)}
    cases["500, no recentring"] = 500, {"recentre": False}
    return {
        title: 100 * np.mean([accuracy(many, seed, **changes) for seed in range(2 * SPLITS)])
        for title, (many, changes) in cases.items()
    }
