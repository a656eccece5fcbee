"""The defaults with ``encoder="auto"``: on labels, on class names, and distilled."""

import numpy as np
from sklearn.preprocessing import normalize

import dsgc_fast as dsgc
from dsgc_fast.encoders.choice import Machine, choose
from dsgc_fast.progress import Progress
from dsgc_fast.validation.labels import read_classes

from ..data import class_names, load_graph
from ..trials import Trials
from .scores import LABELS, accuracies, predictor

DISTILLED_ROWS = 2_000


def _trials(name: str, **options: object) -> Trials:
    return Trials(*load_graph(name), **{"encoder": "auto"} | options)


def _accuracies(trials: Trials, counts: tuple[int, ...] = LABELS) -> dict[str, float]:
    return {str(count): 100 * trials.mean_accuracy(count) for count in counts}


def with_labels(name: str) -> dict[str, dict[str, float]]:
    peer = accuracies(predictor("encoder", name), load_graph(name).labels)
    return {"With the encoder": _accuracies(_trials(name)), "Peer": peer}


def with_names(name: str) -> dict[str, float | dict[str, float]]:
    texts, labels, _ = load_graph(name)
    names, none = class_names(name), np.zeros(len(texts), bool)
    encoder = choose("auto", texts, Machine(None, 2, True), for_labels=True)
    both = (encoder.vectors(each, Progress(False)) for each in (texts, read_classes(names).texts))
    of_texts, of_names = (normalize(vectors - vectors.mean(axis=0)) for vectors in both)
    cosines = of_texts @ of_names.T
    named = _trials(name, classes=names)
    return {
        "Names": 100 * named.accuracy(none),
        "Nearest name": 100 * np.mean(cosines.argmax(axis=1) == labels),
        "Names and labels": _accuracies(named, LABELS[:1]),
    }


def distilled(name: str) -> dict[str, dict[str, float]]:
    """Each fit is whole, since the labelled rows are among those encoded."""
    texts, labels, adjacency = load_graph(name)
    model = dsgc.DSGCClassifier(encoder="auto", distil=DISTILLED_ROWS)
    return {
        "Distilled": accuracies(lambda y: model.fit(texts, y, adjacency).transduction_, labels),
    }
