"""What people do with counts and word graphs."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dsgc_fast as dsgc
from tests.reference import words as reference
from tests.reference.words import random_corpus, same_bytes

DAYS = [random_corpus(seed, n_words=300) for seed in range(3)]
SAVED = Path(__file__).parent / "saved"


@pytest.fixture(scope="module")
def graph():
    return dsgc.ppmi_graph(DAYS[0], window=2)


@pytest.mark.parametrize("vocabulary", [None, ["w9", "w1", "unseen", "w3"]])
def test_saved_counts_add_up_to_a_recount(vocabulary, tmp_path):
    options = {"vocabulary": vocabulary, "stop_words": ["w2"], "tokenizer": str.split}
    first, *others = (dsgc.cooccurrence(day, **options) for day in DAYS)
    first.save(tmp_path / "counts")
    total = sum([dsgc.load(tmp_path / "counts"), *others])
    recount = dsgc.cooccurrence([document for day in DAYS for document in day], **options)
    assert (total.vocabulary, total.n_tokens) == (recount.vocabulary, recount.n_tokens)
    assert_array_equal(total.word_counts, recount.word_counts)
    assert same_bytes(total.counts, recount.counts)
    assert same_bytes(total.ppmi(top_k=5).adjacency, recount.ppmi(top_k=5).adjacency)


def test_a_cut_vocabulary_can_be_reused_for_later_days():
    first = dsgc.cooccurrence(DAYS[0], max_vocab=20)
    total = first + dsgc.cooccurrence(DAYS[1], vocabulary=first.vocabulary)
    recount = dsgc.cooccurrence(DAYS[0] + DAYS[1], vocabulary=first.vocabulary)
    assert same_bytes(total.counts, recount.counts)


@pytest.mark.parametrize(
    ("first", "second", "fix"),
    [
        ({}, {"window": 5}, "the same window"),
        ({}, {"weighting": "uniform"}, "the same weighting"),
        ({}, {"stop_words": ["w1"]}, "the same stop_words"),
        ({}, {"tokenizer": str.split}, "the same tokenizer"),
        ({}, {"min_count": 2}, "vocabulary=first.vocabulary"),
        ({"max_vocab": 2}, {"max_vocab": 2}, "vocabulary=first.vocabulary"),
        ({"vocabulary": ["w1", "w2"]}, {"vocabulary": ["w2", "w1"]}, "vocabulary=first.vocabulary"),
    ],
)
def test_counts_that_would_not_equal_a_recount_are_refused(first, second, fix):
    with pytest.raises(ValueError, match=fix):
        dsgc.cooccurrence(DAYS[0], **first) + dsgc.cooccurrence(DAYS[1], **second)


def test_neighbours_are_the_strongest_other_words():
    graph = dsgc.WordGraph([[9, 1, 2, 2], [1, 0, 0, 0], [2, 0, 0, 0], [2, 0, 0, 0]], list("abcd"))
    assert graph.neighbors("a", 2) == [("c", 2), ("d", 2)]
    assert graph.neighbors("b") == [("a", 1)]
    with pytest.raises(ValueError, match="try 'a'"):
        graph.neighbors("A")


@pytest.mark.parametrize(
    ("adjacency", "cause"),
    [([[0, 1], [0, 0]], "symmetric"), ([[0, -1], [-1, 0]], "-1"), ([[1]], "each of 2 words")],
)
def test_a_given_adjacency_is_checked(adjacency, cause):
    with pytest.raises(ValueError, match=cause):
        dsgc.WordGraph(adjacency, ["a", "b"])


def test_the_filter_follows_any_column_order_and_unknown_words_keep_their_feature(graph):
    words = [*graph.vocabulary[:40][::-1], "unseen"]
    A = graph.adjacency.toarray()[:40, :40][::-1, ::-1].astype(float)
    assert A.any(axis=1).all()
    expected = np.eye(41)
    expected[:40, :40] = A / np.sqrt(np.outer(A.sum(axis=1), A.sum(axis=1)))
    assert_allclose(graph.filter(words).toarray(), expected, atol=1e-6)
    with pytest.raises(ValueError, match="none of the words"):
        graph.filter(["unseen"])


def test_pyg_and_networkx_get_the_same_edges(graph):
    import networkx
    import torch_geometric as pyg

    index, weight = graph.to_edge_index()
    dense = pyg.utils.to_dense_adj(index, edge_attr=weight, max_num_nodes=len(graph.vocabulary))[0]
    assert_array_equal(dense, graph.adjacency.toarray())
    assert_array_equal(networkx.to_numpy_array(graph.to_networkx(), graph.vocabulary), dense)


@pytest.mark.parametrize("power", [0.5, 1])
def test_word_vectors_are_the_scaled_singular_vectors(graph, power):
    U, S, _ = np.linalg.svd(graph.adjacency.toarray())
    expected, vectors = U[:, :5] * S[:5] ** power, graph.vectors(5, power=power)
    assert_allclose(np.linalg.norm(vectors, axis=0), S[:5] ** power, rtol=1e-3)
    assert_allclose(abs(vectors[:, 0]), abs(expected[:, 0]), atol=1e-2)


@pytest.mark.parametrize("width", [1, 2, 20, 500])
@pytest.mark.parametrize("seed", range(2))
def test_text_gcn_follows_its_definition(seed, width):
    corpus = random_corpus(seed)
    result = dsgc.text_gcn_graph(corpus, window=width, min_count=3)
    expected = reference.text_gcn(corpus, reference.vocabulary(corpus, min_count=3), width)
    assert result.n_documents == len(corpus)
    assert_allclose(result.adjacency.toarray(), expected, rtol=1e-6, atol=1e-7)
    assert result.to_edge_index()[0].shape == (2, np.count_nonzero(expected))


def test_files_of_format_version_1_still_open():
    texts = ["red fox runs", "red fox sleeps", "the fox runs"]
    counts, graph, features = (
        dsgc.load(SAVED / f"{name}-v1.dsgc") for name in ("counts", "graph", "features")
    )
    doubled = counts + dsgc.cooccurrence(texts)
    assert same_bytes(doubled.counts, dsgc.cooccurrence(texts * 2).counts)
    assert_allclose(graph.adjacency.toarray(), dsgc.ppmi_graph(texts).adjacency.toarray())
    assert (graph.vocabulary, graph.n_tokens) == (counts.vocabulary, 9)
    assert_allclose(features.transform(["runs red"]).toarray(), [[0, 0.5**0.5, 0.5**0.5]])
