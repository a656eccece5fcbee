"""A fitted classifier's or clustering's results, in the one form that the report reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..classifier import DSGCClassifier
from ..clustering import DSGCClustering
from ..errors import InputError, InputTypeError
from ..features.run import Run
from ..features.walk import node_filter

N_WORDS, N_TYPICAL = 10, 3


class Level(NamedTuple):
    """One way to group the documents: by class, or by the clusters of a level."""

    codes: np.ndarray
    """Each document's place in ``names``."""
    names: list[str]
    words: list[list[str]]


@dataclass(frozen=True)
class Outcome:
    supervised: bool
    levels: list[Level]
    """Coarse to fine."""
    main: int
    given: np.ndarray
    """Whether each document came with its label."""
    uninformed: np.ndarray
    outliers: np.ndarray
    certainty: np.ndarray
    """From 0 to 1: a classifier's confidence, or a clustering's margin."""
    typical: list[np.ndarray]
    """The rows of a few documents of each group."""
    summary: str
    embedded: bool
    """Whether an encoder's vectors, or the user's, stood beside the words."""
    vectors: Callable[[np.ndarray], np.ndarray]
    """Some documents as the model sees them, with its links and its encoder."""

    @property
    def codes(self) -> np.ndarray:
        return self.levels[self.main].codes

    @property
    def names(self) -> list[str]:
        return self.levels[self.main].names

    @property
    def words(self) -> list[list[str]]:
        return self.levels[self.main].words


def read_outcome(model: Any) -> Outcome:
    """What ``model`` made of the documents that it was fitted on."""
    if not isinstance(model, DSGCClassifier | DSGCClustering):
        raise InputTypeError(
            f"model must be a fitted DSGCClassifier or DSGCClustering; got a {type(model).__name__}"
        )
    check_is_fitted(model)
    if not hasattr(model, "labelled_" if isinstance(model, DSGCClassifier) else "margins_"):
        raise InputError("model was saved without its results for the documents; fit it again")
    return _classified(model) if isinstance(model, DSGCClassifier) else _clustered(model)


def _classified(model: Any) -> Outcome:
    codes, certainty = model.label_distributions_.argmax(axis=1), model.confidence_
    names, words = list(map(str, model.classes_)), list(model.top_words(N_WORDS).values())
    collection = model._documents.collection
    order = collection.distinct[np.argsort(-certainty[collection.distinct], kind="stable")]
    return Outcome(
        supervised=True,
        levels=[Level(codes, names, words)],
        main=0,
        given=model.labelled_,
        uninformed=model.uninformed_,
        outliers=np.zeros(len(codes), bool),
        certainty=certainty,
        typical=[order[codes[order] == code][:N_TYPICAL] for code in range(len(names))],
        summary=model.summary_,
        embedded=model._has_embeddings,
        vectors=partial(model._model.head.embed, model._views(collection)),
    )


def _clustered(model: Any) -> Outcome:
    def vectors(rows: np.ndarray) -> np.ndarray:
        projection = model._projection
        G = node_filter(model._restored(projection.walk), projection.graph)
        return model._tree.wide(projection.points(G, Run(n_threads=model.n_threads))[rows])

    levels = zip(model.levels_, model._level_names(), model._keywords, strict=True)
    return Outcome(
        supervised=False,
        levels=[Level(*level) for level in levels],
        main=model.level_,
        given=np.zeros(len(model.labels_), bool),
        uninformed=model.uninformed_,
        outliers=model.outliers_,
        certainty=model.margins_,
        typical=model.typical_documents(N_TYPICAL),
        summary=model.summary_,
        embedded=model._has_embeddings,
        vectors=vectors,
    )
