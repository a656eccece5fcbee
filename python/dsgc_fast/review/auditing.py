"""The steps of an audit: drawing its sample, knowing it again, and scoring the answers.

``eligible`` is a mask of the documents that can test the model, since it has not seen their labels.
For the pool of a corpus, ``counts`` says how many documents each eligible row stands for.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..classify.model import Model
from ..devices import to_numpy
from ..errors import InputError
from ..progress import warn
from ..tables.documents import Documents, Label, Labels
from ..tables.predictions import Predictions
from ..validation.documents import check_answer_order, check_same_order
from ..validation.labels import plain_name
from .audit import RULED_OUT, Answered, Audit, Baseline, audit_class, coverage_levels
from .audit_sample import Match, Strata
from .guarantee import acceptable

# In standard errors. A random sample's mean confidence is so high about once in 30,000.
MAX_EXCESS = 4


class SampleAnswers(NamedTuple):
    rows: np.ndarray
    truth: np.ndarray
    """Rows × classes."""
    known: np.ndarray
    """Whether each row has an answer, of none but the model's classes."""
    blank: np.ndarray

    @classmethod
    def from_arguments(
        cls,
        rows: ArrayLike,
        y: Labels,
        model: Model,
        predictions: Predictions,
        eligible: np.ndarray,
    ) -> Self:
        """From the arguments of ``DSGCClassifier.audit``, which are checked."""
        check_same_order(None, rows=rows, y=y)
        rows = to_numpy(rows)
        if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu":
            raise InputError("rows must be the numbers of one or more documents")
        if len(np.intersect1d(rows, np.flatnonzero(eligible))) < len(rows):
            raise InputError(
                "rows must be distinct documents whose labels the model has not seen; "
                "draw them with audit_sample, or leave the labelled documents out of X"
            )
        check_answer_order(y, rows, predictions.index, predictions.ids)
        truth, known, given = model.read_answers(y)
        if len(truth) != len(rows):
            raise InputError(f"y has {len(truth):,} answers for {len(rows):,} rows")
        return cls(rows, truth, known, ~given)

    @classmethod
    def from_cells(cls, cells: Mapping[int, Sequence[str]], model: Model, name: str) -> Self:
        """From the labels that the file ``name`` has for each row, however they are spelled."""
        exact = {str(label): code for code, label in enumerate(model.classes.tolist())}
        alike = {plain_name(label): code for label, code in exact.items()}
        counts = Counter(chain.from_iterable(cells.values()))
        codes = {label: exact.get(label, alike.get(plain_name(label), -1)) for label in counts}
        if max(codes.values(), default=-1) < 0:
            raise InputError(f"{name} has none of the model's classes; fill in its column 'label'")
        blank = np.array([not labels for labels in cells.values()])
        if blank.any():
            warn(
                f"rows with no answer count as mistakes, since hard rows get skipped: "
                f"{blank.sum():,}. To audit fewer, delete rows from the end of the sample as it "
                "was drawn"
            )
        if others := [label for label, _ in counts.most_common() if codes[label] < 0]:
            listed = ", ".join(map(repr, others[:5]))
            warn(f"answers that are no class count as mistakes: {listed}")
        # The last column stands for any answer that the model cannot give.
        table = np.zeros((len(cells), len(exact) + 1), bool)
        for at, labels in enumerate(cells.values()):
            is_possible = len(labels) < 2 or model.multilabel
            table[at, [codes[label] for label in labels] if is_possible else -1] = True
        return cls(np.array(list(cells)), table[:, :-1], ~table[:, -1] & ~blank, blank)

    def for_sample(self, drawn: np.ndarray, names: Sequence[object]) -> Self:
        """The answers of the rows that were ``drawn``, and a blank for each that is gone."""
        gone, kept = drawn[~np.isin(drawn, self.rows)], np.isin(self.rows, drawn)
        if len(gone):
            warn(
                f"rows that were drawn and are gone count as mistakes: {len(gone):,}, such as "
                f"{names[gone[0]]!r}. Draw the sample again to answer them. To audit fewer, "
                "delete rows from the end of the sample as it was drawn"
            )
        if not kept.all():
            warn(
                f"rows that are not of this model's sample are left out: {(~kept).sum():,}, such "
                f"as {names[self.rows[~kept][0]]!r}. To audit more, draw a larger sample"
            )
        return self._replace(
            rows=np.r_[self.rows[kept], gone],
            truth=np.pad(self.truth[kept], [(0, len(gone)), (0, 0)]),
            known=np.pad(self.known[kept], (0, len(gone))),
            blank=np.pad(self.blank[kept], (0, len(gone)), constant_values=True),
        )


