"""From texts to named topics, beside BERTopic.

    python -m benches.topics.speed peer|ours SET

Each command times a first fit in its process, after the imports, with an empty cache of vectors.
"""

import argparse
from functools import partial

import dsgc_fast as dsgc

from ..data import load_graph
from ..encoding import cold, peer, timed

# BERTopic's encoder reads this many of a set of long texts, and its time is scaled up.
LONG_BYTES, LONG_SAMPLE = 5_000_000, 500


def bertopic(name: str) -> None:
    """With its defaults: all-MiniLM-L6-v2 on torch, UMAP and HDBSCAN."""
    from bertopic import BERTopic

    texts = load_graph(name).texts
    read = texts[:LONG_SAMPLE] if sum(map(len, texts)) > LONG_BYTES else texts
    loading, encode = timed(peer)
    encoding, vectors = timed(partial(encode, read))
    encoding *= len(texts) / len(read)
    if read is not texts:  # Vectors of the same width stand in for those that were not made.
        vectors = dsgc.DSGCEmbedding(vectors.shape[1], normalize=True).fit_transform(texts)
    first, again = (timed(partial(BERTopic().fit, texts, vectors))[0] for _ in range(2))
    print(
        f"BERTopic on {name}: {loading + encoding + first:.1f} s, of which {loading:.1f} loading "
        f"and {encoding:.1f} encoding ({len(read):,} texts read); the rest is {again:.1f} s once "
        "Numba has compiled"
    )


def ours(name: str) -> None:
    texts, _, links = load_graph(name)
    for encoder in (None, "auto"):
        model = dsgc.DSGCClustering("auto", encoder=encoder)
        seconds = cold(partial(model.fit, texts, adjacency=links))[0]
        print(f"encoder={encoder} on {name}: {seconds:.1f} s, {model.n_clusters_} topics")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the topics.")
    parser.add_argument("table", choices=("peer", "ours"))
    parser.add_argument("sets", nargs="+")
    arguments = parser.parse_args()
    for name in arguments.sets:
        (bertopic if arguments.table == "peer" else ours)(name)


if __name__ == "__main__":
    main()
