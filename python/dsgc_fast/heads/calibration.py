"""From scores to probabilities that mean what they say."""

import numpy as np
from scipy import optimize
from scipy.special import log_softmax, softmax

# Priors, in units of an expert's spread: the first is expected to count, and the rest must earn it.
FIRST_MEAN, FIRST_SPREAD, OTHER_SPREAD = 1.6, 0.5, 0.5
BIAS_SPREAD = 0.2
SHARE_ROUNDS = 3


def combine(
    experts: np.ndarray, targets: np.ndarray, log_shares: np.ndarray, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """The ``a ≥ 0`` and the bias of ``softmax(Σ a[e] experts[e] + bias + log_shares)``.

    They maximise the posterior given the ``targets`` of held-out rows, of which there may be none.
    ``spread`` is the typical size of the first expert's scores.
    """
    n_experts, n_rows, n_classes = experts.shape
    scales = np.full(n_experts, spread)
    if n_rows:
        scales[1:] = np.sqrt(experts[1:].var(axis=2).mean(axis=1))
    scales = np.divide(1, scales, out=np.zeros(n_experts), where=scales > 1e-9)
    flat = experts.reshape(n_experts, -1) * scales[:, None]
    mean = np.r_[FIRST_MEAN, np.zeros(n_experts - 1 + n_classes)]
    widths = np.r_[FIRST_SPREAD, [OTHER_SPREAD] * (n_experts - 1), [BIAS_SPREAD] * n_classes]
    right = np.arange(n_rows), targets

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (point[:n_experts] @ flat).reshape(-1, n_classes) + point[n_experts:] + log_shares
        logs = log_softmax(logits, axis=1)
        errors = np.exp(logs)
        errors[right] -= 1
        distance = (point - mean) / widths
        gradient = np.r_[flat @ errors.ravel(), errors.sum(axis=0)] + distance / widths
        return distance @ distance / 2 - logs[right].sum(), gradient

    best = mean
    if n_rows:
        lowest = np.r_[0.1, np.zeros(n_experts - 1), np.full(n_classes, -np.inf)]
        bounds = optimize.Bounds(lowest, np.inf)
        best = optimize.minimize(loss, mean, jac=True, bounds=bounds, tol=1e-6).x
    return (best[:n_experts] * scales).astype(np.float32), best[n_experts:].astype(np.float32)


def class_shares(logits: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each class's share of the collection, from unlabelled rows scored with equal shares.

    People seldom label at random, so the labels' ``counts`` only start the EM of Saerens et al.
    (2002). It stops early: run to the end, it feeds on the scores' own errors.
    """
    shares = (counts + 1) / (counts + 1).sum()
    for _ in range(SHARE_ROUNDS if len(logits) else 0):
        expected = softmax(logits + np.log(shares), axis=1).sum(axis=0) + counts
        shares = expected / expected.sum()
    return shares
