"""``suggest``: which documents to label, from the very first."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ..heads.picking import pick_uncertain
from ..progress import Progress
from ..validation.labels import check_label_count, encode_labels
from ..validation.options import check_int
from .classifier import DSGCClassifier
from .training import Trainer


def suggest(
    X: Any,
    y: Any = None,
    *,
    adjacency: Any = None,
    n: int = 10,
    estimator: DSGCClassifier | None = None,
) -> np.ndarray:
    """The rows of the ``n`` unlabelled documents whose labels would help the most, best first.

    Once ``y`` has two classes, this is :meth:`DSGCClassifier.suggest` after a fit. Before that, it
    picks typical documents that between them cover the collection. ``estimator`` gives the options.
    """
    check_int("n", n)
    model = DSGCClassifier() if estimator is None else clone(estimator)
    codes = None
    if y is not None:
        classes, codes = encode_labels(y, unlabelled=model.unlabelled, min_classes=0)
        if len(classes) > 1:
            labels = np.array([*classes.tolist(), None], object)[codes]
            return model.fit(X, labels, adjacency).suggest(n)
    collection = model._read_collection(X, adjacency)
    if codes is None:
        codes = np.full(collection.X.shape[0], -1)
    check_label_count(codes, collection.X.shape[0])
    with Progress(model.progress) as progress:
        learner = Trainer(model, collection, progress).learner
    return pick_uncertain(learner.embed, None, codes >= 0, n, model.random_state)
