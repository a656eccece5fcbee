"""A model's novelty and its missing classes, worked out once, when first they are asked for."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, pdtr

from ..classify.model import Fitted, Model
from ..classify.novelty import (
    MAX_LABELS,
    MIN_ROWS,
    Centres,
    MissingClass,
    Novelty,
    Survey,
    directions,
)
from ..classify.stack import Stack
from ..classify.supervision import Supervision
from ..cluster.profiles import distinctiveness, top_columns
from ..errors import InputError
from ..features.collection import Collection
from ..features.views import Views
from ..linalg.kmeans import members
from ..linalg.rows import sample_rows, unit_rows

# The most unlabelled rows that stand for the collection.
MAX_ROWS = 8_000
# The search for a missing class tries this many centres, and moves each so many times.
STARTS, ROUNDS = 32, 6
MAX_GROUPS = 5
MIN_SIZE = 20
# In spreads of a held-out label's cosine: how far the group is, and what its own centre gains.
MIN_MISFIT, MIN_GAIN = 1.0, 1.5
# The chance of so few labels in a part of the classes.
RISK = 0.1
N_WORDS = N_TYPICAL = 8


def survey(model: Model, views: Views | None = None) -> Survey | None:
    """``None`` for a model with no novelty. ``views`` are the fit's, if they are at hand."""
    fitted = model.fitted
    if model.stored_survey or fitted is None or fitted.labels is None:
        return model.stored_survey
    if fitted.cached_survey is None:
        fitted.cached_survey = _survey(model, fitted, views or model.views(fitted.collection))
    return fitted.cached_survey


def require_survey(model: Model) -> Survey:
    if (found := survey(model)) is None:
        raise InputError(
            "the model has no novelty score, since it has the paper's head or was saved by "
            "an earlier release; fit it again with the default head"
        )
    return found


def _survey(model: Model, fitted: Fitted, views: Views) -> Survey:
    labels, codes, rng = fitted.labels, fitted.codes, np.random.default_rng(0)
    assert labels is not None
    assert isinstance(model.head, Stack)
    probabilities = fitted.predictions.probabilities
    with views.run.limits_for(views.collection.X):
        unlabelled = sample_rows(labels.unlabelled, MAX_ROWS, rng)
        sample = unlabelled = rng.permutation(unlabelled[views.has_content(unlabelled)])
        if len(unlabelled) < MIN_ROWS:
            sample = rng.permutation(views.collection.distinct)[:MAX_ROWS]
        scales = unit_rows(model.head.ridge.view_scales()[None])[0]
        centres = Centres.fit(views, labels, scales, sample[: MAX_ROWS // 8])
        misfits = centres.misfits(centres.cosines(views), views.linked)
        some = unlabelled[: MAX_ROWS // 2]
        names = model.space.column_names
        missing = find_missing(views, labels, centres, some, misfits[some], names, rng)
        if labels.picked:  # The rows that were left are easier than new documents.
            sample = rng.permutation(views.collection.distinct)[:MAX_ROWS]
        if sample is not unlabelled:
            # Labelled rows serve too, with the model's probabilities in place of their labels.
            probabilities = model.predict(views, codes).probabilities
        unlinked = linked = probabilities[sample]
        if views.linked.any():
            unlinked = model.predict(views.without_links(sample), codes[:0]).probabilities
        novelty = Novelty.fit(views, sample, np.array([unlinked, linked]))
    scores = ndtr(misfits, dtype=np.float64)
    scores[fitted.predictions.uninformed] = 1
    scores[np.isin(labels.first, labels.first[codes >= 0])] = 0
    return Survey(replace(novelty, centres=centres if missing else None), scores, missing, centres)


def find_missing(
    views: Views,
    labels: Supervision,
    centres: Centres,
    sample: np.ndarray,
    misfit: np.ndarray,
    names: np.ndarray,
    rng: np.random.Generator,
) -> list[MissingClass]:
    """Large groups in a ``sample`` of the unlabelled rows that no class explains.

    One free centre at a time joins the classes' fixed ones, as in k-means. Its group is reported if
    the documents are far from every class, if the new centre suits them far better, and if it is so
    large that some labels would have fallen in it, had it been a part of the classes. ``misfit``
    has the sample's distances from the classes, and ``names`` are those of the columns of X.
    """
    if len(sample) < 2 * MIN_SIZE:
        return []
    points = directions(views, sample, centres.scales)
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
