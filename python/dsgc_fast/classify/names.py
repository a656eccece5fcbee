"""Supervision from the classes' names: the documents that each name points to most clearly.

Such seeds stand in for labels, as in X-Class (Wang, Mekala and Shang, 2021). They are chosen with
no regard to the labels, so a held-out label learns nothing from them about itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..errors import InputError
from ..features.collection import EMBEDDINGS, NGRAMS, Collection
from ..features.views import Views
from ..linalg.rows import sample_rows, top_two, unit_rows
from ..validation.labels import Descriptions
from .catch_all import find_catch_all
from .claims import Claims, Meaning, core_centres, fit_nothing, largest_shares
from .outputs import indicators
from .recipe import Recipe
from .supervision import Supervision

# Seeds are chosen among this many documents.
MAX_CANDIDATES = 50_000
# The classes' claims are weighed on this many of them.
MAX_CLAIMED = 10_000
# A class's seeds are this share of the documents that are nearest to it, up to a number.
SEED_SHARE, MAX_SEEDS = 0.5, 300
# The share of the documents that are taken to mention a name.
MENTION_SHARE = 0.1


@dataclass(frozen=True)
class ClassNames:
    collection: Collection
    """The classes' names, descriptions, keywords and examples, as documents."""
    about: Descriptions
    cosines: np.ndarray | None
    """Of those with some of the texts, by the encoder if there is one."""
    sample: Sequence[str]
    """Some of the texts."""


@dataclass(frozen=True)
class Seeds:
    rows: list[np.ndarray]
    """For each class, clearest first. It has none if no document is like its descriptions."""
    classes: np.ndarray
    claims: Claims
    mentions: np.ndarray
    """The rows that spell out a name most nearly. They show whether the names mean the classes."""
    mentioned: np.ndarray
    """The class of that name, for each."""

    @classmethod
    def from_names(
        cls, views: Views, depths: np.ndarray, names: ClassNames, recipe: Recipe
    ) -> Self:
        """``depths`` has the share of each depth."""
        rng, (texts, codes, classes) = np.random.default_rng(0), names.about
        rows = sample_rows(views.collection.distinct, MAX_CANDIDATES, rng)
        rest, topical = find_catch_all(texts, codes, names.sample)
        members = ((codes == np.arange(len(classes))[:, None]) & topical).astype(np.float32)
        # The encoder's space, or else that of X F.
        basis = 0 if EMBEDDINGS in names.collection.sources else len(views.bases) - 1
        space = Meaning(basis, depths)
        vectors = space.vectors(views, rows)
        of_names = views.bases[basis].vectors(names.collection, views.run)[0]
        meaning = vectors @ unit_rows(members @ of_names).T
        spelling = _by_spelling(views, rows, names.collection, members)
        share = recipe.name_spelling_share
        scores = (1 - share) * _standardised(meaning) + share * _standardised(spelling)

        shares = np.ones(len(classes))
        # On words alone, a weak name is no sign of an absent class: its rows may use other words.
        if names.cosines is not None:
            by_class = [names.cosines[mask > 0].max(axis=0, initial=0) for mask in members]
            shares = largest_shares(np.array(by_class).T)
        centres, outside = core_centres(vectors, scores * (shares == 1)), np.zeros(len(rows), bool)
        if rest is not None:
            outside = fit_nothing(vectors, centres, vectors[:0], rows[:0])
        matched = meaning.any(axis=0) | spelling.any(axis=0)
        seeds = [
            rows[clearest] if found else rows[:0]
            for clearest, found in zip(_clearest(scores, outside, shares), matched, strict=True)
        ]
        if rest is not None:
            # Every class needs a seed. If all rows fit a topic, its offset keeps this one empty.
            unnamed = rows[outside] if outside.any() else rows[[scores.max(axis=1).argmin()]]
            seeds[rest] = np.r_[seeds[rest], rng.permutation(unnamed)[:MAX_SEEDS]]
        kept = sample_rows(np.arange(len(rows)), MAX_CLAIMED, rng)
        claims = Claims(space, rows[kept], meaning[kept], centres, shares, rest)
        places, mentioned = _mentions(spelling[kept])
        return cls(seeds, classes, claims, rows[kept][places], mentioned)

    def weight(self, views: Views, labels: Supervision, total: float) -> float:
        """How many labels each name counts for: from one, up to its part of ``total``.

        That rises with how often a label is nearest its own name's documents, beyond chance. So a
        few odd labels do not undo good names, and names that are mere codes soon give way. Rows
        that were picked for their doubt cannot judge the names, which then keep their whole part.
        """
        n_labels, n_classes = len(labels.rows), len(self.classes)
        if not n_labels or total <= n_classes:
            return 1.0
        if labels.picked:
            return total / n_classes
        cosines = self.claims.meaning.vectors(views, labels.rows) @ self.claims.centres.T
        agreement = (np.sum(cosines.argmax(axis=1) == labels.targets) + 1) / (n_labels + 1)
        kappa = max(0.0, (agreement * n_classes - 1) / max(n_classes - 1, 1))
        return float(1 + kappa * (total / n_classes - 1))

    def added_to(self, labels: Supervision, weight: float) -> Supervision:
        """A class's seeds weigh as much as ``weight`` labels, so they fade as labels come."""
        sizes = np.array([len(rows) for rows in self.rows])
        labelled = indicators(labels.labels, labels.sets, len(sizes)).any(axis=0)
        if lost := self.classes[(sizes == 0) & ~labelled].tolist():
            raise InputError(
                f"the class {lost[0]!r} has no label, and its name picks out no text; give it "
                "keywords that the texts have, or a label, or add an encoder if there is none"
            )
        rows, targets = np.concatenate(self.rows), np.repeat(np.arange(len(sizes)), sizes)
        # A labelled document is no seed, unless its class would be left with nothing.
        kept = ~np.isin(labels.first[rows], labels.groups)
        kept |= ~np.isin(targets, np.r_[labels.targets, targets[kept]])
        targets = targets[kept]
        return labels.with_seeds(rows[kept], targets, weight / np.bincount(targets)[targets])


