"""``classify`` on the planted collection, from files to a file.

    python -m benches.scale DOCUMENTS [--words 100] [--links 10] [-- OPTION ...]

``--links`` is for each document. The files are written once, to the cache.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from .data import CACHE
from .runs import run_command
from .synthetic import Planted


def files_of(planted: Planted) -> Path:
    size = planted.documents, planted.words_per_document, planted.edges_per_document
    if not (folder := CACHE / "planted-{}-{}-{}".format(*size)).exists():
        planted.write(unfinished := folder.with_suffix(".partial"))
        unfinished.rename(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=int)
    parser.add_argument("--words", type=int, default=Planted.words_per_document)
    parser.add_argument("--links", type=int, default=Planted.edges_per_document)
    parser.add_argument("options", nargs="*")
    asked = parser.parse_intermixed_args()
    planted = Planted(asked.documents, asked.words, edges_per_document=asked.links)
    folder = files_of(planted)
    inputs = folder / "nodes.csv", "--edges", folder / "edges.csv"
    with tempfile.TemporaryDirectory() as temporary:
        output, words = Path(temporary, "output.csv"), f"--max-features={planted.vocabulary}"
        cost = run_command("classify", *inputs, words, "--quiet", "-o", output, *asked.options)
        labels = np.loadtxt(output, int, delimiter=",", skiprows=1, usecols=1, quotechar='"')
    right = np.mean(labels == planted.labels())
    print(f"{cost.seconds:.1f} s, peak {cost.peak_megabytes / 1000:.2f} GB, accuracy {right:.2%}")


if __name__ == "__main__":
    main()
