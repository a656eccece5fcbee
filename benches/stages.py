"""Each stage of ``ppmi_graph`` on one thread and on two, and the rate of fresh memory.

python -m benches.stages
"""

import time

import numpy as np

from dsgc_fast._native import pairs
from dsgc_fast.graphs.counts import Weights, Window
from dsgc_fast.job import start_job
from dsgc_fast.text.corpus import Reading
from dsgc_fast.text.vocabulary import Rule

from .data import benchmark_corpus


def stages(n_threads: int) -> np.ndarray:
    """The seconds to tokenise and to count, and the processor seconds of both."""
    reading, weights = Reading(Rule(min_count=5, max_words=20_000)), Weights()
    with start_job(n_threads) as job:
        start, busy = time.perf_counter(), time.process_time()
        stream = reading.encode(benchmark_corpus(), job).stream
        middle = time.perf_counter()
        pairs.ppmi(stream, Window(20, "inverse_distance"), weights, job)
        return np.array([middle - start, time.perf_counter() - middle, time.process_time() - busy])


def main() -> None:
    one, two = np.median([[stages(1), stages(2)] for _ in range(5)], axis=0)
    for name, slow, fast in zip(
        ("tokenise", "count and weigh", "processor"), one, two, strict=True
    ):
        print(f"{name}: {slow:.2f} s on one thread, {fast:.2f} s on two ({slow / fast:.2f}x)")
    start = time.perf_counter()
    np.ones(500_000_000, np.uint8)
    print(f"first writes to 500 MB: {time.perf_counter() - start:.2f} s on one thread")


if __name__ == "__main__":
    main()
