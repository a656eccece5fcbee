"""``dsgc-fast predict`` from JSON Lines to a file, from a cold start, beside fastText.

Both rates are in megabytes of the file a second. fastText gets cleaned texts in memory, one core,
and a part of the file, since its rate does not depend on the size.
"""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np

import dsgc_fast as dsgc

from ..runs import run_command
from . import inputs, peer

N_LABELS = 300
PEER_MEGABYTES = 100


def save_model(name: str, folder: Path) -> Path:
    """A classifier of two classes, with its default settings, as it is saved for serving."""
    texts, labels = inputs.two_classes(name)
    given = np.full(len(texts), None)
    rows = np.random.default_rng(0).permutation(len(texts))[:N_LABELS]
    given[rows] = labels[rows]
    dsgc.DSGCClassifier().fit(texts, given).save(path := folder / f"{name}.dsgc", documents=False)
    return path


def peer_input(name: str, megabytes: int) -> tuple[list[str], float]:
    """The first texts of the file, cleaned, and the megabytes of their lines."""
    texts, size, records = list[str](), 0, inputs.records(name)
    while size < megabytes * inputs.MB:
        some, lines = zip(*islice(records, 100), strict=True)
        texts, size = texts + peer.cleaned(some), size + sum(map(len, lines))
    return texts, size / inputs.MB


def compare(name: str, megabytes: int, repeats: int, folder: Path) -> None:
    (file,) = inputs.shards(name, megabytes).iterdir()
    command = "predict", save_model(name, folder), file, "-q", "-o", folder / "labels.jsonl"
    task = inputs.two_classes(name)
    theirs = peer.train(peer.cleaned(task.texts), task.labels)
    texts, peer_size = peer_input(name, min(megabytes, PEER_MEGABYTES))
    size = file.stat().st_size / inputs.MB
    rates = [
        [
            peer_size / peer.seconds_to_predict(theirs, texts),
            *(size / run_command(*command, cores=cores).seconds for cores in (1, 2)),
        ]
        for _ in range(repeats)
    ]
    fasttext, one, two = np.median(rates, axis=0)
    print(
        f"| `{name}` | {fasttext:.0f} | {one:.0f} | {two:.0f} | {one / fasttext:.2f}× | "
        f"{two / one:.2f}× |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["20ng", "wiki"])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Texts | fastText, MB/s | One core | Two cores | One over fastText | Two over one |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.sets:
            compare(name, options.megabytes, options.repeats, Path(folder))


if __name__ == "__main__":
    main()
