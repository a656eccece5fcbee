"""``Model``: a whole fitted classifier, and ``ClassifierOptions``, which ask for one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, Protocol

import numpy as np

from ..errors import InputError
from ..features.basis import MIN_COLUMNS_FOR_ANGLES, Basis
from ..features.collection import Collection, Rows
from ..features.neighbours import nearest_links
from ..features.options import FeatureOptions
from ..features.packed import views_of
from ..features.run import Run
from ..features.space import FeatureSpace
from ..features.views import Views
from ..features.walk import STILL, Custom, Walk
from ..linalg.rows import squared_lengths
from ..tables.documents import (
    Classes,
    Data,
    Documents,
    Graph,
    Label,
    Labels,
    Origin,
    labelled_documents,
)
from ..tables.graph import link_matrix
from ..tables.ids import Id
from ..tables.predictions import Predictions
from ..validation.label_sets import Answers, Labelling, read_answers
from .estimate import Estimate, measure_name
from .folded import Folded, FoldedCache, can_fold
from .novelty import Survey
from .outputs import OneClass, SeveralClasses, indicators
from .scorer import Credit
from .stack import Stack
from .summary import Summary
from .supervision import LabelledTexts, Supervision


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(FeatureOptions):
    """The keywords of ``DSGCClassifier``, which describes them."""

    head: str = "auto"
    classes: Classes = None
    multilabel: bool = False
    class_weight: Literal["balanced"] | Mapping[Label, float] | None = None
    unlabelled: Label | None = -1

    def read(
        self,
        X: Data,
        y: Labels | None = None,
        adjacency: Graph = None,
        *,
        ids: Iterable[Id] | None = None,
        min_classes: int = 2,
    ) -> Documents:
        """The arguments of a fit, with ``y`` read as these options say."""
        self.check_not_lost()
        return labelled_documents(
            X,
            y,
            adjacency,
            ids=ids,
            classes=self.classes,
            multilabel=self.multilabel,
            unlabelled=self.unlabelled,
            min_classes=min_classes,
            n_threads=self.n_threads,
        )


class Head(Protocol):
    """What turns views into logits: the default ``Stack``, or the paper's perceptron."""

    def logits(self, views: Views, codes: np.ndarray) -> np.ndarray: ...
    def embed(self, views: Views, rows: np.ndarray) -> np.ndarray: ...
    def knows(self, views: Views) -> np.ndarray: ...
    def explain(
        self, views: Views, codes: np.ndarray, row: int, contrast: np.ndarray
    ) -> Credit: ...
    def column_weights(
        self, bases: Sequence[Basis], single_words: Mapping[str, Rows], run: Run
    ) -> np.ndarray: ...


class Guarantee(NamedTuple):
    """What an audit found, and ``review.guarantee`` applies."""

    precision: float
    min_confidence: float
    """Infinite if no row can be accepted."""
    unlinked: float = 1.0
    """The share of the audited table's documents that had no link."""
    coverage: float = 0.0
    """The share of them that are accepted."""
    by_teacher: bool = False
    """Whether a teacher answered the audit, so that ``precision`` is agreement with it."""


class GroupThresholds(NamedTuple):
    """A filter's threshold for each value of a field, as log-odds. ``predict`` does not use it."""

    field: str
    by_value: dict[str, float]
    other: float
    """The threshold of every other value."""


