"""Large groups of fitted documents that no class explains.

One free centre at a time joins the classes' fixed ones, as in k-means. Its group is reported if the
documents are far from every class, if the new centre suits them far better, and if the group is so
large that some of the labels would have fallen in it, had it been a part of the classes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import pdtr

from ..classify.supervision import Supervision
from ..cluster.profiles import distinctiveness, top_columns
from ..features.collection import Collection
from ..features.views import Views
from ..linalg.kmeans import members
from ..linalg.rows import unit_rows
from .centres import MAX_LABELS, Centres, directions

STARTS, ROUNDS = 32, 6
MAX_GROUPS = 5
MIN_SIZE = 20
# In spreads of a held-out label's cosine: how far the group is, and what its own centre gains.
MIN_MISFIT, MIN_GAIN = 1.0, 1.5
# The chance of so few labels in a part of the classes.
RISK = 0.1
N_WORDS = N_TYPICAL = 8


@dataclass(frozen=True)
class MissingClass:
    """A group of documents that may be a class of its own."""

    share: float
    """Of the unlabelled texts."""
    words: list[str]
    rows: list[int]
    """Its most typical documents."""


def find_missing(
    views: Views,
    labels: Supervision,
    centres: Centres,
    sample: np.ndarray,
    names: np.ndarray,
    rng: np.random.Generator,
) -> list[MissingClass]:
    """Among a ``sample`` of the unlabelled rows. ``names`` are those of the columns of X."""
    if len(sample) < 2 * MIN_SIZE:
        return []
    points, misfit = directions(views, sample, centres.scales), centres.misfit(views, sample)
    spreads = centres.usual[views.linked[sample].astype(np.intp), 1]
    # A few labels place a class roughly, so it first moves to the mean of its nearest documents.
    closest = members((points @ centres.points.T).argmax(axis=1), len(centres.points))
    classes = unit_rows(closest @ points + centres.points)
    cosines = points @ classes.T
    nearest, best = cosines.argmax(axis=1), cosines.max(axis=1)
    entries = np.flatnonzero(labels.at_most(MAX_LABELS, 2) & labels.given)
    labelled = directions(views, labels.rows[entries], centres.scales)
    labelled_best = (labelled @ classes.T).max(axis=1)
    counts = np.bincount(labels.targets[entries], minlength=len(classes))
    labels_per_row = counts[nearest] / np.bincount(nearest)[nearest]

    found: list[MissingClass] = []
    for _ in range(MAX_GROUPS):
        far = np.argsort(-misfit)[: len(sample) // 5]
        free = points[rng.permutation(far)[:STARTS]]
        for _ in range(ROUNDS):
            free = unit_rows((free @ points.T > best).astype(np.float32) @ points)
        gains = np.maximum(free @ points.T - best, 0) / spreads
        inside = (gains > 0).astype(np.float32)
        sizes, total_gain = inside.sum(axis=1), gains.sum(axis=1)
        chance = pdtr((free @ labelled.T > labelled_best).sum(axis=1), inside @ labels_per_row)
        passed = (sizes >= MIN_SIZE) & (chance < RISK) & (inside @ misfit >= MIN_MISFIT * sizes)
        passed &= total_gain >= MIN_GAIN * sizes
        if not passed.any():
            break
        group = (passed * total_gain).argmax()
        rows = np.argsort(-gains[group], kind="stable")[: int(sizes[group])]
        words = names[_marking_columns(views.collection, sample[rows], sample)].tolist()
        found.append(
            MissingClass(len(rows) / len(sample), words, sample[rows[:N_TYPICAL]].tolist())
        )
        best[rows], misfit[rows] = np.inf, 0
    return found


def _marking_columns(collection: Collection, rows: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The columns of X whose means in ``rows`` are furthest above those in ``sample``."""
    X = collection.X
    inside, usual = (np.asarray(X[some].mean(axis=0)) for some in (rows, sample))
    counts = not isinstance(X, np.ndarray)
    return top_columns(distinctiveness(inside, usual, counts=counts), N_WORDS)
