"""The defaults' accuracy beside the release's and the peers'."""

import json

from ..release import run_module
from .cache import remembered, source_digest

METHODS = ("today", "release", "ngram", "encoder")


def accuracy(method: str, name: str) -> dict[str, float]:
    """The percentage right on one collection, by the number of labels a class."""

    def measure() -> dict[str, float]:
        runner = "dsgc" if method in ("today", "release") else method
        printed = run_module("benches.defaults.scores", runner, name, release=method != "today")
        return json.loads(printed)

    return remembered(f"{source_digest() if method == 'today' else method}/{name}", measure)
