"""``suggest``: which documents to label, from the very first."""

import numpy as np
from sklearn.base import clone

from ..classify.picking import pick_uncertain
from ..classify.training import Trainer
from ..encoders.choice import EncoderOption
from ..validation.labels import encode_labels
from ..validation.options import check_int
from .classifier import DSGCClassifier
from .inputs import Classes, Data, Graph, Labels


def suggest(
    X: Data,
    y: Labels | None = None,
    *,
    adjacency: Graph = None,
    n: int = 10,
    estimator: DSGCClassifier | None = None,
    encoder: EncoderOption | None = None,
    classes: Classes = None,
) -> np.ndarray:
    """The rows of the ``n`` unlabelled documents whose labels would help the most, best first.

    Given ``classes``, or once ``y`` has two, this is :meth:`DSGCClassifier.suggest` after a fit.
    Before that, it picks typical documents that between them cover the collection. No text is
    picked twice while there is another. ``estimator`` gives the options, and ``encoder`` and
    ``classes`` take the place of its own.
    """
    check_int("n", n)
    model = DSGCClassifier() if estimator is None else clone(estimator)
    given, codes = {"encoder": encoder, "classes": classes}, None
    model.set_params(**{name: value for name, value in given.items() if value is not None})
    if model.classes is not None:
        return model.fit(X, y, adjacency).suggest(n)
    if y is not None:
        found, codes = encode_labels(y, unlabelled=model.unlabelled, min_classes=0)
        if len(found) > 1:
            labels = np.array([*found.tolist(), None], object)[codes]
            return model.fit(X, labels, adjacency).suggest(n)
    with model._run() as run:
        collection, method, _ = model._prepare(X, adjacency, run, codes)
        if codes is None:
            codes = np.full(len(collection), -1)
        embed = Trainer(collection, method, run).embed
        return pick_uncertain(embed, None, codes >= 0, collection.first, n, model.random_state)
