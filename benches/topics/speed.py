"""From texts to named topics, beside BERTopic; and how the cost grows with k and with the size.

    python -m benches.topics.speed peer|ours SET
    python -m benches.topics.speed k
    python -m benches.topics.speed scale [DOCUMENTS ...] [--page] [--encoder]

Each command times a first fit in its process, after the imports, with an empty cache of vectors.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import dsgc_fast as dsgc

from ..data import load_graph
from ..encoding import cold, peer, timed
from ..scale import run_command
from ..synthetic import Planted
from .matching import clustering_scores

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


def growth_in_k() -> None:
    texts, _, links = load_graph("20ng")
    for k in (50, 500):
        seconds = timed(partial(dsgc.DSGCClustering(k).fit, texts, adjacency=links))[0]
        print(f"k = {k}: {seconds:.1f} s")


def scale(documents: int, *, page: bool, encoder: bool) -> None:
    """The whole command on the planted collection, from files to files, choosing the count."""
    planted = Planted(documents)
    with tempfile.TemporaryDirectory() as temporary:
        html = Path(temporary, "page.html")
        options = ["--page", html] * page + ["--encoder", "auto"] * encoder
        cost, found = run_command("cluster", planted, options)
        about_page = f", a page of {html.stat().st_size / 1e6:.1f} MB" if page else ""
    accuracy, _ = clustering_scores(planted.labels(), found)
    print(
        f"{documents:,} documents: {cost}, "
        f"{found.max() + 1} clusters, accuracy {accuracy:.2%}{about_page}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the topics.")
    parser.add_argument("table", choices=("peer", "ours", "k", "scale"))
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--page", action="store_true")
    parser.add_argument("--encoder", action="store_true")
    arguments = parser.parse_args()
    if arguments.table == "k":
        growth_in_k()
    elif arguments.table == "scale":
        for documents in arguments.cases or (100_000, 1_000_000):
            scale(int(documents), page=arguments.page, encoder=arguments.encoder)
    else:
        for name in arguments.cases:
            (bertopic if arguments.table == "peer" else ours)(name)


if __name__ == "__main__":
    main()
