"""What the labels that ``suggest`` picks are worth."""

import numpy as np

from ..data import load_graph
from ..trials import Trials


def against_random(name: str) -> dict[str, float]:
    """The percentage right with 100 labels picked in five rounds, and with 100 drawn at random."""
    trials = Trials(*load_graph(name))
    splits = {"suggested": trials.suggested(), "random": trials.uniform(100)}
    return {kind: 100 * np.mean([*map(trials.accuracy, some)]) for kind, some in splits.items()}
