"""Counting a bag on a cluster of real processes."""

import os

import dask
import dask.bag
import pytest

import dsgc_fast as dsgc
from tests.reference.words import random_corpus, same_bytes

TEXTS = [" ".join(tokens) for tokens in random_corpus(0, n_documents=300, n_words=3000)] + [""] * 60


def assert_same(found, expected):
    assert found.vocabulary == expected.vocabulary
    assert (found.n_tokens, found.dropped_share) == (expected.n_tokens, expected.dropped_share)
    assert same_bytes(found.adjacency, expected.adjacency)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_vocab": 200, "top_k": 5, "smoothing": 0.75, "stop_words": ["w1"]},
        {"min_count": 4, "window": None, "weighting": "uniform", "tokenizer": str.split},
        {"vocabulary": ["w5", "unseen", "w1"]},
    ],
)
@pytest.mark.parametrize("n_partitions", [1, 9])
def test_a_bag_gives_the_bytes_of_the_single_call(cluster, n_partitions, options):
    bag = dask.bag.from_sequence(TEXTS, npartitions=n_partitions)
    assert_same(dsgc.ppmi_graph(bag, **options), dsgc.ppmi_graph(TEXTS, **options))


def test_counts_of_a_bag_of_paths(cluster, tmp_path):
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for half, path in enumerate(paths):
        path.write_text("\n".join(TEXTS[half::2]))
    found = dsgc.cooccurrence(dask.bag.from_sequence(paths)) + dsgc.cooccurrence(TEXTS)
    assert same_bytes(found.counts, dsgc.cooccurrence(TEXTS * 2).counts)


@pytest.mark.parametrize(
    ("options", "named"), [({"min_count": 10**6}, "min_count"), ({"vocabulary": ["?"]}, "no token")]
)
def test_nothing_left_names_the_option(cluster, options, named):
    with pytest.raises(ValueError, match=named):
        dsgc.ppmi_graph(dask.bag.from_sequence(TEXTS, npartitions=3), **options)


def test_a_worker_killed_partway_changes_nothing(cluster, tmp_path):
    def read(documents):
        """The eighteenth read, halfway through the counting pass, kills its own worker."""
        for number in range(1, 1000):
            try:
                (tmp_path / str(number)).mkdir()
            except FileExistsError:
                continue
            if number == 18:
                os._exit(9)
            return documents

    cluster.wait_for_workers(2)
    before = set(cluster.run(os.getpid).values())
    bag = dask.bag.from_sequence(TEXTS, npartitions=12).map_partitions(read)
    assert_same(dsgc.ppmi_graph(bag, top_k=8), dsgc.ppmi_graph(TEXTS, top_k=8))
    assert len(before - set(cluster.run(os.getpid).values())) == 1
