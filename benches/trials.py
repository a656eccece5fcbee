"""The default classifier on one collection, read once for many sets of labels."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.classify.training import Trainer
from dsgc_fast.features.memory import NO_TARGETS
from dsgc_fast.review.evaluation import protocol_splits
from dsgc_fast.review.picking import pick_uncertain
from dsgc_fast.validation.label_sets import Labelling

SPLITS = 10
# The fields of a recipe that the label-free work depends on.
LABEL_FREE = {"rank", "rank_without_f", "emphasis", "orders"}


class Trials:
    def __init__(self, X: object, labels: np.ndarray, adjacency: object, **options: object) -> None:
        asked = dsgc.DSGCClassifier(progress=False, **options).options()
        documents = asked.read(X, None, adjacency, min_classes=0)
        with asked.run() as run:
            self.trainer = Trainer.from_documents(documents, asked, run, NO_TARGETS, saved=False)
        self.labels = labels

    def changed(self, **changes: object) -> Self:
        """These trials with other values in the recipe. They share what work they can."""
        old, other = self.trainer, copy.copy(self)
        other.trainer = new = replace(old, recipe=replace(old.recipe, **changes))
        if not LABEL_FREE & changes.keys():
            new.views, new.prior_shares = old.views, old.prior_shares
        return other

    def without_names(self) -> Self:
        other = self.changed()
        other.trainer.names = None
        return other

    def probabilities(self, shown: np.ndarray) -> np.ndarray:
        """From a fit on the labels where ``shown`` is true, with a column for every class."""
        classes, targets = np.unique(self.labels[shown], return_inverse=True)
        if self.trainer.names:
            classes, targets = np.arange(self.labels.max() + 1), self.labels[shown]
        codes = np.full(len(shown), -1)
        codes[shown] = targets
        found = np.zeros((len(shown), self.labels.max() + 1))
        self.model = self.trainer.train(Labelling(classes, codes), np.ones(len(classes)))
        found[:, classes] = self.model.fitted.predictions.probabilities
        return found

    def accuracy(self, shown: np.ndarray) -> float:
        return (self.probabilities(shown).argmax(axis=1) == self.labels)[~shown].mean()

    def protocol(self, count: int, splits: int = SPLITS) -> Iterator[np.ndarray]:
        return (codes >= 0 for codes in protocol_splits(self.labels, count, splits))

    def uniform(self, count: int, splits: int = SPLITS) -> Iterator[np.ndarray]:
        n = len(self.labels)
        return (np.random.default_rng(seed).permutation(n) < count for seed in range(splits))

    def suggested(self, splits: int = SPLITS) -> Iterator[np.ndarray]:
        """100 labels that ``suggest`` picks in five rounds."""
        trainer, first = self.trainer, self.trainer.collection.first
        for seed in range(splits):
            shown = np.zeros(len(self.labels), bool)
            shown[pick_uncertain(trainer.embed, None, shown, first, 20, seed)] = True
            for _ in range(4):
                found, embed = None, trainer.embed
                if len(set(self.labels[shown])) > 1:
                    found = self.probabilities(shown)
                    embed = partial(self.model.head.embed, trainer.views)
                shown[pick_uncertain(embed, found, shown, first, 20, seed)] = True
            yield shown

    def mean_accuracy(self, count: int, splits: int = SPLITS) -> float:
        quick = self.changed(calibrate=False)
        return np.mean([quick.accuracy(shown) for shown in self.protocol(count, splits)])
