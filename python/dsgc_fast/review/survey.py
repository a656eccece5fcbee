"""After training: how novel each fitted document is, and whether a class may be missing."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from ..classify.model import Documents, Model
from ..classify.stack import Stack
from ..classify.training import Trainer
from ..linalg.rows import sample_rows, unit_rows
from .centres import Centres
from .missing import find_missing
from .novelty import MIN_ROWS, Novelty

MAX_ROWS = 8_000


def survey(
    trainer: Trainer, model: Model, documents: Documents, names: np.ndarray
) -> tuple[Model, Documents]:
    """Add novelty to both, and any missing classes. ``names`` are those of the columns of X."""
    if not isinstance(model.head, Stack):
        return model, documents
    views, rng = trainer.views, np.random.default_rng(trainer.seed)
    codes, prediction = documents.codes, documents.prediction
    labels = trainer.supervision(codes, model.output.sets, rng)
    free = sample_rows(labels.unlabelled, MAX_ROWS, rng)
    sample = free = rng.permutation(free[views.has_content(free)])
    if len(free) < MIN_ROWS:
        sample = rng.permutation(views.collection.distinct)[:MAX_ROWS]
    scales = unit_rows(model.head.ridge.view_scales()[None])[0]
    with trainer.limits():
        centres = Centres.fit(views, labels, scales, sample[: MAX_ROWS // 8])
        missing = find_missing(views, labels, centres, free[: MAX_ROWS // 2], names, rng)
        alone = linked = prediction.probabilities[sample]
        if views.linked.any():
            alone = model.predict(views.alone(sample), codes[:0]).probabilities
        novelty = Novelty.fit(views, sample, np.array([alone, linked]))
        scores = ndtr(centres.all_misfits(views), dtype=np.float64)
    scores[prediction.uninformed] = 1
    scores[np.isin(labels.first, labels.first[codes >= 0])] = 0
    prediction = replace(prediction, novelty=scores)
    return (
        replace(model, novelty=replace(novelty, centres=centres if missing else None)),
        replace(documents, prediction=prediction, missing=missing, centres=centres),
    )
