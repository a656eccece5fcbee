"""A fitted classifier's or clustering's results, as the report reads them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..classify.model import Fitted, Model
from ..classify.novelty import HIGH
from ..cluster.model import Topics
from ..cluster.tree import Results
from ..errors import InputError, InputTypeError
from ..pipeline import predict
from ..review.explanation import top_words
from ..review.suspects import find_suspects
from ..tables.results import joined_names

N_WORDS, N_TYPICAL, N_LISTED = 10, 3, 10
# Suspect labels take five more fits, which a page waits for up to this many documents.
MAX_REFITTED = 50_000


class Level(NamedTuple):
    """One way to group the documents: by class, or by the clusters of a level."""

    codes: np.ndarray
    """Each document's place in ``names``."""
    names: list[str]
    words: list[list[str]]


@dataclass(frozen=True)
class Outcome:
    """What a classifier and a clustering have in common."""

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
    vectors: Callable[[np.ndarray], np.ndarray]
    """Some documents as the model sees them, with its links and its encoder."""

    @property
    def codes(self) -> np.ndarray:
        return self.levels[self.main].codes

    @property
    def names(self) -> list[str]:
        return self.levels[self.main].names

    def certainty_histogram(self) -> tuple[np.ndarray, np.ndarray]:
        """Counts and edges, for the documents that had no label."""
        return np.histogram(self.certainty[~self.given].clip(0, 1), np.linspace(0, 1, 21))


def fitted_model(model: object) -> Model | Topics:
    """``model`` itself, or the ``model_`` of an estimator."""
    if isinstance(model, Model | Topics):
        return model
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import check_is_fitted

    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    if not isinstance(found := getattr(model, "model_", None), Model | Topics):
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
        supervised=True,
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
        supervised=False,
        levels=list(map(Level, results.levels, model.names, model.keywords)),
        main=model.level,
        given=np.zeros(len(results.labels), bool),
        uninformed=results.uninformed,
        outliers=results.outliers,
        certainty=results.margins,
        typical=model.typical_documents(N_TYPICAL),
        vectors=model.vectors,
    )


class Review:
    """A fitted classifier's estimates, and the rows that most need a person's eye."""

    def __init__(self, model: Model) -> None:
        collection = model.require_fitted("a report").collection
        self.predictions = found = predict(model)
        self.measure = model.measure
        self.estimate, self.guarantee = model.estimate, model.guarantee
        self.n_links = collection.graph.nnz // 2
        self.n_given = found.indicators[found.given].sum(axis=0)
        self.n_accepted = 0 if found.accepted is None else np.sum(found.accepted & ~found.given)

        self.novel = self.suspects = np.zeros(0, np.intp)
        if found.novelty is not None:
            rows = collection.distinct[(found.novel(HIGH) & ~found.uninformed)[collection.distinct]]
            self.novel = rows[np.argsort(-found.novelty[rows], kind="stable")[:N_LISTED]]

        self.too_large = len(found) > MAX_REFITTED
        self.guesses: list[str] = []
        """For each of ``suspects``, what a fit that did not see its label gives it."""
        if model.bases and found.given.any() and not self.too_large:
            rows, guesses, _ = find_suspects(model).contradicted(found)
            self.suspects = rows[:N_LISTED]
            self.guesses = [joined_names(model.classes[some]) for some in guesses[:N_LISTED]]

    def table(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """A record for each of ``rows``: its number, and its columns of the results."""
        columns = self.predictions.take(rows).columns(second_guess=True, spelling=joined_names)
        columns["row"] = rows
        values = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, record, strict=True)) for record in values]
