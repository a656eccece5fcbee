"""``classify`` on the planted collection, from files to a file, beside the last release.

    python -m benches.scale DOCUMENTS [--words 100] [--links 10] [--release] [-- OPTION ...]

``--links`` is for each document. The files are written once, to the cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .data import CACHE
from .release import environment
from .synthetic import Planted


def files_of(planted: Planted) -> Path:
    size = planted.documents, planted.words_per_document, planted.edges_per_document
    if not (folder := CACHE / "planted-{}-{}-{}".format(*size)).exists():
        planted.write(unfinished := folder.with_suffix(".partial"))
        unfinished.rename(folder)
    return folder


def run_command(
    name: str, planted: Planted, options: Sequence[object] = (), *, release: bool = False
) -> tuple[str, np.ndarray]:
    """The command's time and peak memory, in words, and the second column of its output."""
    folder = files_of(planted)
    variables = environment(release=release)
    with tempfile.TemporaryDirectory() as temporary:
        output = Path(temporary, "output.csv")
        command = [sys.executable, "-m", "dsgc_fast", name, folder / "nodes.csv", "--quiet"]
        command += ["--edges", folder / "edges.csv", f"--max-features={planted.vocabulary}"]
        start = time.perf_counter()
        with subprocess.Popen([*command, "-o", output, *map(str, options)], env=variables) as run:
            usage = os.wait4(run.pid, 0)[2]
        cost = f"{time.perf_counter() - start:.1f} s, peak {usage.ru_maxrss * 1024e-9:.2f} GB"
        return cost, np.loadtxt(output, int, delimiter=",", skiprows=1, usecols=1, quotechar='"')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=int)
    parser.add_argument("--words", type=int, default=Planted.words_per_document)
    parser.add_argument("--links", type=int, default=Planted.edges_per_document)
    parser.add_argument("--release", action="store_true")
    parser.add_argument("options", nargs="*")
    asked = parser.parse_intermixed_args()
    planted = Planted(asked.documents, asked.words, edges_per_document=asked.links)
    for release in (False, True)[: 1 + asked.release]:
        cost, labels = run_command("classify", planted, asked.options, release=release)
        name, accuracy = "The release" if release else "dsgc-fast", labels == planted.labels()
        print(f"{name}: {cost}, accuracy {accuracy.mean():.2%}", flush=True)


if __name__ == "__main__":
    main()
