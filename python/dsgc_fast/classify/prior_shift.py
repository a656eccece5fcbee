"""Prior shift: how common each class is, when people did not label at random."""

import numpy as np
from scipy.special import softmax

# The labels' counts to these powers run from "chosen class by class" to "drawn at random".
POWERS = np.linspace(0, 1, 5)
# The signal at which that power, and EM's change, count for half.
HALF_POWER, HALF_CHANGE = 0.3, 0.15


def class_shares(
    logits: np.ndarray, n_unlabelled: int, counts: np.ndarray, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """The shares that the labels' ``counts`` suggest, and the estimate for the whole collection.

    ``logits`` score a sample of the unlabelled documents as if the classes were equally common.
    With p their probabilities, shares π have the likelihood Π (p[i] · π). The likeliest power of
    the counts starts the EM of Saerens, Latinne and Decaestecker (2002), whose round is
    π ← π ⊙ mean(p[i] / (p[i] · π)).

    Scores that barely separate the classes lean to one of them by chance, and uneven shares would
    then give it every document. So both steps are damped by the signal s: the share of the classes'
    variance that p explains, times the labels in a class. The power is scaled by s² / (s² + c²),
    with the counts' harmonic mean, and EM's change in ln π by s / (s + c), with their mean.
    """
    if not len(logits):
        return counts / counts.sum(), counts / counts.sum()
    probabilities = softmax(logits.astype(np.float64), axis=1)
    mean = probabilities.mean(axis=0)
    explained = probabilities.var(axis=0).sum() / max(1 - mean @ mean, 1e-12)

    candidates = softmax(np.outer(np.log(counts), POWERS), axis=0)
    power = POWERS[np.log(probabilities @ candidates).sum(axis=0).argmax()]
    signal = explained / (1 / counts).mean()
    shares = start = softmax(np.log(counts) * power * signal**2 / (signal**2 + HALF_POWER**2))

    for _ in range(rounds):
        shares = shares * (1 / (probabilities @ shares) @ probabilities) / len(logits)
    signal = explained * counts.mean()
    shares = start * (shares / start) ** (signal / (signal + HALF_CHANGE))
    shares /= shares.sum()
    return start, (n_unlabelled * shares + counts.sum() * start) / (n_unlabelled + counts.sum())


def class_shift(shares: np.ndarray, class_weights: np.ndarray | None) -> np.ndarray:
    """What to add to the logits. ``class_weights=None`` leaves the classes equally common."""
    if class_weights is None:
        return np.zeros(len(shares), np.float32)
    return np.log(np.maximum(shares * class_weights, 1e-30)).astype(np.float32)
