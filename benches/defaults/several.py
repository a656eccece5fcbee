"""Several labels a document: the defaults beside one logistic regression for each class."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from dsgc_fast.review.evaluation import random_splits
from dsgc_fast.validation.label_sets import Labelling, read_labels

from ..data import read_nodes
from ..trials import SPLITS, Trials
from . import peers

SETS = ("reuters", "anes_survey", "goemotions")
LABELS = 300
# The peers get the one with the best micro-F1 on the test rows.
THRESHOLDS = (0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


def load(name: str) -> tuple[list[str], list[list[str]]]:
    nodes = read_nodes(name)
    return [node["text"] for node in nodes], [node["label"] for node in nodes]


def f1(truth: np.ndarray, decisions: np.ndarray) -> list[float]:
    return [f1_score(truth, decisions, average=a, zero_division=0) for a in ("micro", "macro")]


def one_against_rest(
    X: sparse.csr_matrix | np.ndarray, Y: np.ndarray, shown: np.ndarray
) -> np.ndarray:
    """The other rows' F1 at each of ``THRESHOLDS``. Each row also gets its likeliest class."""
    # The labelled rows' span holds the solution, and has far fewer columns.
    gram = X @ X[shown].T
    gram = gram.toarray() if sparse.issparse(gram) else gram
    values, axes = np.linalg.eigh(gram[shown])
    X = gram @ (axes[:, values > 1e-5] / np.sqrt(values[values > 1e-5]))
    scores = np.zeros(Y.shape)
    for label in np.flatnonzero(Y[shown].any(axis=0)):
        fitted = LogisticRegression(C=100, max_iter=1000).fit(X[shown], Y[shown, label])
        scores[:, label] = fitted.predict_proba(X)[:, 1]
    best = scores == scores.max(axis=1, keepdims=True)
    return np.array([f1(Y[~shown], ((scores > cut) | best)[~shown]) for cut in THRESHOLDS])


def ours(name: str, encoder: str | None, splits: int = SPLITS) -> dict[str, float]:
    texts, lists = load(name)
    classes, codes, sets, *_ = read_labels(lists, multilabel=True, unlabelled=None)
    trainer, rows = Trials(texts, codes, None, encoder=encoder).trainer, []
    for shown in random_splits(codes, LABELS, splits):
        model = trainer.train(Labelling(classes, shown, sets), np.ones(len(classes)))
        prediction = model.fitted.predictions
        truth, found = sets[codes][shown < 0], prediction.indicators[shown < 0]
        exact = (truth == found).all(axis=1).mean()
        guess, (low, high) = model.estimate or (np.nan, (np.nan, np.nan))
        rows.append([*f1(truth, found), exact, guess, low <= exact <= high])
    names = "micro", "macro", "exact", "estimate", "held"
    return dict(zip(names, 100 * np.mean(rows, axis=0), strict=True))


def accuracy(name: str) -> dict[str, dict[str, float]]:
    """Micro-F1 and macro-F1; for the defaults also the accuracy, its estimate, and how often the
    interval held it."""
    texts, lists = load(name)
    Y = MultiLabelBinarizer().fit_transform(lists).astype(bool)
    row = {"words": ours(name, None), "encoder": ours(name, "auto")}
    features = peers.ngram_features(texts), peers.encoder_features(texts)
    for peer, X in zip(("peer: n-grams", "peer: encoder"), features, strict=True):
        masks = (codes >= 0 for codes in random_splits(np.zeros(len(Y), int), LABELS, SPLITS))
        scores = 100 * np.mean([one_against_rest(X, Y, shown) for shown in masks], axis=0)
        row[peer] = dict(zip(("micro", "macro"), scores[scores[:, 0].argmax()], strict=True))
    return row
