"""The rate and the traffic of counting on Dask: two workers of one thread, two partitions.

python -m benches.bag
"""

import time

import dask.bag
from dask.distributed import Client, LocalCluster

import dsgc_fast as dsgc

from .data import benchmark_corpus


def main() -> None:
    corpus = benchmark_corpus()
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        dsgc.ppmi_graph(dask.bag.from_sequence(["start up"] * 8, npartitions=8))
        start = time.perf_counter()
        bag = dask.bag.from_sequence([corpus] * 2, npartitions=2)
        graph = dsgc.ppmi_graph(bag, max_vocab=20_000, top_k=64, n_threads=1)
        seconds = time.perf_counter() - start
    pairs = dsgc.cooccurrence(corpus, max_vocab=20_000).counts.nnz
    print(f"{graph.n_tokens:,} tokens in {seconds:.1f} s; {12 * pairs / 1e6:.0f} MB a partition")


if __name__ == "__main__":
    main()
