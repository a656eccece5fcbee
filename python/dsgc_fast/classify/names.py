"""Supervision from the classes' names: the documents that each name points to most clearly.

Such seeds stand in for labels, as in X-Class (Wang, Mekala and Shang, 2021). They are chosen with
no regard to the labels, so a held-out label learns nothing from them about itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..linalg.rows import sample_rows, unit_rows
from ..model.collection import EMBEDDINGS, NGRAMS, Collection
from ..model.views import Views
from .outputs import indicators
from .recipe import Recipe
from .supervision import Supervision

# Seeds are chosen among this many documents.
MAX_CANDIDATES = 50_000
# A class's seeds are this share of the documents that are nearest to it, up to a number.
SEED_SHARE, MAX_SEEDS = 0.5, 300


@dataclass(frozen=True)
class ClassNames:
    collection: Collection
    """The classes' names, descriptions, keywords and examples, as documents."""
    codes: np.ndarray
    """The class of each."""
    classes: np.ndarray


@dataclass(frozen=True)
class Seeds:
    rows: list[np.ndarray]
    """For each class, clearest first. It has none if no document is like its descriptions."""
    classes: np.ndarray

    @classmethod
    def of(cls, views: Views, depths: np.ndarray, names: ClassNames, recipe: Recipe) -> Self:
        """``depths`` has the share of each depth."""
        rows = sample_rows(views.collection.distinct, MAX_CANDIDATES, np.random.default_rng(0))
        members = (names.codes == np.arange(len(names.classes))[:, None]).astype(np.float32)
        meaning = _by_meaning(views, depths, rows, names.collection, members)
        spelling = _by_spelling(views, rows, names.collection, members)
        matched = np.count_nonzero(meaning, axis=0) + np.count_nonzero(spelling, axis=0) > 0
        share = recipe.name_spelling_share
        scores = (1 - share) * _standardised(meaning) + share * _standardised(spelling)
        second, best = np.partition(scores, -2, axis=1)[:, -2:].T
        seeds = []
        for own, found in zip(scores.T, matched, strict=True):
            margins = own - np.where(own == best, second, best)
            size = int(np.clip(SEED_SHARE * np.count_nonzero(margins > 0), 1, MAX_SEEDS))
            seeds.append(rows[np.argsort(-margins, kind="stable")[: size if found else 0]])
        return cls(seeds, names.classes)

    def added_to(self, labels: Supervision, weight: float) -> Supervision:
        """A class's seeds weigh as much as ``weight`` labels, so they fade as labels come."""
        sizes = np.array([len(rows) for rows in self.rows])
        labelled = indicators(labels.labels, labels.sets, len(sizes)).any(axis=0)
        if lost := self.classes[(sizes == 0) & ~labelled].tolist():
            raise ValueError(
                f"the class {lost[0]!r} has no label, and its name picks out no text; give it "
                "keywords that the texts have, or a label, or add an encoder if there is none"
            )
        rows, targets = np.concatenate(self.rows), np.repeat(np.arange(len(sizes)), sizes)
        # A labelled document is no seed, unless its class would be left with nothing.
        kept = ~np.isin(labels.first[rows], labels.groups)
        kept |= ~np.isin(targets, np.r_[labels.targets, targets[kept]])
        targets = targets[kept]
        return labels.with_seeds(rows[kept], targets, weight / np.bincount(targets)[targets])


def _by_meaning(
    views: Views, depths: np.ndarray, rows: np.ndarray, names: Collection, members: np.ndarray
) -> np.ndarray:
    """Cosines with each class's mean description: in the encoder's space, or else that of X F."""
    place = 0 if EMBEDDINGS in names.sources else len(views.bases) - 1
    centres = unit_rows(members @ views.bases[place].vectors(names, views.run)[0])
    at_depths = views.all[place * len(depths) : (place + 1) * len(depths)]
    return np.tensordot(depths, [view[rows] @ centres.T for view in at_depths], 1)


def _by_spelling(
    views: Views, rows: np.ndarray, names: Collection, members: np.ndarray
) -> np.ndarray:
    """The same on character n-grams, which tell close classes apart by their very words."""
    spelled = names.sources[NGRAMS].take(np.arange(len(names)))
    features = np.unique(spelled.indices)
    centres = unit_rows(members @ spelled[:, features])
    return views.collection.sources[NGRAMS].of(rows).times(features, centres.T, views.run)


def _standardised(scores: np.ndarray) -> np.ndarray:
    """A vague name has a wide spread of scores, but so has a large class: half of it is kept."""
    scores = (scores - scores.mean(axis=0)) / np.sqrt(scores.std(axis=0) + 1e-9)
    return scores / (scores.std() + 1e-9)
