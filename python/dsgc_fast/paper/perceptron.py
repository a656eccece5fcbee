"""The paper's classifier: its trainer, and its head, which needs neither F nor torch to apply."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from ..classify.model import ClassifierOptions, Model
from ..classify.scorer import Credit
from ..classify.summary import describe_walk
from ..classify.supervision import Supervision, balanced_weights
from ..classify.training import Trainer
from ..devices import DENSE_ADVANTAGE, torch_threads
from ..errors import InputError
from ..features.basis import Basis
from ..features.collection import X_SOURCE, Rows
from ..features.memory import (
    SAMPLE_THEN_PREDICT,
    TORCH,
    Size,
    Targets,
    check_memory,
    classifier_bytes,
)
from ..features.run import Run
from ..features.texts import FeaturePlan
from ..features.views import Views
from ..features.walk import Powers, Walk
from ..linalg.rows import squared_lengths
from ..text.tfidf import PAPER_TEXT
from ..validation.label_sets import Labelling

# The columns that go through Z in the course of a fit: forward and back, for each unit and epoch.
_COLUMNS = 2 * 64 * 200


@dataclass(frozen=True)
class Perceptron:
    """Logits ``relu(G X W + b₁) W₂ + b₂``, with F already in W and a G of one depth."""

    weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    bias: np.ndarray

    def logits(self, views: Views, codes: np.ndarray) -> np.ndarray:
        return self.embed(views) @ self.output_weights + self.bias

    def embed(self, views: Views, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        (signal,) = views.smooth(views.run.multiply(views.collection.X, self.weights))
        return np.maximum(signal[rows] + self.hidden_bias, 0)

    def column_weights(
        self, bases: Sequence[Basis], single_words: Mapping[str, Rows], run: Run
    ) -> np.ndarray:
        return self.weights @ self.output_weights

    def explain(self, views: Views, codes: np.ndarray, row: int, contrast: np.ndarray) -> Credit:
        # The network is linear as long as the same hidden units are active.
        (reach,), X = views.reach(row), views.collection.X
        averaged = X.T @ reach
        active = averaged @ self.weights + self.hidden_bias > 0
        slopes = self.weights @ (active * (self.output_weights @ contrast))
        return Credit({X_SOURCE: averaged * slopes}, reach * (X @ slopes))

    def knows(self, views: Views) -> np.ndarray:
        return squared_lengths(views.collection.X) > 0


class PaperTrainer(Trainer):
    """Trains the perceptron on the paper's features, in which copies are not noted."""

    plan = FeaturePlan(text=PAPER_TEXT, copies=False)
    estimates_accuracy = False
    neighbours = 0

    @classmethod
    def check_size(
        cls, options: ClassifierOptions, targets: Targets, size: Size, *, saved: bool
    ) -> None:
        if options.multilabel:
            raise InputError("the paper's head gives one class a document; drop multilabel or head")
        if size.encoded or targets.named:
            raise InputError("the paper's method takes no encoder, no vectors and no class names")
        needed = classifier_bytes(size, targets, streams=False) + TORCH
        check_memory(needed, size, options.memory_limit, SAMPLE_THEN_PREDICT)

    @property
    def blends(self) -> bool:
        return self.walk.n_depths > 1

    def limits(self) -> AbstractContextManager[None]:
        return self.run.limits()

    def train(self, labelling: Labelling, class_weights: np.ndarray | None) -> Model:
        from .mlp import train_mlp

        (classes, codes, _, taught, _), collection, run = labelling, self.collection, self.run
        rows = np.flatnonzero(codes >= 0)
        targets = codes[rows]
        weights = balanced_weights(targets) if class_weights is None else class_weights[targets]
        with self.limits():
            views = Views(collection, (), self._one_depth(codes), run)
            Z = run.convolve(collection.X, views.steps[0], collection.F)
            work = min(Z.work, len(rows) * Z.shape[1] / DENSE_ADVANTAGE) * _COLUMNS
            Z = Z.to(run.placed(work, needs_float64=False).device)
            rng = np.random.default_rng(self.seed)
            with torch_threads(run.n_threads):
                first, *rest = train_mlp(Z, rows, targets, weights, rng=rng, progress=run.progress)
            head = Perceptron(run.apply(collection.F, first), *rest)
            model = Model(
                options=self.options,
                space=self.space,
                classes=classes,
                head=head,
                walk=views.walk,
                prior=np.bincount(targets) / len(rows),
                taught=taught is not None,
                summary=replace(self.summary, head=_describe(views, len(rows))),
            )
            fitted = model.predict_fitted(views, labelling, head.logits(views, codes))
        return replace(model, fitted=fitted)

    def _one_depth(self, codes: np.ndarray) -> Walk:
        """The walk; or of several depths, the median one by the default head's shares."""
        if not isinstance(self.walk, Powers) or self.walk.n_depths == 1:
            return self.walk
        labels = Supervision.from_codes(self.collection, codes, np.random.default_rng(self.seed))
        median = np.argmax(np.cumsum(self.view_shares(labels).sum(axis=0)) >= 0.5)
        return Powers((sum(self.walk.orders[: median + 1]),))


def _describe(views: Views, n_labels: int) -> str:
    links = describe_walk(views.walk, has_links=views.collection.graph.nnz > 0)
    words = "" if views.collection.F is None else " Words are averaged with related ones."
    return (
        f"{links}{words} The paper's perceptron was trained on {n_labels:,} labels; "
        "it gives no estimate of its accuracy."
    )
