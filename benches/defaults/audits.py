"""How true an audit's intervals and guarantee are: fit once, then draw many samples."""

import copy

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.review.evaluation import protocol_splits

from ..data import load_graph

PRECISION, AUDITED, DRAWS, FITS = 0.95, 300, 200, 2
FIGURES = ("reached", "accepted", "best", "accuracy held", "precision held", "recall held")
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


def audited(name: str) -> dict[str, dict[str, float]]:
    """At 20 labels a class, on words and with the encoder."""
    texts, labels, adjacency = load_graph(name)
    row: dict[str, dict[str, float]] = {figure: {} for figure in FIGURES}
    for method, encoder in METHODS.items():
        model = dsgc.DSGCClassifier(encoder=encoder, progress=False)
        models = (model.fit(texts, y, adjacency) for y in protocol_splits(labels, 20, FITS))
        fits = [audits(fitted, labels, DRAWS) for fitted in models]
        for figure in FIGURES:
            row[figure][method] = np.nanmean([fit[figure] for fit in fits])
    return row
