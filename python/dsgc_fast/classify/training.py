"""``Trainer``: from a collection to a trained model, for one set of labels or for many."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..devices import torch_threads
from ..features.basis import fit_bases, ready_basis
from ..features.collection import EMBEDDINGS, Collection
from ..features.links import weigh_links
from ..features.neighbours import NEIGHBOURS, nearest_links, wants_neighbours
from ..features.packed import views_of
from ..features.run import Run
from ..features.views import Views
from ..features.walk import STILL, Powers, Walk
from ..paper.perceptron import Perceptron
from ..text.streamed import Streamed
from .copies import LabelledTexts
from .estimate import Estimate, Tested, estimate_accuracy, is_supported
from .experts import Experts
from .folds import Folds
from .model import Model, Prediction
from .names import ClassNames, Seeds
from .near_copies import fold_groups
from .recipe import Recipe
from .stacking import fit_stack
from .summary import describe_estimate, describe_names, describe_perceptron, describe_stack
from .supervision import Supervision, balanced_weights
from .view_weights import prior_shares, view_shares

# The columns that go through Z in the course of a fit.
_PERCEPTRON_COLUMNS = 2 * 64 * 200
_STACK_COLUMNS = 768


@dataclass(frozen=True)
class Method:
    """What the classifier's options ask for."""

    walk: Walk | None = None
    """``None`` leaves it to the evidence."""
    plain_beside_f: bool = True
    """Whether X is a view beside X F."""
    perceptron: bool = False
    texts: bool = True
    names: ClassNames | None = None
    recipe: Recipe = field(default_factory=Recipe)

    def uncalibrated(self) -> Self:
        """The same predictions in about half the time, with no estimate and a rough confidence."""
        return replace(self, recipe=replace(self.recipe, calibrate=False))


