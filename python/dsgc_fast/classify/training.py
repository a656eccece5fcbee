"""``Trainer``: from documents to a model with the default head, for one set of labels or many."""

from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from ..features.basis import fit_bases, ready_basis
from ..features.collection import EMBEDDINGS, Collection
from ..features.links import weigh_links
from ..features.memory import (
    SAMPLE_THEN_PREDICT,
    Size,
    Targets,
    check_memory,
    classifier_bytes,
    network_bytes,
)
from ..features.neighbours import NEIGHBOURS, nearest_links, wants_neighbours
from ..features.packed import views_of
from ..features.run import Run
from ..features.space import FeatureSpace, fit_features
from ..features.texts import FeaturePlan
from ..features.views import Views
from ..features.walk import STILL, Powers, Walk
from ..tables.documents import Documents
from ..text.streamed import Streamed
from ..validation.extras import require
from ..validation.label_sets import Labelling
from ..validation.labels import read_classes
from ..validation.options import is_auto
from .base_learners import BaseLearners
from .estimate import estimate_accuracy
from .folds import Folds
from .model import ClassifierOptions, Model
from .names import ClassNames, Seeds
from .network import fit_network
from .recipe import Recipe
from .stacking import fit_stack
from .summary import StackFacts, Summary, needs_encoder, needs_network
from .supervision import LabelledTexts, Supervision
from .view_weights import prior_shares, view_shares