def recognise(model: Model, documents: Documents) -> tuple[bool, np.ndarray]:
    """Whether ``documents`` are the fitted ones, in order; and which of them had a label.

    Of a narrow matrix, or with the paper's head, only a model that has its documents can tell.
    """
    read, texts, fitted = model.read(documents), model.labelled_texts, model.fitted
    if texts is not None:
        same = fitted and np.array_equal(read.fingerprints, fitted.collection.fingerprints)
        return bool(same), np.isin(read.fingerprints, texts.fingerprints)
    if fitted is None:
        return False, np.zeros(len(read), bool)
    weights = np.random.default_rng(0).random(read.X.shape[1])
    new, old = ((each.X @ weights).astype(np.float32) for each in (read, fitted.collection))
    return np.array_equal(new, old), np.isin(new, old[fitted.codes >= 0])


def draw_for_audit(
    predictions: Predictions, eligible: np.ndarray, seed: int, counts: np.ndarray | None = None
) -> np.ndarray:
    """All the ``eligible`` rows, in the order of the draw. Any start of it is a sample."""
    if not len(rows := np.flatnonzero(eligible)):
        return rows
    return rows[Strata.from_decisions(predictions.indicators[rows], counts).draw(seed)]


def match_sample(
    predictions: Predictions,
    eligible: np.ndarray,
    rows: np.ndarray,
    seeds: Iterable[int],
    counts: np.ndarray | None = None,
) -> Match | None:
    """The sample that the answered ``rows`` come from, if ``draw_for_audit`` drew it."""
    places = np.searchsorted(np.flatnonzero(eligible), rows)
    return Strata.from_decisions(predictions.indicators[eligible], counts).recognise(places, seeds)


def run_audit(
    predictions: Predictions,
    eligible: np.ndarray,
    answers: SampleAnswers,
    match: Match | None,
    precision: float | None,
    counts: np.ndarray | None = None,
) -> Audit:
    """Score ``answers``, whose sample is ``match``. A ``precision`` gives the audit a guarantee."""
    rows = np.flatnonzero(eligible)
    decisions, confidence = predictions.indicators[rows], predictions.confidence[rows]
    answers = answers._replace(rows=np.searchsorted(rows, answers.rows))
    if match:
        ids = predictions.ids
        names = rows.tolist() if ids is None else list(compress(ids, eligible))
        answers = answers.for_sample(match.rows, names)
    strata = Strata.from_decisions(decisions, counts)
    weights = strata.weights(answers.rows, match and match.topped_up)
    sample = Answered(answers.rows, weights, strata.counts)
    if precision and not match:
        _check_typical(sample, confidence)
    unlinked = sample.mean(~predictions.linked[rows])
    confidence = np.where(acceptable(predictions, unlinked)[rows], confidence, RULED_OUT)
    right = answers.known & (decisions[sample.rows] == answers.truth).all(axis=1)
    classes = predictions.classes.tolist()
    columns = zip(classes, np.ascontiguousarray(decisions.T), answers.truth.T, strict=True)
    return Audit(
        coverage_levels(confidence, sample, right),
        precision,
        {name: audit_class(sample, given, true, answers.blank) for name, given, true in columns},
        _baseline(answers, sample, classes),
        unlinked,
    )


def _baseline(answers: SampleAnswers, sample: Answered, classes: Sequence[Label]) -> Baseline:
    n_labels = np.where(answers.known, answers.truth.sum(axis=1), -1)
    # A column for each class as the whole answer, and a last one for no class.
    whole = np.c_[answers.truth & (n_labels == 1)[:, None], n_labels == 0]
    shares = np.average(whole, axis=0, weights=sample.weights[sample.rows])
    return Baseline([*classes, None][shares.argmax()], float(shares.max()))


def _check_typical(sample: Answered, confidence: np.ndarray) -> None:
    """Refuse rows of unknown origin that the model is surer of than of any random sample."""
    weights, centred = sample.weights[sample.rows], confidence - sample.mean(confidence)
    excess = np.average(centred[sample.rows], weights=weights)
    error = np.sqrt(sample.mean(centred**2) * sample.weights.max() / weights.sum())
    if excess > MAX_EXCESS * error + 1e-9:
        raise InputError(
            "the answered rows are no random sample, as the model is far surer of them than of "
            "the rest, so they can guarantee nothing; draw a sample, and answer all of it"
        )
