"""How true the estimate, the confidence and an audit's guarantee are."""

from collections.abc import Iterable

import numpy as np

from dsgc_fast.classify.audit import audit
from dsgc_fast.evaluation import protocol_splits

from ..data import load_graph
from ..trials import SPLITS, Trials

PRECISION, AUDITED, DRAWS = 0.95, 300, 200


def calibration_error(probabilities: np.ndarray, labels: np.ndarray, bins: int = 15) -> float:
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == labels)
    places = (confidence * bins).astype(int).clip(max=bins - 1)
    return np.abs(np.bincount(places, gaps)).sum() / len(gaps)


def audits(confidence: np.ndarray, right: np.ndarray, n_draws: int, seed: int) -> np.ndarray:
    """How often the accepted rows reach the precision, their mean share, and the best share."""
    rng, draws = np.random.default_rng(seed), []
    for _ in range(n_draws):
        rows = rng.choice(len(right), AUDITED, replace=False)
        guarantee = audit(confidence, confidence[rows], right[rows], PRECISION).guarantee
        accepted = confidence >= guarantee.min_confidence
        draws.append([right[accepted].sum() >= PRECISION * accepted.sum(), accepted.mean()])
    sizes = np.arange(1, len(right) + 1)
    reached = np.cumsum(right[np.argsort(-confidence)]) >= PRECISION * sizes
    return np.r_[np.mean(draws, axis=0), sizes[reached].max(initial=0) / len(right)]


def setting(trials: Trials, splits: Iterable[np.ndarray]) -> dict[str, float]:
    """Means over the splits. A fit that gives no interval counts as one that missed."""
    rows = []
    for shown in splits:
        found, truth = trials.probabilities(shown)[~shown], trials.labels[~shown]
        right = (found.argmax(axis=1) == truth).mean()
        estimate, (low, high) = trials.model.estimate or (0, (0, 0))
        held, error = low <= right <= high, abs(estimate - right)
        rows.append([right, held, high - low, error, calibration_error(found, truth)])
    names = "accuracy", "held", "width", "error", "ECE"
    return dict(zip(names, 100 * np.mean(rows, axis=0), strict=True))


def estimates(name: str, encoder: str | None) -> dict[str, dict[str, float]]:
    """The accuracy, how often the interval held it, its width, the estimate's error, and the
    calibration error."""
    trials = Trials(*load_graph(name), encoder=encoder)
    splits = {str(n): trials.protocol(n) for n in (2, 5, 20)}
    splits |= {"random": trials.uniform(), "suggested": trials.suggested()}
    return {kind: setting(trials, each) for kind, each in splits.items()}


def audited(name: str) -> dict[str, dict[str, float]]:
    """The figures of ``audits`` at 20 labels a class, with the draws spread over the splits."""
    row = {}
    for method, encoder in {"words": None, "encoder": "auto"}.items():
        trials, rows = Trials(*load_graph(name), encoder=encoder), []
        for seed, shown in enumerate(trials.protocol(20)):
            found = trials.probabilities(shown)[~shown]
            right = found.argmax(axis=1) == trials.labels[~shown]
            rows.append(audits(found.max(axis=1), right, DRAWS // SPLITS, seed))
        names = "reached", "accepted", "best"
        row[method] = dict(zip(names, 100 * np.mean(rows, axis=0), strict=True))
    return row


def coin_tosses(name: str) -> dict[str, dict[str, float]]:
    """The mean confidence in two classes that were given at random, at 5 labels each and at 20."""
    texts, labels, adjacency = load_graph(name)
    tosses, row = np.random.default_rng(0).integers(2, size=len(labels)), {}
    for method, encoder in {"words": None, "encoder": "auto"}.items():
        trials, row[method] = Trials(texts, tosses, adjacency, encoder=encoder), {}
        for count in (5, 20):
            splits = protocol_splits(tosses, count, SPLITS)
            sure = [trials.probabilities(y >= 0)[y < 0].max(axis=1).mean() for y in splits]
            row[method][str(count)] = 100 * np.mean(sure)
    return row
