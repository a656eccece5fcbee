"""``Supervision``: the labels that a fit learns from, with each text's copies counted once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ..features.collection import Collection
from ..text.repeats import first_copies, rows_among
from ..validation.label_sets import Labelling
from .outputs import indicators

# The least that a class weighs in a fit, against the median class.
LEAST_CLASS_WEIGHT = 0.1


@dataclass(frozen=True)
class Supervision:
    """An entry for each distinct pair of a text and a label, and then one for each seed."""

    codes: np.ndarray
    """For every document, the code of its label, or -1."""
    first: np.ndarray
    """For every document, the row that stands for it and its copies; see ``counted_as``."""
    rows: np.ndarray
    """The first document of each entry."""
    labels: np.ndarray
    """The code of each entry."""
    targets: np.ndarray
    """Its class; or, if it has several, the rarest of them."""
    weights: np.ndarray
    """The share of a text's labelled copies that have this label."""
    ranks: np.ndarray
    """Numbers the entries of each class from 0: its labels in a random order, then its seeds."""
    given: np.ndarray
    """Whether each is a label. A seed is a document that a class's name points to."""
    sets: np.ndarray | None = None
    """The classes of each code, if a document may have several."""
    picked: bool = False
    """As in ``Labelling``."""

    @classmethod
    def from_codes(
        cls,
        collection: Collection,
        codes: np.ndarray,
        rng: np.random.Generator,
        sets: np.ndarray | None = None,
    ) -> Self:
        """``codes`` has each class at least once, unless there are ``sets``, or seeds to follow."""
        labelled, first = np.flatnonzero(codes >= 0), counted_as(collection, codes)
        texts = first[labelled]
        pairs = texts * (int(codes.max()) + 1) + codes[labelled]
        _, places, counts = np.unique(pairs, return_index=True, return_counts=True)
        rows, groups = labelled[places], texts[places]
        weights = (counts / np.bincount(texts)[groups]).astype(np.float32)
        targets, given = strata(codes[rows], sets), np.ones(len(rows), bool)
        ranks = _ranks(targets, np.lexsort((rng.random(len(rows)), targets)))
        return cls(codes, first, rows, codes[rows], targets, weights, ranks, given, sets)

    def with_seeds(self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """These labels, and seeds of the classes ``targets``, best first."""
        every = np.r_[self.targets, targets]
        order = np.lexsort((np.r_[self.ranks, len(self.rows) + np.arange(len(rows))], every))
        return replace(
            self,
            rows=np.r_[self.rows, rows],
            labels=np.r_[self.labels, targets],
            targets=every,
            weights=np.r_[self.weights, weights].astype(np.float32),
            ranks=_ranks(every, order),
            given=np.r_[self.given, np.zeros(len(rows), bool)],
        )

    def only(self, mask: np.ndarray) -> Self:
        """The entries in ``mask``."""
        targets = self.targets[mask]
        return replace(
            self,
            rows=self.rows[mask],
            labels=self.labels[mask],
            targets=targets,
            weights=self.weights[mask],
            ranks=_ranks(targets, np.lexsort((self.ranks[mask], targets))),
            given=self.given[mask],
        )

    @property
    def unlabelled(self) -> np.ndarray:
        """One row of each text that has no label."""
        free = self.first == np.arange(len(self.first))
        free[self.groups[self.given]] = False
        return np.flatnonzero(free)

    @property
    def groups(self) -> np.ndarray:
        """The row that stands for each entry's text. A text is never split between folds."""
        return self.first[self.rows]

    @property
    def n_classes(self) -> int:
        return int(self.targets.max()) + 1 if self.sets is None else self.sets.shape[1]

    def counts(self, mask: np.ndarray) -> np.ndarray:
        """How many labels each class has in ``mask``."""
        if self.sets is None:
            return np.bincount(self.targets, self.weights * mask)
        return np.bincount(self.labels, self.weights * mask, len(self.sets)) @ self.sets

    def draws(self, mask: np.ndarray) -> np.ndarray:
        """``counts``, with a name as one label: its weight says nothing of its class's share.

        Nor do picked labels. Their counts only undo the fit's balancing, so those stay whole.
        """
        if self.picked:
            return self.counts(mask)
        return self.counts(mask & self.given) + self.counts(mask & ~self.given).clip(max=1)

    def density(self, mask: np.ndarray) -> float:
        """The share of the classes that a label in ``mask`` has, kept clear of 0 and 1."""
        return float((self.counts(mask).sum() + 1) / (self.weights @ mask * self.n_classes + 2))

    def indicators(self, entries: np.ndarray) -> np.ndarray:
        """Entries × classes, with a 1 for each label."""
        return indicators(self.labels[entries], self.sets, self.n_classes).astype(np.float32)

    def costs(self, mask: np.ndarray) -> np.ndarray:
        """Each entry's weight in a fit to those in ``mask``, and 0 for the others.

        No class weighs more in all than the median one. So a class with many labels gains a
        better mean from them but no larger say, and a class with one label cannot drown the rest.
        Nor does one weigh far less, or its scores would be too faint to show that it is common.
        Classes that share documents do not compete, and need no such care.
        """
        if self.sets is not None:
            return (self.weights * mask).astype(np.float32)
        counts = self.counts(mask)
        present = np.sort(counts[counts > 0])
        median = present[(len(present) - 1) // 2]
        factors = counts.clip(LEAST_CLASS_WEIGHT * median, median) / np.maximum(counts, 1e-9)
        return (self.weights * mask * factors[self.targets]).astype(np.float32)

    def at_most(self, n_entries: int, least: int) -> np.ndarray:
        """A mask of about ``n_entries``: the same number of each class, ``least`` or more."""
        taken = np.cumsum(np.bincount(self.ranks))
        return self.ranks < max(least, int(np.searchsorted(taken, n_entries, "right")))


@dataclass(frozen=True)
class LabelledTexts:
    """The labels of each text, which its copies get too."""

    fingerprints: np.ndarray
    """In rising order."""
    counts: sparse.csr_array
    """Texts × codes: how many copies have each label."""

    @classmethod
    def from_labels(cls, collection: Collection, labels: Labelling) -> Self:
        codes, n_codes = labels.codes, len(labels.classes if labels.sets is None else labels.sets)
        rows = np.flatnonzero((codes >= 0) & (collection.fingerprints != 0))
        fingerprints, texts = np.unique(collection.fingerprints[rows], return_inverse=True)
        entries = np.ones(len(rows), np.float32), (texts, codes[rows])
        return cls(fingerprints, sparse.csr_array(entries, (len(fingerprints), n_codes)))

    def find(self, fingerprints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are copies of a labelled text, and its counts for each."""
        rows = rows_among(fingerprints, self.fingerprints)
        if not len(rows):  # Indexing a sparse matrix takes longer than scoring a text.
            return rows, np.zeros((0, self.counts.shape[1]), np.float32)
        return rows, self.counts[np.searchsorted(self.fingerprints, fingerprints[rows])].toarray()


def strata(codes: np.ndarray, sets: np.ndarray | None) -> np.ndarray:
    """The class of each of ``codes``, or -1. Of several, it is the one with the fewest labels."""
    if sets is None:
        return codes
    counts = np.bincount(codes[codes >= 0], minlength=len(sets)) @ sets
    return np.append(np.where(sets, counts, np.inf).argmin(axis=1), -1)[codes]


def _ranks(targets: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each entry's place in its class, given an ``order`` that runs class by class."""
    sizes, ranks = np.bincount(targets), np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def counted_as(collection: Collection, codes: np.ndarray) -> np.ndarray:
    """For each document, the first of its copies, or else its own row.

    A text whose copies have different labels, such as "No abstract", does not settle the class. Its
    copies with links are then told apart by them, and each counts by itself.
    """
    first, rows = collection.first, np.flatnonzero(codes >= 0)
    some_label = np.zeros(len(first), codes.dtype)
    some_label[first[rows]] = codes[rows]
    disputed = np.isin(first, first[rows[some_label[first[rows]] != codes[rows]]])
    apart = disputed & collection.has_links
    if not apart.any():
        return first
    return first_copies(np.where(apart, np.uint64(0), collection.fingerprints))


def balanced_weights(targets: np.ndarray) -> np.ndarray:
    """A weight for each label, with a mean of 1 and the same total in each class."""
    counts = np.bincount(targets)
    return (len(targets) / np.count_nonzero(counts) / counts[targets]).astype(np.float32)
