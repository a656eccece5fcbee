"""A model's novelty and its missing classes, worked out once, when first they are asked for."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.special import ndtr

from ..classify.model import Model, limit_blas
from ..classify.stack import Stack
from ..errors import InputError
from ..features.views import Views
from ..linalg.rows import sample_rows, unit_rows
from ..tables.predictions import Predictions
from .centres import Centres
from .missing import MissingClass, find_missing
from .novelty import MIN_ROWS, Novelty

# The most unlabelled rows that stand for the collection.
MAX_ROWS = 8_000
# Its key in ``Model.cache``.
SURVEY = "survey"


@dataclass(frozen=True)
class Survey:
    novelty: Novelty
    """Scores new documents."""
    scores: np.ndarray | None = None
    """The novelty of each fitted document, if the model has those."""
    missing: Sequence[MissingClass] = ()
    centres: Centres | None = None
    """What ``scores`` are measured from. A file does not hold it."""
    as_fitted: bool = False
    """Whether new documents are measured from ``centres`` too. That suits the rest of a sampled
    collection, where a class with no label is near the fitted documents, but far from the labels.
    """


def survey(model: Model, views: Views | None = None) -> Survey | None:
    """``None`` for a model with no novelty. ``views`` are the fit's, if they are at hand."""
    if SURVEY not in model.cache:
        model.cache[SURVEY] = _survey(model, views)
    return cast(Survey | None, model.cache[SURVEY])


def require_survey(model: Model) -> Survey:
    if (found := survey(model)) is None:
        raise InputError(
            "the model has no novelty score, since it has the paper's head or was saved by "
            "an earlier release; fit it again with the default head"
        )
    return found


def cache_for_new_documents(model: Model, *, as_fitted: bool) -> dict[str, object]:
    """The cache of a copy of ``model`` that will lack the fitted documents."""
    found = survey(model)
    return {SURVEY: found and replace(found, scores=None, missing=(), as_fitted=as_fitted)}


def novelty_of_new(model: Model, views: Views, predictions: Predictions) -> np.ndarray | None:
    """For the last documents of ``views``, which have these ``predictions``."""
    if (found := survey(model)) is None:
        return None
    rows = np.arange(len(views.collection) - len(predictions), len(views.collection))
    if found.as_fitted and found.centres is not None:
        scores = ndtr(found.centres.misfit(views, rows), dtype=np.float64)
    else:
        scores = found.novelty.score(views, rows, predictions.probabilities)
    if model.labelled_texts is not None:
        scores[np.isin(rows, model.labelled_texts.find(views.collection)[0])] = 0
    scores[predictions.uninformed] = 1
    return scores


def _survey(model: Model, views: Views | None) -> Survey | None:
    fitted = model.fitted
    if fitted is None or fitted.training is None or not isinstance(model.head, Stack):
        return None
    views, codes = views or model.views(fitted.collection), fitted.codes
    labels, rng = fitted.training[0], deepcopy(fitted.training[1])
    probabilities = fitted.predictions.probabilities
    with limit_blas(views.run, views.collection):
        unlabelled = sample_rows(labels.unlabelled, MAX_ROWS, rng)
        sample = unlabelled = rng.permutation(unlabelled[views.has_content(unlabelled)])
        if len(unlabelled) < MIN_ROWS:
            # Labelled rows must serve, with the model's probabilities in place of their labels.
            sample = rng.permutation(views.collection.distinct)[:MAX_ROWS]
            probabilities = model.predict(views, codes).probabilities
        scales = unit_rows(model.head.ridge.view_scales()[None])[0]
        centres = Centres.fit(views, labels, scales, sample[: MAX_ROWS // 8])
        names = model.space.column_names
        missing = find_missing(views, labels, centres, unlabelled[: MAX_ROWS // 2], names, rng)
        unlinked = linked = probabilities[sample]
        if views.linked.any():
            unlinked = model.predict(views.without_links(sample), codes[:0]).probabilities
        novelty = Novelty.fit(views, sample, np.array([unlinked, linked]))
        scores = ndtr(centres.all_misfits(views), dtype=np.float64)
    scores[fitted.predictions.uninformed] = 1
    scores[np.isin(labels.first, labels.first[codes >= 0])] = 0
    return Survey(replace(novelty, centres=centres if missing else None), scores, missing, centres)
