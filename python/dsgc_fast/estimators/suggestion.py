"""``suggest``: which documents to label, from the very first."""

import numpy as np
from sklearn.base import clone

from ..classify.picking import pick_uncertain
from ..classify.training import Trainer
from ..validation.labels import check_label_count, encode_labels
from ..validation.options import check_int
from .classifier import DSGCClassifier
from .inputs import Data, Graph, Labels


def suggest(
    X: Data,
    y: Labels | None = None,
    *,
    adjacency: Graph = None,
    n: int = 10,
    estimator: DSGCClassifier | None = None,
) -> np.ndarray:
    """The rows of the ``n`` unlabelled documents whose labels would help the most, best first.

    Once ``y`` has two classes, this is :meth:`DSGCClassifier.suggest` after a fit. Before that, it
    picks typical documents that between them cover the collection. No text is picked twice while
    there is another. ``estimator`` gives the options.
    """
    check_int("n", n)
    model = DSGCClassifier() if estimator is None else clone(estimator)
    codes = None
    if y is not None:
        classes, codes = encode_labels(y, unlabelled=model.unlabelled, min_classes=0)
        if len(classes) > 1:
            labels = np.array([*classes.tolist(), None], object)[codes]
            return model.fit(X, labels, adjacency).suggest(n)
    with model._run() as run:
        collection, method, _ = model._prepare(X, adjacency, run)
        if codes is None:
            codes = np.full(len(collection), -1)
        check_label_count(codes, len(collection))
        embed = Trainer(collection, method, run).embed
        return pick_uncertain(embed, None, codes >= 0, collection.first, n, model.random_state)