@dataclass
class Fitted:
    """What a model keeps of the documents that it was fitted on."""

    collection: Collection
    codes: np.ndarray
    """The code of each given label, or -1."""
    predictions: Predictions
    """With the given labels in place. ``pipeline.predict`` adds the novelty and the rest."""
    labels: Supervision | None = None
    """Those that the default head learned from. A file does not hold them."""
    cached_survey: Survey | None = None
    """Worked out from ``labels`` on first use, and shared by the copies of the model."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    options: ClassifierOptions
    space: FeatureSpace
    classes: np.ndarray
    head: Head
    bases: Sequence[Basis] = ()
    walk: Walk
    neighbours: int = 0
    """How many of the nearest fitted rows each row is linked to."""
    prior: np.ndarray
    output: OneClass | SeveralClasses = field(default_factory=OneClass)
    labelled_texts: LabelledTexts | None = None
    estimate: Estimate | None = None
    taught: bool = False
    """Whether a teacher gave some of its labels. ``estimate`` is then of agreement with those."""
    summary: Summary = field(default_factory=Summary)
    guarantee: Guarantee | None = None
    group_thresholds: GroupThresholds | None = None
    fitted: Fitted | None = None
    """``None`` if the model was saved without its documents."""
    ids: Sequence[Id] | None = None
    origin: Origin = field(default_factory=Origin)
    stored_survey: Survey | None = None
    """Set in a loaded model or a worker's copy, which cannot work it out. See ``review.survey``."""
    folded_cache: FoldedCache = field(default_factory=FoldedCache)

    @property
    def folded(self) -> Folded | None:
        """The table for texts without links, if the model can be folded into one."""
        sources = self.space.texts
        if sources is None or self.neighbours or not isinstance(self.head, Stack):
            return None
        if self.head.network or not can_fold(self.bases, sources):
            return None
        return self.folded_cache.get(self.head, self.bases, sources)

    @property
    def multilabel(self) -> bool:
        return self.output.sets is not None

    @property
    def measure(self) -> str:
        """The name of a figure that is measured against its labels."""
        return measure_name(self.taught)

    @property
    def takes_texts(self) -> bool:
        return self.space.takes_texts

    @property
    def takes_matrix(self) -> bool:
        return self.space.takes_matrix

    def require_fitted(self, user: str) -> Fitted:
        """``fitted``, or an error that names the ``user`` that needs it."""
        if self.fitted is None:
            raise InputError(
                f"{user} needs the fitted documents, but the model was saved without them; "
                "save it with documents=True"
            )
        return self.fitted

    def views(self, collection: Collection) -> Views:
        walk = self.options.restore(self.walk)
        return views_of(collection, self.bases, walk, Run(n_threads=self.options.n_threads))

    def embedder(self, views: Views | None = None) -> Callable[[np.ndarray], np.ndarray]:
        """A function from fitted rows to their vectors, as the head sees them.

        ``views`` are the fit's, if they are at hand.
        """
        views = views or self.views(self.require_fitted("embedding").collection)
        return partial(self.head.embed, views)

    def read(self, documents: Documents) -> Collection:
        """New documents in the fitted columns."""
        with self.options.run(fitting=False) as run:
            return self.space.read(documents, run, self.options.encoder)

    def new_views(self, documents: Documents, links: Graph = None) -> tuple[Views, np.ndarray]:
        """Views that end with new ``documents``, and the codes of any fitted ones before them."""
        collection, codes = self.read(documents), np.zeros(0, np.intp)
        links = documents.links if links is None else links
        if links is not None or (self.neighbours and self.fitted):
            fitted = self.require_fitted("links")
            old, codes = fitted.collection, fitted.codes
            outward = both_ways = link_matrix(links, len(collection), len(old))
            if self.neighbours and self.bases:
                # These run one way, so that a new row changes no other row.
                with self.options.run(fitting=False) as run:
                    near = nearest_links(self.bases[-1], old.X, collection.X, self.neighbours, run)
                outward = both_ways.maximum(near)
            collection = old.extended(collection, both_ways, outward)
        views = self.views(collection)
        if isinstance(views.walk, Custom) and not collection.graph.nnz:
            views = replace(views, walk=STILL)
        return views, codes

    def predict(
        self, views: Views, codes: np.ndarray, logits: np.ndarray | None = None
    ) -> Predictions:
        """For every document of ``views``. Any ``logits`` are the head's, and are overwritten."""
        if logits is None:
            logits = self.head.logits(views, codes)

        def without_links(rows: np.ndarray) -> np.ndarray:
            return self.head.logits(views.without_links(rows), rows[:0])

        known, fingerprints = self._has_content(views), views.collection.fingerprints
        return self.conclude(logits, known, fingerprints, (views.linked, without_links))

    def conclude(
        self,
        logits: np.ndarray,
        known: np.ndarray,
        fingerprints: np.ndarray,
        links: tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]] | None = None,
    ) -> Predictions:
        """From the head's ``logits``, which are overwritten, and whether each row has content.

        ``links`` has whether each row has any, and a function from rows to their logits without.
        """
        if not np.isfinite(logits).all():
            raise InputError("the scores are not finite; scale the values of X down")
        linked = np.zeros(len(logits), bool) if links is None else links[0]
        uninformed, copies = ~(known | linked), np.zeros(len(logits), bool)
        found = self.labelled_texts and self.labelled_texts.find(fingerprints)
        if found and len(rows := found[0]):
            # The labels take the place of what the model makes of the text. Links still count.
            unlinked = logits[rows]
            if links is not None and (some := linked[rows]).any():
                unlinked[some] = links[1](rows[some])
            logits[rows] = self.output.copy_logits(found[1], unlinked) + logits[rows] - unlinked
            uninformed[rows], copies[rows] = False, True
        probabilities = self.output.probabilities(logits, ~copies)
        probabilities[uninformed] = self.prior
        return Predictions(
            self.classes,
            probabilities,
            confidence=self.output.confidence(probabilities, ~(copies | uninformed)),
            uninformed=uninformed,
            linked=linked,
            given=np.zeros(len(logits), bool),
            chosen=self.output.decide(probabilities) if self.multilabel else None,
            copies=None if found is None else copies,
        )

    def predict_fitted(self, views: Views, labels: Labelling, logits: np.ndarray) -> Fitted:
        """The end of a fit: each document's prediction, or its label if it has one."""
        codes = labels.codes
        predictions = replace(self.predict(views, codes, logits), copies=None)
        predictions.set_given(codes >= 0, self.indicators(codes[codes >= 0]))
        return Fitted(
            replace(views.collection, F=None), codes, predictions.with_taught(labels.taught)
        )

    def indicators(self, codes: np.ndarray) -> np.ndarray:
        """Rows × classes: whether each of ``codes`` has each class."""
        return indicators(codes, self.output.sets, len(self.classes))

    def read_answers(self, y: Labels | None) -> Answers:
        """True labels, to set beside this model's predictions."""
        unlabelled = self.options.unlabelled
        if {unlabelled, str(unlabelled)} & set(self.classes.tolist()):  # A table's "-1" can be.
            unlabelled = None
        named = self.options.classes
        return read_answers(
            y, self.classes, multilabel=self.multilabel, unlabelled=unlabelled, named=named
        )

    def _has_content(self, views: Views) -> np.ndarray:
        if self.takes_texts:
            return self.head.knows(views)
        # Among a few measurements, zeros are a value like any.
        X = views.collection.X
        return (squared_lengths(X) > 0) | (X.shape[1] < MIN_COLUMNS_FOR_ANGLES)
