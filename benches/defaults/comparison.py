"""The defaults' accuracy and time beside the release's and the peers'."""

import json

import numpy as np

from ..release import run_module
from .cache import remembered, source_digest

METHODS = ("today", "ngram")
ROUNDS = 5


def _run(module: str, method: str, name: str) -> dict[str, float]:
    runner = "dsgc" if method in ("today", "release") else method
    return json.loads(
        run_module(f"{__package__}.{module}", runner, name, release=method == "release")
    )


def accuracy(method: str, name: str) -> dict[str, float]:
    """The percentage right on one collection, by the number of labels a class."""
    key = f"{source_digest() if method == 'today' else method}/{name}"
    return remembered(key, lambda: _run("scores", method, name))


def seconds(name: str, methods: tuple[str, ...]) -> dict[str, dict[str, float]]:
    """Each method's median time. They take turns, so that a slow spell falls on all of them."""
    rounds = [{method: _run("timing", method, name) for method in methods} for _ in range(ROUNDS)]
    return {
        method: {count: np.median([each[method][count] for each in rounds]) for count in times}
        for method, times in rounds[0].items()
    }
