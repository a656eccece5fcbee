"""How often ``--recall`` is reached, and what share of the rows it keeps.

Each draw takes a random class, random examples of it, and a sample of the other rows that is much
smaller than the collection, as a corpus's is. The recall is that of every wanted row but the
examples. With ``--wanted-share``, the wanted rows are thinned or thickened to that share.
"""

import argparse

import numpy as np

from dsgc_fast import Documents
from dsgc_fast.classify.model import ClassifierOptions
from dsgc_fast.corpus.filtering.learning import Examples, learn
from dsgc_fast.corpus.filtering.thresholds import threshold_for_recall
from dsgc_fast.pipeline import predict

from ..data import load_graph
from .precision import log_odds

# A class needs this many rows besides its examples, to measure the recall on.
MIN_TESTED = 400


def draw(name: str, n_examples: int, options: argparse.Namespace, seed: int) -> list[float]:
    """The recall, the share kept, that of the best threshold for these scores, and the least."""
    (texts, labels, _), rng = load_graph(name), np.random.default_rng(seed)
    chosen = rng.choice(np.flatnonzero(np.bincount(labels) >= n_examples + MIN_TESTED))
    examples, wanted = np.split(rng.permutation(np.flatnonzero(labels == chosen)), [n_examples])
    others = rng.permutation(np.flatnonzero(labels != chosen))
    share = options.wanted_share or len(wanted) / (len(wanted) + len(others))
    size = min(options.sample_size, int(len(wanted) / share))
    n_wanted = rng.binomial(size, share)
    sample = [texts[row] for row in np.r_[wanted[:n_wanted], others[: size - n_wanted]]]
    given = Examples([texts[row] for row in examples])
    learned = learn(given, sample, ClassifierOptions(random_state=seed, progress=False))

    def scores(rows: np.ndarray) -> np.ndarray:
        documents = Documents(texts=[texts[row] for row in rows])
        return log_odds(predict(learned.model, documents, novelty=False).probabilities)

    of_wanted, of_others = scores(wanted), scores(rng.permutation(others)[: options.sample_size])

    def kept(threshold: float) -> float:
        return share * np.mean(of_wanted > threshold) + (1 - share) * np.mean(of_others > threshold)

    threshold = threshold_for_recall(options.recall, learned.held_out)
    best = np.quantile(of_wanted, 1 - options.recall)
    return [np.mean(of_wanted > threshold), kept(threshold), kept(best), share * options.recall]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["stackoverflow", "agnews", "20ng"])
    parser.add_argument("--examples", type=int, nargs="+", default=[30, 300])
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--recall", type=float, default=0.9)
    parser.add_argument("--sample-size", type=int, default=3_000)
    parser.add_argument("--wanted-share", type=float)
    options = parser.parse_args()
    print(
        "| Set | Examples | Reached in | Mean recall | Kept | With the best threshold | The least |"
    )
    print("|---|---|---|---|---|---|---|")
    for name in options.sets:
        for n_examples in options.examples:
            draws = np.array([draw(name, n_examples, options, x) for x in range(options.draws)])
            reached, recall = np.mean(draws[:, 0] >= options.recall), draws[:, 0].mean()
            shares = " | ".join(f"{share:.1%}" for share in draws[:, 1:].mean(axis=0))
            row = f"| `{name}` | {n_examples} | {reached:.0%} | {recall:.1%} | {shares} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
