"""``suggest``: which documents to label, from the very first."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import clone

from ..classifier import DSGCClassifier
from ..classify.training import Trainer
from ..encoders.choice import EncoderOption
from ..review.picking import pick_uncertain
from ..validation.graph_data import labels_of
from ..validation.options import check_int
from ..validation.order import check_same_order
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
    multilabel: bool | None = None,
) -> np.ndarray:
    """The rows of the ``n`` unlabelled documents whose labels would help the most, best first.

    Given ``classes``, or once ``y`` has two, this is :meth:`DSGCClassifier.suggest` after a fit.
    Before that, it picks typical documents that between them cover the collection. No text is
    picked twice while there is another. ``estimator`` gives the options, and the arguments
    after it take the place of its own.
    """
    model = DSGCClassifier() if estimator is None else clone(estimator)
    given = {"encoder": encoder, "classes": classes, "multilabel": multilabel}
    model.set_params(**{name: value for name, value in given.items() if value is not None})
    return pick_rows(model, X, y, adjacency, n)


def pick_rows(
    model: DSGCClassifier, X: Data, y: Labels | None, adjacency: Graph, n: int
) -> np.ndarray:
    """``suggest`` with this very ``model``, which is left fitted if there is enough to fit on."""
    check_int("n", n)
    check_same_order(X, y=(y := labels_of(X, y)))
    if model.classes is not None:
        return model.fit(X, y, adjacency).suggest(n)
    codes = None
    if y is not None:
        y = list(y) if isinstance(y, Iterator) else y
        (found, codes, _), _ = model._read_labels(y, min_classes=0)
        if len(found) > 1 and codes.max() >= 0:
            return model.fit(X, y, adjacency).suggest(n)
    with model._run() as run:
        collection, method, _ = model._prepare(X, adjacency, run, codes)
        if codes is None:
            codes = np.full(len(collection), -1)
        embed = Trainer(collection, method, run).embed
        return pick_uncertain(embed, None, codes >= 0, collection.first, n, model.random_state)
