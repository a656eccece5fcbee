"""The average precision of a filter from 30 examples and no negatives, on the other rows.

Each set has three tasks: the first three, in a fixed random order, of its classes with 100 rows or
more. The peers get 1,000 random rows as their negatives.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

import dsgc_fast as dsgc

from ..data import load_graph
from . import peer

SETS = ("banking77", "stackoverflow", "ohsumed", "thucnews_zh", "20ng")
N_EXAMPLES, N_NEGATIVES, N_TASKS = 30, 1_000, 3


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.diff(np.log(probabilities.clip(1e-300)), axis=1)[:, 0]


def write_corpus(texts: list[str], path: Path) -> Path:
    path.write_text("".join(f"{json.dumps({'text': text})}\n" for text in texts), "utf-8")
    return path


class Peers:
    def __init__(self, texts: list[str]) -> None:
        self.cleaned = peer.cleaned(texts)
        words = TfidfVectorizer(sublinear_tf=True, analyzer=str.split)
        self.X = words.fit_transform(self.cleaned)

    def scores(self, examples: np.ndarray, negatives: np.ndarray) -> list[np.ndarray]:
        rows = np.r_[examples, negatives]
        linear = LogisticRegression(C=100).fit(self.X[rows], np.isin(rows, examples))
        # fastText learns little of a rare class unless its examples are repeated.
        rows = np.random.default_rng(0).permutation(np.r_[np.repeat(examples, 10), negatives])
        model = peer.train([self.cleaned[row] for row in rows], np.isin(rows, examples), epochs=25)
        labels, chances = model.predict(self.cleaned, k=2)
        signs = np.array([1 if first == "__label__True" else -1 for first, _ in labels])
        return [linear.decision_function(self.X), -signs * log_odds(np.array(chances))]


def measure(name: str, options: argparse.Namespace, folder: Path) -> np.ndarray:
    texts, labels, _ = load_graph(name)
    corpus, saved = write_corpus(texts, folder / "corpus.jsonl"), folder / "filter.dsgc"
    classes = np.random.default_rng(0).permutation(np.flatnonzero(np.bincount(labels) >= 100))
    peers, found = None if options.encoder else Peers(texts), []
    for draw in range(options.draws):
        rng = np.random.default_rng(draw)
        for wanted in classes[:N_TASKS]:
            examples = rng.permutation(np.flatnonzero(labels == wanted))[:N_EXAMPLES]
            rest = np.setdiff1d(np.arange(len(texts)), examples)
            like = [texts[row] for row in examples]
            dsgc.filter_corpus(corpus, like=like, recall=0.9, encoder=options.encoder, save=saved)
            scores = [log_odds(dsgc.load(saved).predict_proba(texts))]
            negatives = rng.permutation(rest)[:N_NEGATIVES]
            scores += peers.scores(examples, negatives) if peers else []
            truth = labels[rest] == wanted
            precisions = [100 * average_precision_score(truth, each[rest]) for each in scores]
            found.append([saved.stat().st_size / 1e6, *precisions])
    return np.mean(found, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--draws", type=int, default=3, help="Of the examples, for each task.")
    parser.add_argument("--encoder")
    options = parser.parse_args()
    warnings.simplefilter("always")
    peers = [] if options.encoder else ["Logistic regression on tf-idf", "fastText"]
    headings = ["Set", "The file, MB", "The filter", *peers]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for name in (*options.sets, "Mean"):
            row = np.mean(rows, axis=0) if name == "Mean" else measure(name, options, Path(folder))
            rows.append(row)
            print(f"| {name} | {' | '.join(f'{x:.1f}' for x in row)} |", flush=True)


if __name__ == "__main__":
    main()
