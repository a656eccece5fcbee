"""The defaults with one stage turned off."""

from functools import lru_cache

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.classify.recipe import VECTORS, Blocks, Recipe
from dsgc_fast.features.collection import NGRAMS, X_SOURCE

from ..data import load_graph
from ..trials import Trials
from .cache import remembered, source_digest
from .scores import LABELS

# A change is measured on the same splits as the defaults, so fewer of them do.
QUICK_SPLITS = 5
DEFAULT = Recipe()
Changes = dict[str, object]


def _without(block: str) -> Blocks:
    return tuple(each for each in DEFAULT.logistic if each[0] != block)


OPTIONS_OFF: dict[str, Changes] = {
    "G": {"node_filter": None},
    "F": {"attribute_filter": None},
    "Folding": {"features": dsgc.TextFeatures(fold=False)},
    "Discount of repeats": {"features": dsgc.TextFeatures(discount_repeats=False)},
}
STAGES_OFF: dict[str, Changes] = {
    "Basis of X": {"rank_without_f": 0},
    "Emphasis": {"emphasis": 0},
    "Labels weigh views": {"view_evidence": False},
    "Logistic scorer": {"logistic": ()},
    "N-grams": {"logistic": _without(NGRAMS)},
    "X F beside the n-grams": {"logistic": _without(VECTORS)},
    "Words beside the n-grams": {"logistic": _without(X_SOURCE)},
    "Self-training": {"self_training_share": 0},
    "Votes": {"vote_share": 0},
    "Fitted stacking": {"coefficient_spread": 0},
    "Class offsets": {"offset_spread": 0},
    "Recentring": {"recentre": False},
    "Prior shift": {"share_rounds": 0},
}
FOR_MANY_LABELS = ("Words beside the n-grams", "Votes")


@lru_cache(1)
def _trials(name: str) -> Trials:
    return Trials(*load_graph(name))


def _accuracies(name: str, key: str, changes: Changes) -> np.ndarray:
    """The percentage right at each number of labels. ``key`` names the changes."""

    def measure() -> list[float]:
        if changes.keys() <= vars(DEFAULT).keys():
            trials = _trials(name).changed(**changes)
        else:
            trials = Trials(*load_graph(name), **changes)
        return [100 * trials.mean_accuracy(count, QUICK_SPLITS) for count in LABELS]

    return np.array(remembered(f"{source_digest()}/{name}/{key}", measure))


def _gain(name: str, key: str, changes: Changes) -> float:
    changed = _accuracies(name, key, changes)
    return float(np.mean(changed - _accuracies(name, "defaults", {})))


def ablation(name: str) -> dict[str, float]:
    """The points gained with each stage off, as the mean over the numbers of labels."""
    return {key: _gain(name, key, each) for key, each in (OPTIONS_OFF | STAGES_OFF).items()}


def many_labels(name: str) -> dict[str, float]:
    """The same with half of the documents labelled, for the stages that are meant for that."""
    n = len(_trials(name).labels)
    halves = [np.random.default_rng(seed).random(n) < 0.5 for seed in range(2)]

    def accuracy(changes: Changes) -> float:
        return 100 * float(np.mean([*map(_trials(name).changed(**changes).accuracy, halves)]))

    defaults = accuracy({})
    return {key: accuracy(STAGES_OFF[key]) - defaults for key in FOR_MANY_LABELS}
