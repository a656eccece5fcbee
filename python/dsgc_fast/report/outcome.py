"""A fitted classifier's or clustering's results, in the one form that the report reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..classify.model import Fitted, Model
from ..cluster.model import Topics
from ..cluster.tree import Results
from ..errors import InputError, InputTypeError
from ..review.explanation import top_words
from ..tables.predictions import Predictions

N_WORDS, N_TYPICAL = 10, 3


class Level(NamedTuple):
    """One way to group the documents: by class, or by the clusters of a level."""

    codes: np.ndarray
    """Each document's place in ``names``."""
    names: list[str]
    words: list[list[str]]


@dataclass(frozen=True)
class Outcome:
    predictions: Predictions | None
    """``None`` for a clustering."""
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
    vectors: Callable[[np.ndarray], np.ndarray]
    """Some documents as the model sees them, with its links and its encoder."""

    @property
    def supervised(self) -> bool:
        return self.predictions is not None

    @property
    def codes(self) -> np.ndarray:
        return self.levels[self.main].codes

    @property
    def names(self) -> list[str]:
        return self.levels[self.main].names

    @property
    def words(self) -> list[list[str]]:
        return self.levels[self.main].words


def fitted_model(model: object) -> Model | Topics:
    """``model`` itself, or the ``model_`` of an estimator."""
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    if not isinstance(found := getattr(model, "model_", model), Model | Topics):
        raise InputTypeError(
            f"model must be a fitted DSGCClassifier or DSGCClustering; got a {type(model).__name__}"
        )
    return found


def read_outcome(model: Model | Topics) -> Outcome:
    """What ``model`` made of the documents that it was fitted on."""
    if isinstance(model, Model) and model.fitted is not None:
        return _classified(model, model.fitted)
    if isinstance(model, Topics) and model.results is not None:
        return _clustered(model, model.results)
    raise InputError("model was saved without its results for the documents; fit it again")


def _classified(model: Model, fitted: Fitted) -> Outcome:
    found, distinct = fitted.predictions, fitted.collection.distinct
    codes, names = found.probabilities.argmax(axis=1), list(map(str, model.classes))
    order = distinct[np.argsort(-found.confidence[distinct], kind="stable")]
    return Outcome(
        predictions=found,
        levels=[Level(codes, names, list(top_words(model, N_WORDS).values()))],
        main=0,
        given=found.given,
        uninformed=found.uninformed,
        outliers=np.zeros(len(codes), bool),
        certainty=found.confidence,
        typical=[order[codes[order] == code][:N_TYPICAL] for code in range(len(names))],
        vectors=model.embedder(),
    )


def _clustered(model: Topics, results: Results) -> Outcome:
    return Outcome(
        predictions=None,
        levels=list(map(Level, results.levels, model.names, model.keywords)),
        main=model.level,
        given=np.zeros(len(results.labels), bool),
        uninformed=results.uninformed,
        outliers=results.outliers,
        certainty=results.margins,
        typical=model.typical_documents(N_TYPICAL),
        vectors=model.vectors,
    )
