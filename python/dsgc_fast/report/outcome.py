"""A fitted classifier's or clustering's results, in the one form that the report reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..estimators.classifier import DSGCClassifier
from ..estimators.clustering import DSGCClustering

N_WORDS = 10


@dataclass(frozen=True)
class Outcome:
    supervised: bool
    names: list[str]
    """Of the classes or clusters."""
    words: list[list[str]]
    codes: np.ndarray
    """Each document's place in ``names``."""
    given: np.ndarray
    """Whether each document came with its label."""
    uninformed: np.ndarray
    certainty: np.ndarray
    """From 0 to 1: a classifier's confidence, or a clustering's margin."""
    runners_up: np.ndarray | None
    summary: str
    accuracy: float | None
    embedded: bool
    """Whether an encoder's vectors, or the user's, stood beside the words."""


def read_outcome(model: Any) -> Outcome:
    """What ``model`` made of the documents that it was fitted on."""
    if not isinstance(model, DSGCClassifier | DSGCClustering):
        raise TypeError(
            f"model must be a fitted DSGCClassifier or DSGCClustering; got a {type(model).__name__}"
        )
    check_is_fitted(model)
    if not hasattr(model, "labelled_" if isinstance(model, DSGCClassifier) else "margins_"):
        raise ValueError("model was saved without its results for the documents; fit it again")
    return _classified(model) if isinstance(model, DSGCClassifier) else _clustered(model)


def _classified(model: Any) -> Outcome:
    ranks = np.argsort(-model.label_distributions_, axis=1, kind="stable")
    return Outcome(
        supervised=True,
        names=[str(name) for name in model.classes_],
        words=list(model.top_words(N_WORDS).values()),
        codes=ranks[:, 0],
        given=model.labelled_,
        uninformed=model.uninformed_,
        certainty=model.label_distributions_.max(1),
        runners_up=ranks[:, 1],
        summary=model.summary_,
        accuracy=model.estimated_accuracy_,
        embedded=model._has_embeddings,
    )


def _clustered(model: Any) -> Outcome:
    words = model.top_words(N_WORDS)
    return Outcome(
        supervised=False,
        names=[", ".join(map(str, some[:2])) for some in words],
        words=words,
        codes=model.labels_,
        given=np.zeros(len(model.labels_), bool),
        uninformed=model.uninformed_,
        certainty=model.margins_,
        runners_up=None,
        summary=model.summary_,
        accuracy=None,
        embedded=model._has_embeddings,
    )
