"""``predict_proba`` on texts in memory, against fastText, in processor time on one thread.

python -m benches.corpora in_memory [COLLECTION ...]

Both are fitted on half of a collection, and timed on the other half, so that they meet unknown
words as they would in use.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

import dsgc_fast as dsgc

from ..data import load_graph
from . import inputs, peer

# Each collection, and whether its classes are merged into two.
TASKS = {"20ng": True, "wiki": True, "banking77": False, "thucnews_zh": False}
MAX_LABELS = 2_000


def seconds(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return time.thread_time() - start


def split(name: str) -> tuple[list[str], list[object], list[str]]:
    """The texts to fit on, their labels, and the new texts."""
    texts, labels = inputs.two_classes(name) if TASKS[name] else load_graph(name)[:2]
    fitted, new = np.array_split(np.random.default_rng(0).permutation(len(texts)), 2)
    return [texts[row] for row in fitted], labels[fitted].tolist(), [texts[row] for row in new]


def fit(texts: list[str], labels: list[object], path: Path) -> None:
    some = [label if row < MAX_LABELS else None for row, label in enumerate(labels)]
    dsgc.DSGCClassifier(progress=False).fit(texts, some).save(path, documents=False)


def compare(name: str, repeats: int) -> None:
    texts, labels, new = split(name)
    with tempfile.TemporaryDirectory() as folder:
        fit(texts, labels, path := Path(folder, "model.dsgc"))
        model, size = dsgc.load(path).set_params(n_threads=1, progress=False), path.stat().st_size
    theirs, cleaned = peer.train(peer.cleaned(texts), labels), peer.cleaned(new)
    first = seconds(lambda: model.predict_proba(new[:1]))
    short = [[text[:100]] for text in new[:500]]
    one = median(seconds(lambda text=text: model.predict_proba(text)) for text in short)
    # The three take turns, so that a change in the machine's load falls on all alike.
    runs = [
        (
            seconds(lambda: peer.seconds_to_predict(theirs, cleaned)),
            seconds(lambda: model.predict_proba(new)),
            seconds(lambda: model.predictions(new)),
        )
        for _ in range(repeats)
    ]
    n_bytes = sum(len(text.encode()) for text in new)
    size_each, n_classes = n_bytes / len(new), len(model.classes_)
    print(f"{name}: {len(new):,} texts of {size_each:,.0f} bytes, {n_classes} classes")
    times = np.median(runs, axis=0)
    for method, taken in zip(("fastText", "predict_proba", "with novelty"), times, strict=True):
        rates = f"{n_bytes / taken / inputs.MB:6.1f} MB/s {taken / len(new) * 1e6:7.2f} µs a text"
        print(f"  {method:14}{rates} {times[0] / taken:5.2f}×")
    print(
        f"  the file {size / inputs.MB:.1f} MB; the first call {first * 1e3:.0f} ms; "
        f"one short text {one * 1e3:.3f} ms",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=list(TASKS))
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    for name in arguments.collections:
        compare(name, arguments.repeats)


if __name__ == "__main__":
    main()
