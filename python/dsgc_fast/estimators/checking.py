"""Checking a fitted classifier, and its labels, against what people say."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..classify.model import Prediction
from ..classify.training import Trainer
from ..devices import to_numpy
from ..errors import InputError
from ..review.audit import RULED_OUT, Audit
from ..review.audit_answers import SampleAnswers, check_typical, score
from ..review.audit_rates import Answered
from ..review.audit_sample import Strata
from ..review.guarantee import acceptable
from ..review.suspects import Suspects, rank_suspects
from ..validation.frames import Index
from ..validation.label_sets import read_answers
from ..validation.options import check_float, check_int
from ..validation.order import check_answer_order, check_same_order
from .identity import Identities
from .inputs import Classes, Data, Graph, Label, Labels, check_no_new_documents
from .predicting import Predictor


class Checker(Predictor):
    """The part of ``DSGCClassifier`` that tests it."""

    classes: Classes
    unlabelled: Label | None
    _pandas_index: Index
    _audit_seed = 0
    """That of the last ``audit_sample``, by which ``audit`` knows the sample again."""

    @property
    def min_confidence_(self) -> float | None:
        """The threshold that an audit set, if any. ``accepts`` applies it, with the whole rule."""
        self._check_fitted()
        guarantee = self._model.guarantee
        return guarantee and guarantee.min_confidence

    def suspect_labels(
        self, n: int = 10, *, return_guesses: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The ``n`` rows whose given label is most likely wrong, worst first. It takes five fits.

        With ``return_guesses``, also what a fit that did not see each label gives its row.
        """
        found = self._suspects(check_int("n", n))
        if not return_guesses:
            return found.rows
        several = self._model.output.sets is not None
        return found.rows, found.decisions if several else self.classes_[found.decisions.argmax(1)]

    def accepts(
        self, X: Data | None = None, adjacency: Graph = None, links: Graph = None
    ) -> np.ndarray:
        """Whether the audit accepts each fitted document's label, or each new one's of ``X``.

        A prediction needs a confidence of ``min_confidence_``, and must not be novel or uninformed.
        """
        self._check_fitted()
        if (guarantee := self._model.guarantee) is None:
            raise InputError("no audit has set a threshold; call audit with a precision first")
        prediction, given = self._predicted(X, adjacency, links, "accepts with no X")
        return given | guarantee.accepts(prediction)

    def audit_sample(
        self,
        n: int = 300,
        *,
        random_state: int = 0,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
    ) -> np.ndarray:
        """Up to ``n`` unlabelled rows to answer for ``audit``: fitted ones, or new ones of ``X``.

        They are drawn at random, with more of the classes that are seldom predicted, which
        ``audit`` allows for. A larger ``n`` starts with the same rows.
        """
        n, seed = check_int("n", n), check_int("random_state", random_state, minimum=0)
        rows = self._draw(*self._auditable(X, adjacency, links), seed)[:n]
        self._audit_seed = seed
        return rows

    def audit(
        self,
        rows: Sequence[int] | np.ndarray,
        y: Labels,
        *,
        precision: float | None = None,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
        random_state: int = 0,
    ) -> Audit:
        """Measure the accuracy, and each class's precision and recall, from true labels ``y``.

        The ``rows`` come from ``audit_sample``, or are drawn uniformly. They are unlabelled fitted
        documents, or else new ones of ``X``. An answer that is missing, or is none of the classes,
        counts as a mistake. So does a row that is gone from the middle of the sample; for one that
        another process drew with a ``random_state`` over 99, give that. A ``precision`` such as
        0.95 sets the threshold of ``accepts``, which is saved with the model and lapses with the
        next fit.
        """
        if precision is not None and not 0 < check_float("precision", precision) < 1:
            raise InputError(f"precision must be between 0 and 1, such as 0.95; got {precision}")
        seeds = [check_int("random_state", random_state, minimum=0), self._audit_seed]
        prediction, eligible = self._auditable(X, adjacency, links)
        check_same_order(None, rows=rows, y=y)
        rows = to_numpy(rows)
        if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu":
            raise InputError("rows must be the numbers of one or more documents")
        if len(np.intersect1d(rows, np.flatnonzero(eligible))) < len(rows):
            raise InputError(
                "rows must be distinct documents whose labels the model has not seen; "
                "draw them with audit_sample, or leave the labelled documents out of X"
            )
        if X is None:
            check_answer_order(y, rows, self._pandas_index, self.ids_)
        else:
            check_answer_order(y, rows, Identities.read(X, None, None)[0].pandas_index, None)
        truth, known, given = self._read_answers(y)
        if len(truth) != len(rows):
            raise InputError(f"y has {len(truth):,} answers for {len(rows):,} rows")
        answers = SampleAnswers(rows, truth, known, ~given)
        return self._audit(prediction, eligible, answers, precision, dict.fromkeys(seeds))

    def _read_answers(self, y: Labels) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``read_answers``, for this model's classes."""
        return read_answers(
            y,
            self.classes_,
            multilabel=self._model.output.sets is not None,
            unlabelled=self.unlabelled,
            named=self.classes,
        )

    def _predicted(
        self, X: Data | None, adjacency: Graph, links: Graph, user: str
    ) -> tuple[Prediction, np.ndarray]:
        """For the fitted documents or those of ``X``; and whether each one's label was given."""
        if X is None:
            check_no_new_documents(adjacency=adjacency, links=links)
            fitted = self._fitted_documents(user)
            return fitted.prediction, fitted.codes >= 0
        prediction = self._predict_new(X, adjacency, links, novelty=True)
        return prediction, np.zeros(len(prediction.probabilities), bool)

    def _auditable(
        self, X: Data | None, adjacency: Graph, links: Graph
    ) -> tuple[Prediction, np.ndarray]:
        """The documents' prediction, and whether each can test the model."""
        X = list(X) if isinstance(X, Iterator) else X
        prediction, given = self._predicted(X, adjacency, links, "an audit of the fitted documents")
        return prediction, ~(given if X is None else self._recognise(X)[1])

    def _draw(self, prediction: Prediction, eligible: np.ndarray, seed: int) -> np.ndarray:
        """All the ``eligible`` rows, in the order of an audit's sample."""
        if not len(rows := np.flatnonzero(eligible)):
            return rows
        decisions = self._model.output.decide(prediction.probabilities)[rows]
        return rows[Strata.from_decisions(decisions).draw(seed)]

    def _audit(
        self,
        prediction: Prediction,
        eligible: np.ndarray,
        answers: SampleAnswers,
        precision: float | None,
        seeds: Iterable[int],
        ids: Sequence[str] | None = None,
        on_unknown: Callable[[], None] = lambda: None,
    ) -> Audit:
        """``on_unknown`` is called if the answered rows are no sample that is known again."""
        output, rows = self._model.output, np.flatnonzero(eligible)
        decisions = output.decide(prediction.probabilities)[rows]
        confidence = prediction.confidence[rows]
        answers = answers._replace(rows=np.searchsorted(rows, answers.rows))
        strata = Strata.from_decisions(decisions)
        if match := strata.recognise(answers.rows, seeds):
            names = rows.tolist() if ids is None else [ids[row] for row in rows.tolist()]
            answers = answers.for_sample(match.rows, names)
        else:
            on_unknown()
        sample = Answered(answers.rows, strata.weights(answers.rows, match and match.topped_up))
        if precision and not match:
            check_typical(sample, confidence)
        unlinked = float(np.mean(~prediction.linked[rows]))
        confidence = np.where(acceptable(prediction, unlinked)[rows], confidence, RULED_OUT)
        result = score(answers, sample, decisions, confidence, self.classes_.tolist(), precision)
        if (guarantee := result.guarantee) is not None:
            self._model = replace(self._model, guarantee=guarantee._replace(unlinked=unlinked))
        return result

    def _recognise(self, X: Data) -> tuple[bool, np.ndarray]:
        """Whether ``X`` is the fitted documents, in order; and which of its rows had a label.

        Of a narrow matrix, or with the paper's head, only a model that has its documents can tell.
        """
        self._check_fitted()
        with self._run(fitting=False) as run:
            read = self._read_new(X, None, run)
        texts, fitted = self._model.labelled_texts, self._documents
        if texts is not None:
            same = fitted is not None and np.array_equal(
                read.fingerprints, fitted.collection.fingerprints
            )
            return same, np.isin(read.fingerprints, texts.fingerprints)
        if fitted is None:
            return False, np.zeros(len(read), bool)
        weights = np.random.default_rng(0).random(read.X.shape[1])
        new, old = ((each.X @ weights).astype(np.float32) for each in (read, fitted.collection))
        return np.array_equal(new, old), np.isin(new, old[fitted.codes >= 0])

    def _suspects(self, n: int | None = None) -> Suspects:
        self._check_fitted()
        if not self._model.bases:
            raise InputError("suspect labels need the default head, and not the paper's")
        fitted, model = self._fitted_documents("suspect_labels"), self._model
        trainer = Trainer.resumed(self._views(fitted.collection), texts=model.texts)
        found = rank_suspects(trainer, fitted.codes, model.output.sets, len(self.classes_))
        return Suspects(*(part[:n] for part in found))
