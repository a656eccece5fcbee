"""The defaults' accuracy beside the peers'."""

import json

from ..release import run_module
from .cache import remembered, source_digest

METHODS = ("today", "ngram")


def _run(module: str, method: str, name: str) -> dict[str, float]:
    runner = "dsgc" if method in ("today", "release") else method
    return json.loads(
        run_module(f"{__package__}.{module}", runner, name, release=method == "release")
    )


def accuracy(method: str, name: str) -> dict[str, float]:
    """The percentage right on one collection, by the number of labels a class."""
    key = f"{source_digest() if method == 'today' else method}/{name}"
    return remembered(key, lambda: _run("scores", method, name))
