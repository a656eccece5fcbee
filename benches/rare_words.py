"""What a classifier loses on new texts when ``documents=False`` drops its rare words.

python -m benches.rare_words
"""

import tempfile
from pathlib import Path

import numpy as np

import dsgc_fast as dsgc

from .data import load_graph

SETS = ("banking77", "agnews", "intents_ru", "thucnews_zh", "stackoverflow", "mr")
N_NEW = 1_500


def compare(name: str, n_fitted: int, path: Path) -> tuple[float, float]:
    """The share of labels that stay, and the loss of accuracy. Every fitted text has its label."""
    texts, labels, _ = load_graph(name)
    order = np.random.default_rng(0).permutation(len(labels))
    fitted, new = order[:n_fitted], order[-N_NEW:]
    model = dsgc.DSGCClassifier(progress=False).fit([texts[row] for row in fitted], labels[fitted])
    model.save(path, documents=False)
    whole, bare = (each.predict([texts[row] for row in new]) for each in (model, dsgc.load(path)))
    return np.mean(whole == bare), np.mean(whole == labels[new]) - np.mean(bare == labels[new])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for n in (300, 3_000):
            same, loss = 100 * np.array([compare(name, n, Path(folder, "m")) for name in SETS]).T
            print(
                f"{n:,} texts: {same.mean():.1f}% of labels stay (least {same.min():.1f}); "
                f"{loss.mean():.1f} points lost (most {loss.max():.1f})"
            )
