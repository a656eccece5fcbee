"""The time, peak memory and disk of one ``ppmi_graph`` call, in a process of its own.

    python -m benches.corpus [--copies 10] max_vocab=50000 top_k=64 memory_limit=400MB
    python -m benches.corpus --zipf 1e9 top_k=64 memory_limit=4GB

The first form reads the benchmark corpus, and the second a seeded one of that many tokens.
"""

import argparse
import hashlib
import json
import resource
import shutil
import time
from pathlib import Path

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast._native import pairs

from .data import CACHE, benchmark_corpus

ZIPF_WORDS = 26**5


def copies(count: int) -> Path:
    """One file that holds the benchmark corpus ``count`` times."""
    path = CACHE / f"corpus-{count}.txt" if count > 1 else benchmark_corpus()
    if not path.exists():
        with open(part := path.with_suffix(".part"), "wb") as output:
            for _ in range(count):
                with open(benchmark_corpus(), "rb") as source:
                    shutil.copyfileobj(source, output)
        part.rename(path)
    return path


def zipf(n_tokens: int) -> Path:
    """Lines of 500 five-letter words. Of the 11.9M words, the r-th has a chance near 1/r."""
    path = CACHE / f"zipf-{n_tokens}.txt"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        spelling = np.full((ZIPF_WORDS, 6), ord(" "), np.uint8)
        spelling[:, :5] = np.indices((26,) * 5, np.uint8).reshape(5, -1).T + ord("a")
        rng = np.random.default_rng(0)
        with open(part := path.with_suffix(".part"), "wb") as output:
            for start in range(0, n_tokens, 10**6):
                ranks = np.exp(rng.random(min(10**6, n_tokens - start)) * np.log(ZIPF_WORDS))
                text = spelling.take(ranks.astype(np.intp) - 1, axis=0)
                text[499::500, 5] = ord("\n")
                output.write(text.data)
        part.rename(path)
    return path


def measure(path: Path, options: dict[str, object]) -> dict[str, object]:
    count, disk = pairs.ppmi, []

    def count_and_note_disk(stream: object, *rest: object) -> object:
        disk.append(stream.disk_bytes)
        return count(stream, *rest)

    pairs.ppmi, ppmi_graph = count_and_note_disk, dsgc.ppmi_graph
    time.sleep(0.2)  # OpenBLAS's threads spin this long after NumPy is imported
    start = time.perf_counter()
    graph = ppmi_graph(path, **options)
    seconds, A = time.perf_counter() - start, graph.adjacency
    digest = hashlib.sha256()
    for part in (A.data, A.indices, A.indptr):
        digest.update(part)
    return {
        "seconds": round(seconds, 3),
        "peak_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6),
        "disk_mb": round(disk[0] / 1e6),
        "tokens_a_second": round(graph.n_tokens / seconds),
        "words": len(graph.vocabulary),
        "entries": A.nnz,
        "result_mb": round((A.data.nbytes + A.indices.nbytes + A.indptr.nbytes) / 1e6),
        "sha256": digest.hexdigest()[:16],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("options", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--zipf", type=float, metavar="TOKENS")
    arguments = parser.parse_args()
    given = dict(option.split("=") for option in arguments.options)
    options = {name: int(value) if value.isdigit() else value for name, value in given.items()}
    path = zipf(int(arguments.zipf)) if arguments.zipf else copies(arguments.copies)
    print(json.dumps(measure(path, options)))


if __name__ == "__main__":
    main()
