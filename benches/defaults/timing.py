"""One method's seconds from texts in memory to predictions, printed as JSON.

    python -m benches.defaults.timing dsgc|ngram NAME

It uses released names alone, so that the release can run it too.
"""

import json
import sys
import time

from ..data import load_graph
from .scores import LABELS, predictor, shown_labels

REPEATS = 3


def seconds(method: str, name: str, count: int) -> float:
    """The least of a few runs, so that imports and first calls are left out."""
    y, times = shown_labels(load_graph(name).labels, count, seed=0), []
    for _ in range(REPEATS):
        start = time.perf_counter()
        predictor(method, name)(y)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    print(json.dumps({count: seconds(*sys.argv[1:], count) for count in LABELS}))
