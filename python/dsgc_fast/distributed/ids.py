"""Checking that no two rows on a cluster have one id. Only the ids' hashes travel."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ..errors import InputError
from .partitions import Partition, Partitions, compute, task

# The keys of so many partitions are sorted together, and cut into at most so many ranges.
FAN_IN, MAX_RANGES = 32, 64
# Among a billion rows, hardly more than one pair of different ids share a key.
MAX_SUSPECTS = 8

_ADVICE = "give each row an id of its own, or name another column of ids, or an empty name for none"


def id_keys(part: Partition, name: str) -> np.ndarray:
    """The keys of a partition's ids, if it has any."""
    if not part.columns.has_ids:
        return np.zeros(0, np.uint64)
    if "" in part.identities:
        raise InputError(f"{name}: an id is empty; {_ADVICE}")
    return part.keys


def repeated_keys(keys: Sequence[Any]) -> Any:
    """A task that gives some of the keys that occur twice among the results of the tasks."""
    groups = [list(keys[start : start + FAN_IN]) for start in range(0, len(keys), FAN_IN)]
    n_ranges = min(len(groups), MAX_RANGES)
    ranges = zip(*(task(_ranges, n_ranges)(group, n_ranges) for group in groups), strict=True)
    return task(np.concatenate)([task(_repeated)(list(pieces)) for pieces in ranges])


def refuse_repeats(documents: Partitions, keys: np.ndarray) -> None:
    """Name an id that has one of the repeated ``keys`` and is on two rows."""
    if not len(keys):
        return
    found = compute(documents.map(partial(_ids_with, keys=keys[:MAX_SUSPECTS])))
    key, count = Counter(chain.from_iterable(found)).most_common(1)[0]
    if count > 1:
        raise InputError(f"{documents.name}: the id {key!r} is on several rows; {_ADVICE}")


def _ranges(pieces: list[np.ndarray], n_ranges: int) -> list[np.ndarray]:
    keys = np.sort(np.concatenate(pieces))
    bounds = np.arange(1, n_ranges, dtype=np.uint64) * np.uint64((2**64 - 1) // n_ranges)
    return np.split(keys, np.searchsorted(keys, bounds))


def _repeated(pieces: list[np.ndarray]) -> np.ndarray:
    keys, counts = np.unique(np.concatenate(pieces), return_counts=True)
    return keys[counts > 1][:MAX_SUSPECTS]


def _ids_with(part: Partition, keys: np.ndarray) -> list[str]:
    """Each at most twice."""
    counts = Counter(part.identities[row] for row in np.flatnonzero(np.isin(part.keys, keys)))
    return [key for key, count in counts.items() for _ in range(min(count, 2))]
