"""Prior shift: how common each class is, when people did not label at random."""

import numpy as np
from scipy.special import softmax

# The labels' counts to these powers run from "chosen class by class" to "drawn at random".
POWERS = np.linspace(0, 1, 5)
HALF_TRUSTED = 0.15


def class_shares(
    logits: np.ndarray, n_unlabelled: int, counts: np.ndarray, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """The shares that the labels' ``counts`` suggest, and the estimate for the whole collection.

    ``logits`` score a sample of the unlabelled documents as if the classes were equally common.
    With p their probabilities, shares π have the likelihood Π (p[i] · π). The likeliest power of
    the counts starts the EM of Saerens, Latinne and Decaestecker (2002), whose round is
    π ← π ⊙ mean(p[i] / (p[i] · π)).

    Scores that barely separate the classes lean to one of them by chance. So EM's change in ln π
    is scaled by s / (s + a constant), where s is the share of the classes' variance that p explains
    times the labels in a class.
    """
    if not len(logits):
        return counts / counts.sum(), counts / counts.sum()
    probabilities = softmax(logits.astype(np.float64), axis=1)
    candidates = counts[:, None] ** POWERS
    candidates /= candidates.sum(axis=0)
    shares = start = candidates[:, np.log(probabilities @ candidates).sum(axis=0).argmax()]
    for _ in range(rounds):
        shares = shares * (1 / (probabilities @ shares) @ probabilities) / len(logits)
    mean = probabilities.mean(axis=0)
    explained = probabilities.var(axis=0).sum() / max(1 - mean @ mean, 1e-12)
    signal = explained * counts.mean()
    shares = start * (shares / start) ** (signal / (signal + HALF_TRUSTED))
    shares /= shares.sum()
    return start, (n_unlabelled * shares + counts.sum() * start) / (n_unlabelled + counts.sum())
