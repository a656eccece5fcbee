"""Finding wrong labels, beside cleanlab on the same encoder's vectors."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from dsgc_fast.encoders.choice import Machine, choose
from dsgc_fast.progress import Progress
from dsgc_fast.review.evaluation import protocol_splits
from dsgc_fast.review.suspects import find_suspects
from dsgc_fast.validation.label_sets import Labelling

from ..data import load_graph
from ..trials import SPLITS, Trials

LABELS, WRONG = 20, 0.1


def spoiled(labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each split, the codes with a tenth moved to another class, and the rows of those."""
    splits = []
    for seed, codes in enumerate(protocol_splits(labels, LABELS, SPLITS)):
        rng, rows, k = np.random.default_rng(seed), np.flatnonzero(codes >= 0), labels.max() + 1
        wrong = rng.choice(rows, round(WRONG * len(rows)), replace=False)
        codes[wrong] = (codes[wrong] + rng.integers(1, k, len(wrong))) % k
        splits.append((codes, wrong))
    return splits


def found(name: str) -> dict[str, float]:
    """The percentage of the wrong labels that a list of as many rows has.

    cleanlab ranks by the better of its two scores, from five folds of logistic regression.
    """
    from cleanlab.rank import get_label_quality_scores

    texts, labels, adjacency = load_graph(name)
    splits, row = spoiled(labels), {}

    def share(ranked: np.ndarray, wrong: np.ndarray) -> float:
        return 100 * np.isin(wrong, ranked[: len(wrong)]).mean()

    for method, option in {"words": None, "encoder": "auto"}.items():
        trainer = Trials(texts, labels, adjacency, encoder=option).trainer.uncalibrated()
        models = (trainer.train(Labelling(np.unique(labels), y), None) for y, _ in splits)
        ranked = (find_suspects(model).rows for model in models)
        row[method] = np.mean([*map(share, ranked, (wrong for _, wrong in splits))])
    encoder, peers = choose("auto", texts, Machine(None, 1, True), for_labels=True), []
    for codes, wrong in splits:
        rows = np.flatnonzero(codes >= 0)
        X, y = encoder.vectors([texts[at] for at in rows], Progress(False)), codes[rows]
        head = LogisticRegression(C=100, max_iter=1000)
        held = cross_val_predict(head, X, y, cv=5, method="predict_proba")
        methods = "self_confidence", "normalized_margin"
        scores = [get_label_quality_scores(y, held, method=method) for method in methods]
        peers.append([share(rows[np.argsort(each)], wrong) for each in scores])
    return row | {"cleanlab": np.mean(peers, axis=0).max()}