def _clearest(scores: np.ndarray, outside: np.ndarray, shares: np.ndarray) -> Iterator[np.ndarray]:
    """For each class, the rows in which its score most exceeds the others'."""
    second, best = top_two(scores)
    for column, share in zip(scores.T, shares, strict=True):
        margins = column - np.where(column == best, second, best)
        margins[outside] = margins[outside].clip(max=0)
        nearest = min(np.count_nonzero(margins > 0), share * len(scores))
        # One seed cannot show what a class's documents share, so two are taken if there are two.
        count = np.clip(SEED_SHARE * nearest, 2 if nearest >= 2 else 1, MAX_SEEDS)
        yield np.argsort(-margins, kind="stable")[: int(count)]


def _mentions(spelling: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a row and a class: for each class, the rows that are spelled most like its name."""
    count = max(2, int(MENTION_SHARE * len(spelling) / spelling.shape[1]))
    top = np.argsort(-spelling, axis=0, kind="stable")[:count]
    ranks, classes = np.nonzero(np.take_along_axis(spelling, top, axis=0) > 0)
    return top[ranks, classes], classes


def _by_spelling(
    views: Views, rows: np.ndarray, names: Collection, members: np.ndarray
) -> np.ndarray:
    """Cosines on character n-grams, which tell close classes apart by their very words."""
    spelled = names.sources[NGRAMS].take(np.arange(len(names)))
    features = np.unique(spelled.indices)
    centres = unit_rows(members @ spelled[:, features])
    return views.collection.sources[NGRAMS].subset(rows).times(features, centres.T, views.run)


def _standardised(scores: np.ndarray) -> np.ndarray:
    """A vague name has a wide spread of scores, but so has a large class: half of it is kept."""
    scores = (scores - scores.mean(axis=0)) / np.sqrt(scores.std(axis=0) + 1e-9)
    return scores / (scores.std() + 1e-9)