@dataclass(kw_only=True, eq=False)
class Trainer:
    """The work that needs no labels is done once, on first use."""

    plan: ClassVar[FeaturePlan] = FeaturePlan(ngrams=True, streams=True, for_labels=True)
    estimates_accuracy: ClassVar[bool] = True

    options: ClassifierOptions
    space: FeatureSpace
    collection: Collection
    run: Run
    seed: int
    fixed_walk: Walk | None
    """``None`` leaves the walk to the evidence."""
    plain_beside_f: bool = True
    """Whether X is a view beside X F."""
    names: ClassNames | None = None
    recipe: Recipe = field(default_factory=Recipe)
    summary: Summary = field(default_factory=Summary)
    """What is known of the documents before any training."""

    @classmethod
    def from_documents(
        cls,
        documents: Documents,
        options: ClassifierOptions,
        run: Run,
        targets: Targets,
        *,
        saved: bool,
    ) -> Self:
        """Fit the features. The last two arguments are those of ``classifier_bytes``."""
        walk = options.walk()
        about = None if documents.classes is None else read_classes(documents.classes)
        options = replace(options, classes=documents.classes, multilabel=documents.multilabel)
        check = partial(cls.check_size, options, targets, saved=saved)
        texts = about.texts if about else ()
        found = fit_features(documents, options, run, cls.plan, check_size=check, names=texts)
        names = None
        if about and found.names:
            names = ClassNames(found.names, about, found.name_cosines, found.sample)
        return cls(
            options=options,
            space=found.space,
            collection=found.collection,
            run=run,
            seed=draw_seed(run.rng),
            fixed_walk=walk,
            plain_beside_f=is_auto(options.attribute_filter),
            names=names,
            recipe=Recipe.for_head(options.head),
            summary=Summary(
                remarks=found.remarks,
                n_unlabelled=int(np.sum(~documents.labelled)),
                n_left_out=documents.n_left_out,
            ),
        )

    @classmethod
    def from_model(cls, model: Model, views: Views) -> Self:
        """For more fits on the ``views`` of a fitted model."""
        trainer = cls(
            options=model.options,
            space=model.space,
            collection=views.collection,
            run=views.run,
            seed=draw_seed(views.run.rng),
            fixed_walk=views.walk,
            recipe=Recipe.for_head(model.options.head),
        ).uncalibrated()
        trainer.views = views
        return trainer

    @classmethod
    def check_size(
        cls, options: ClassifierOptions, targets: Targets, size: Size, *, saved: bool
    ) -> None:
        """Refuse a fit that cannot be made, before its work starts."""
        needed = classifier_bytes(size, targets, streams=size.columns is None, saved=saved)
        if options.head == "network":
            require("torch")
            needed += network_bytes(size, targets)
        check_memory(needed, size, options.memory_limit, SAMPLE_THEN_PREDICT)

    def uncalibrated(self) -> Self:
        """The same predictions in about half the time, with no estimate and a rough confidence."""
        other = copy(self)  # It shares any label-free work that has been done.
        other.recipe = replace(self.recipe, calibrate=False)
        return other

    def train(self, labelling: Labelling, class_weights: np.ndarray | None) -> Model:
        """Each class must have a label, unless there are names or several classes a document."""
        (classes, codes, sets, taught, picked), views = labelling, self.views
        recipe = self.recipe if sets is None else self.recipe.for_label_sets()
        rng = np.random.default_rng(self.seed)
        with self.limits():
            _ = self.prior_shares  # Before the views are made, which lowers the peak of memory.
            labels = Supervision.from_codes(views.collection, codes, rng, sets)
            labels = replace(labels, picked=picked)
            if self.seeds is not None:
                # On words alone a name's documents are too rough to outweigh a label.
                encoded = self.names is not None and self.names.cosines is not None
                total = recipe.names_weight if encoded else 0.0
                labels = self.seeds.added_to(labels, self.seeds.weight(views, labels, total))
            self.run.progress("Training", 0, 0)
            # Each fold's network is a part of the final one, so all the folds are wanted.
            every = recipe.network_share > 0
            draw_folds = partial(Folds.from_labels, views.collection, labels, rng, every=every)
            with self.run.aside(draw_folds) as wait:
                _, folds = views.all, wait()
            # A new row has just so many links to its nearest rows, and a fitted one has more.
            network = fit_network(views, folds, rng, degrees=not self.neighbours) if every else None
            learners = BaseLearners.fit(views, folds, self.view_shares, recipe, rng, network)
            stacked = fit_stack(learners, self.seeds, class_weights, rng)
            depth_shares = learners.on_views.depth_shares.tolist()
            del learners  # With many classes, their scores are most of the memory.
            labelled_texts = None
            if self.space.takes_texts or views.collection.fingerprints.any():
                labelled_texts = LabelledTexts.from_labels(views.collection, labelling)
            model = Model(
                options=self.options,
                space=self.space,
                classes=classes,
                head=stacked.stack,
                bases=views.bases,
                walk=self.walk,
                neighbours=self.neighbours,
                prior=stacked.calibrated.prior,
                output=stacked.calibrated.output,
                labelled_texts=labelled_texts,
                taught=taught is not None,
            )
            fitted = replace(model.predict_fitted(views, labelling, stacked.logits), labels=labels)
        estimate = estimate_accuracy(stacked.calibrated.tested, labels, fitted.predictions)
        lacking = [] if self.seeds is None else classes[labels.counts(labels.given) == 0].tolist()
        facts = StackFacts(
            walk=self.walk,
            has_links=views.collection.graph.nnz > 0,
            neighbours=self.neighbours,
            depth_shares=depth_shares,
            scorer_shares=stacked.scorer_shares,
            on_texts=self.space.takes_texts,
            multilabel=sets is not None,
            estimate=estimate,
            taught=model.taught,
            n_labels=int(labels.given.sum()),
            n_held_out=len(folds.held),
            unlabelled_classes=None if self.seeds is None else list(map(str, lacking)),
        )
        summary = replace(
            self.summary,
            head=facts,
            advises_encoder=self._needs_encoder,
            advises_network=not network
            and needs_network(self.collection, self.walk, facts.n_labels),
        )
        return replace(model, estimate=estimate, summary=summary, fitted=fitted)

    @cached_property
    def neighbours(self) -> int:
        """How many of the nearest rows each row is linked to."""
        return NEIGHBOURS if self.fixed_walk is None and wants_neighbours(self.collection) else 0

    @cached_property
    def walk(self) -> Walk:
        has_links = self.collection.graph.nnz or self.neighbours
        return self.fixed_walk or (Powers(self.recipe.orders) if has_links else STILL)

    @property
    def blends(self) -> bool:
        """Whether the fit weighs several filters, and so is none of the paper's four variants."""
        return self.walk.n_depths > 1 or (self.collection.F is not None and self.plain_beside_f)

    @cached_property
    def views(self) -> Views:
        collection, recipe = self.collection, self.recipe
        # Packed views are the kernels' work, so a card would not repay its start.
        columns = 4 * recipe.rank  # A card saves about as much as so many take to go through Z.
        work = 0 if isinstance(collection.X, Streamed) else collection.work * columns
        run = self.run.seeded(self.seed).placed(work, collection.X)
        with self.limits():
            plans = [(collection.F, recipe.rank)]
            if recipe.rank_without_f and collection.F is not None and self.plain_beside_f:
                plans.insert(0, (None, recipe.rank_without_f))
            bases = fit_bases(collection, plans, run, recipe.emphasis)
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

    def view_shares(self, labels: Supervision) -> np.ndarray:
        """The same shares, given ``labels``."""
        prior = self.prior_shares
        return view_shares(self.views.all, labels, prior) if self.recipe.view_evidence else prior

    @cached_property
    def seeds(self) -> Seeds | None:
        if self.names is None:
            return None
        return Seeds.from_names(self.views, self.prior_shares.sum(axis=0), self.names, self.recipe)

    def embed(self, rows: np.ndarray) -> np.ndarray:
        """The views of ``rows`` side by side, weighed as they are before any label."""
        return self.views.gather(rows, np.sqrt(self.prior_shares.ravel()))

    def limits(self) -> AbstractContextManager[None]:
        return self.run.limits_for(self.collection.X)

    @cached_property
    def _needs_encoder(self) -> bool:
        return self.space.takes_texts and needs_encoder(self.collection)


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
