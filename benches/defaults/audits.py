"""How true an audit's intervals and guarantee are: fit once, then draw many samples."""

import copy

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.review.evaluation import protocol_splits

from ..data import load_graph

PRECISION, AUDITED, DRAWS, FITS = 0.95, 300, 200, 2
RARE_SETS = ("screen_software", "screen_ace", "stackoverflow", "agnews")
RARE_SHARE = 0.02
METHODS = {"words": None, "encoder": "auto"}


def audits(model: dsgc.DSGCClassifier, truth: np.ndarray, n_draws: int) -> dict[str, float]:
    """Means over the draws, in percent. Classes are counted from 0, and the rare one is the last.

    ``reached`` is how often the accepted rows reach the precision, and ``best`` the share that a
    threshold accepts if it is chosen with every answer known. Each ``held`` is how often an
    interval holds the true figure: the accuracy's, and those of the class where it does so least.
    """
    model, free, draws, held = copy.copy(model), ~model.labelled_, [], []
    guess, true = model.transduction_[free], truth[free]
    right, n_classes = guess == true, len(model.classes_)
    with np.errstate(invalid="ignore"):
        rates = np.bincount(true[right], minlength=n_classes) / [
            np.bincount(some, minlength=n_classes) for some in (guess, true)
        ]
    for seed in range(n_draws):
        rows = model.audit_sample(AUDITED, random_state=seed)
        result = model.audit(rows, truth[rows], precision=PRECISION)
        accepted, (low, high) = model.accepts()[free], result.interval
        found = np.array([[each.precision, each.recall] for each in result.classes.values()]).T
        held.append(~((rates < found[1] - 1e-9) | (rates > found[2] + 1e-9)))
        draws.append(
            {
                "reached": right[accepted].sum() >= PRECISION * accepted.sum(),
                "accepted": accepted.mean(),
                "accuracy held": low <= right.mean() <= high,
                "rare rows": np.sum(model.transduction_[rows] == n_classes - 1) / 100,
                "precision width": found[2, 0, -1] - found[1, 0, -1],
                "recall width": found[2, 1, -1] - found[1, 1, -1],
            }
        )
    sizes = np.arange(1, len(right) + 1)
    reached = np.cumsum(right[np.argsort(-model.confidence_[free])]) >= PRECISION * sizes
    means = {name: np.mean([draw[name] for draw in draws]) for name in draws[0]}
    means["best"] = sizes[reached].max(initial=0) / len(right)
    means["precision held"], means["recall held"] = np.mean(held, axis=0).min(axis=1)
    means["precision"], means["recall"] = rates[:, -1]
    return {name: 100 * float(mean) for name, mean in means.items()}


def _by_method(
    texts: list[str],
    labels: np.ndarray,
    adjacency: object,
    splits: list[np.ndarray],
    names: list[str],
) -> dict[str, dict[str, float]]:
    row: dict[str, dict[str, float]] = {name: {} for name in names}
    for method, encoder in METHODS.items():
        model = dsgc.DSGCClassifier(encoder=encoder, progress=False)
        fits = [audits(model.fit(texts, y, adjacency), labels, DRAWS) for y in splits]
        for name in names:
            row[name][method] = np.nanmean([fit[name] for fit in fits])
    return row


def audited(name: str) -> dict[str, dict[str, float]]:
    """At 20 labels a class, on words and with the encoder."""
    texts, labels, adjacency = load_graph(name)
    names = ["reached", "accepted", "best", "accuracy held", "precision held", "recall held"]
    return _by_method(texts, labels, adjacency, list(protocol_splits(labels, 20, FITS)), names)


def rare_class(name: str) -> tuple[list[str], np.ndarray]:
    """A collection's smallest class against the rest, thinned to at most about 2% of the rows."""
    texts, labels, _ = load_graph(name)
    rare = labels == np.bincount(labels).argmin()
    keep = ~rare | (np.cumsum(rare) <= RARE_SHARE * len(rare)) | (rare.mean() < 2 * RARE_SHARE)
    return np.array(texts, object)[keep].tolist(), rare[keep].astype(np.intp)


def rare(name: str) -> dict[str, dict[str, float]]:
    """With 10 labels of a rare class and 300 of the rest."""
    (texts, labels), splits = rare_class(name), []
    for seed in range(FITS):
        order, y = np.random.default_rng(seed).permutation(len(labels)), np.full(len(labels), -1)
        y[order[labels[order] == 0][:300]], y[order[labels[order] == 1][:10]] = 0, 1
        splits.append(y)
    names = [
        f"{rate}{part}" for rate in ("precision", "recall") for part in ("", " held", " width")
    ]
    return _by_method(
        texts, labels, None, splits, ["rare rows", *names, "accuracy held", "reached"]
    )