class Trainer:
    """The work that needs no labels is done once, on first use."""

    def __init__(self, collection: Collection, method: Method, run: Run) -> None:
        self.collection, self.method, self.run = collection, method, run
        self.seed = int(run.rng.integers(2**63))
        chooses = method.walk is None and not method.perceptron
        self.neighbours = NEIGHBOURS if chooses and wants_neighbours(collection) else 0
        deep = Powers(method.recipe.orders) if collection.graph.nnz or self.neighbours else STILL
        self.walk = method.walk or deep

    @classmethod
    def resumed(cls, views: Views, *, texts: bool) -> Self:
        """For more fits on the ``views`` of a fitted model."""
        trainer = cls(views.collection, Method(views.walk, texts=texts).uncalibrated(), views.run)
        trainer.views = views
        return trainer

    @cached_property
    def views(self) -> Views:
        collection, recipe = self.collection, self.method.recipe
        # Packed views are the kernels' work, so a card would not repay its start.
        work = 0 if isinstance(collection.X, Streamed) else collection.work * _STACK_COLUMNS
        run = self.run.seeded(self.seed).placed(work)
        with self.limits():
            plans = [(collection.F, recipe.basis)]
            if recipe.plain_basis and collection.F is not None and self.method.plain_beside_f:
                plans.insert(0, (None, recipe.plain_basis))
            bases = fit_bases(collection, plans, run)
            if EMBEDDINGS in collection.sources:
                bases.insert(0, ready_basis(collection, EMBEDDINGS, run))
            if self.neighbours:
                run.progress("Linking similar rows", 0, 0)
                near = nearest_links(bases[-1], collection.X, None, self.neighbours, run)
                graph = collection.graph.maximum(near.maximum(near.T.tocsr()))
                collection = replace(collection, graph=graph)
        return views_of(collection, bases, self.walk, run)

    @cached_property
    def prior_shares(self) -> np.ndarray:
        """The share of each basis (row) and depth (column), before any label is seen."""
        views, evidence = self.views, None
        if self.walk.n_depths > 1:
            with self.limits():
                evidence = weigh_links(views.collection, views.run)
        return prior_shares(len(views.bases), self.walk.n_depths, evidence)

    @cached_property
    def seeds(self) -> Seeds | None:
        if (names := self.method.names) is None:
            return None
        return Seeds.of(self.views, self.prior_shares.sum(axis=0), names, self.method.recipe)

    def embed(self, rows: np.ndarray) -> np.ndarray:
        """The views of ``rows`` side by side, weighed as they are before any label."""
        return self.views.gather(rows, np.sqrt(self.prior_shares.ravel()))

    def train(
        self, codes: np.ndarray, class_weights: np.ndarray | None, sets: np.ndarray | None = None
    ) -> tuple[Model, Views, Prediction]:
        """``codes`` has -1 where there is no label, and ``sets`` the classes of each code if there
        may be several. Without those or names, each class must have a label."""
        with self.limits():
            if not self.method.perceptron:
                return self._stack(codes, class_weights, sets)
            model, views, logits = self._perceptron(codes, class_weights)
            return model, views, model.predict(views, codes, logits)

    def _view_shares(self, labels: Supervision) -> np.ndarray:
        prior = self.prior_shares
        if not self.method.recipe.view_evidence:
            return prior
        return view_shares(self.views.all, labels, prior)

    def supervision(
        self, codes: np.ndarray, sets: np.ndarray | None, rng: np.random.Generator
    ) -> Supervision:
        labels = Supervision.of(self.views.collection, codes, rng, sets)
        if self.seeds is None:
            return labels
        return self.seeds.added_to(labels, self.method.recipe.name_weight)

    def _stack(
        self, codes: np.ndarray, class_weights: np.ndarray | None, sets: np.ndarray | None
    ) -> tuple[Model, Views, Prediction]:
        views, recipe, rng = self.views, self.method.recipe, np.random.default_rng(self.seed)
        recipe = recipe if sets is None else recipe.for_label_sets()
        _ = self.prior_shares  # Before the views are made, which lowers the peak of memory.
        labels = self.supervision(codes, sets, rng)
        self.run.progress("Training", 0, 0)
        folds = Folds.of(labels, fold_groups(views.collection, labels), rng)
        experts = Experts.fit(views, folds, self._view_shares, recipe, rng)
        stacked = fit_stack(views, experts, self.seeds, class_weights, recipe, rng)
        texts, n_codes = self.method.texts, labels.n_classes if sets is None else len(sets)
        noted = texts or views.collection.fingerprints.any()
        model = Model(
            stacked.stack,
            views.bases,
            self.walk,
            texts,
            stacked.prior,
            summary="",
            labelled_texts=LabelledTexts.of(views.collection, codes, n_codes) if noted else None,
            neighbours=self.neighbours,
            output=stacked.output,
        )
        prediction = model.predict(views, codes, stacked.logits)
        estimate = _estimate(stacked.tested, model, prediction, labels)
        about = [
            describe_stack(stacked, experts.on_views.view_shares, views, self.neighbours, texts),
            describe_estimate(estimate, experts.folds),
        ]
        if self.seeds is not None:
            about.append(describe_names(self.seeds.classes, labels))
        return replace(model, summary=" ".join(about), estimate=estimate), views, prediction

    def _perceptron(
        self, codes: np.ndarray, class_weights: np.ndarray | None
    ) -> tuple[Model, Views, np.ndarray]:
        from ..paper.mlp import train_mlp

        collection, walk, rng = self.collection, self.walk, np.random.default_rng(self.seed)
        if isinstance(walk, Powers) and walk.n_depths > 1:
            labels = Supervision.of(collection, codes, np.random.default_rng(self.seed))
            # The one depth that best stands for the blend: the median of the shares.
            median = np.argmax(np.cumsum(self._view_shares(labels).sum(axis=0)) >= 0.5)
            walk = Powers((sum(walk.orders[: median + 1]),))
        views = Views(collection, (), walk, self.run)
        Z = self.run.convolve(collection.X, views.steps[0], collection.F)
        rows = np.flatnonzero(codes >= 0)
        targets = codes[rows]
        weights = balanced_weights(targets) if class_weights is None else class_weights[targets]
        work = min(Z.work, len(rows) * Z.shape[1]) * _PERCEPTRON_COLUMNS
        Z = Z.to(self.run.placed(work, needs_float64=False).device)
        with torch_threads(self.run.n_threads):
            first, *rest = train_mlp(Z, rows, targets, weights, rng=rng, progress=self.run.progress)
        head = Perceptron(self.run.apply(collection.F, first), *rest)
        summary = describe_perceptron(views, len(rows))
        model = Model(head, (), walk, self.method.texts, np.bincount(targets) / len(rows), summary)
        return model, views, head.logits(views, codes)

    def limits(self) -> AbstractContextManager[None]:
        # The dense products are small, and idle BLAS threads spin on the kernels' cores.
        on_kernels = not self.method.perceptron and not isinstance(self.collection.X, np.ndarray)
        return self.run.limits(1 if on_kernels else None)


def _estimate(
    tested: Tested | None, model: Model, prediction: Prediction, labels: Supervision
) -> Estimate | None:
    if tested is None or not len(tested.right):
        return None
    free = labels.codes < 0
    predicted = model.output.decide(prediction.probabilities)[free].sum(axis=0)
    if not is_supported(labels.counts(labels.given), predicted):
        return None
    known = np.isin(labels.first, labels.first[~free]) | prediction.uninformed
    return estimate_accuracy(tested, prediction.confidence[free], labels.first[free], ~known[free])
