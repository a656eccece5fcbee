"""Checking a fitted classifier, and its labels, against what people say."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..classify.audit import Audit, audit
from ..classify.model import Prediction
from ..classify.outputs import indicators
from ..classify.suspects import Suspects, rank_suspects
from ..classify.training import Trainer
from ..devices import to_numpy
from ..validation.label_sets import Labelling, read_labels
from ..validation.options import check_float, check_int
from .inputs import Data, Graph, Label, Labels, check_no_new_documents
from .predicting import Predictor


class Checker(Predictor):
    """The part of ``DSGCClassifier`` that tests it."""

    unlabelled: Label | None

    @property
    def min_confidence_(self) -> float | None:
        """The confidence from which an audit lets a prediction be accepted, if one has set it."""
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

    def audit_sample(self, n: int = 300, *, random_state: int = 0) -> np.ndarray:
        """Up to ``n`` unlabelled rows, drawn at random, to answer for ``audit``."""
        return draw_rows(self._fitted_documents("an audit").codes < 0, n, random_state)

    def audit(
        self,
        rows: Sequence[int] | np.ndarray,
        y: Labels,
        *,
        precision: float | None = None,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
    ) -> Audit:
        """Measure the accuracy from the true labels ``y`` of ``rows``, which were drawn at random.

        The rows are unlabelled fitted documents, or else new ones of ``X``. An answer that is
        missing, or is none of the classes, counts as a mistake. A ``precision`` such as 0.95 sets
        ``min_confidence_``, which is saved with the model and lapses with the next fit.
        """
        if X is not None:
            X = list(X) if isinstance(X, Iterator) else X
            unseen = ~self._recognise(X)[1]
            return self._audit(self._predict_new(X, adjacency, links), unseen, rows, y, precision)
        check_no_new_documents(adjacency=adjacency, links=links)
        fitted = self._fitted_documents("an audit of the fitted documents")
        return self._audit(fitted.prediction, fitted.codes < 0, rows, y, precision)

    def _audit(
        self,
        prediction: Prediction,
        eligible: np.ndarray,
        rows: Sequence[int] | np.ndarray,
        y: Labels,
        precision: float | None,
    ) -> Audit:
        if precision is not None and not 0 < check_float("precision", precision) < 1:
            raise ValueError(f"precision must be between 0 and 1, such as 0.95; got {precision}")
        rows, output, probabilities = to_numpy(rows), self._model.output, prediction.probabilities
        if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu":
            raise ValueError("rows must be the numbers of one or more documents")
        if len(np.intersect1d(rows, np.flatnonzero(eligible))) < len(rows):
            raise ValueError(
                "rows must be distinct documents whose labels the model has not seen; "
                "draw them with audit_sample, or leave the labelled documents out of X"
            )
        truth, known = self._answers(self._read_answers(y))
        if len(truth) != len(rows):
            raise ValueError(f"y has {len(truth):,} answers for {len(rows):,} rows")
        right = known & (output.decide(probabilities[rows]) == truth).all(axis=1)
        confidence = output.confidence(probabilities)
        result = audit(confidence[eligible], confidence[rows], right, precision)
        if (guarantee := result.guarantee) is not None:
            unlinked = float(np.mean(~prediction.linked[eligible]))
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

    def _read_answers(self, y: Labels) -> Labelling:
        several = self._model.output.sets is not None
        return read_labels(
            y, multilabel=several, unlabelled=self.unlabelled, columns=self.classes_, min_classes=0
        )

    def _answers(self, found: Labelling) -> tuple[np.ndarray, np.ndarray]:
        """Rows × ``classes_``, and whether each row has a label and only those classes."""
        members = indicators(found.codes, found.sets, len(found.classes))
        same = found.classes.astype(object)[:, None] == self.classes_.astype(object)
        if len(found.classes) and not same.any():
            raise ValueError(
                f"no answer is one of the classes: one is {found.classes.tolist()[0]!r}, and a "
                f"class is {self.classes_.tolist()[0]!r}"
            )
        truth = members @ same
        return truth, truth.sum(axis=1) == np.maximum(members.sum(axis=1), 1)

    def _suspects(self, n: int | None = None) -> Suspects:
        self._check_fitted()
        if not self._model.bases:
            raise ValueError("suspect labels need the default head, and not the paper's")
        fitted, model = self._fitted_documents("suspect_labels"), self._model
        trainer = Trainer.resumed(self._views(fitted.collection), texts=model.texts)
        found = rank_suspects(trainer, fitted.codes, model.output.sets, len(self.classes_))
        return Suspects(*(part[:n] for part in found))


def draw_rows(eligible: np.ndarray, n: int, seed: int) -> np.ndarray:
    """Up to ``n`` of the ``eligible`` rows, shuffled. A smaller draw starts a larger one."""
    rows, n = np.flatnonzero(eligible), check_int("n", n)
    # Apart from the stream of default_rng(seed), with which people draw their labels.
    return np.random.default_rng([check_int("random_state", seed, minimum=0), 1]).permutation(rows)[
        :n
    ]
