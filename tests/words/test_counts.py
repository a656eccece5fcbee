"""``cooccurrence`` and ``ppmi_graph`` against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import dsgc_fast as dsgc
from benches.data import benchmark_corpus
from dsgc_fast.validation import matrices
from tests.reference import words as reference
from tests.reference.words import random_corpus, same_bytes


@pytest.mark.parametrize("weighting", ["inverse_distance", "uniform"])
@pytest.mark.parametrize("window", [1, 3, 20, 1000, None])
@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_brute_force(seed, window, weighting, instruction_set):
    corpus = random_corpus(seed)
    options = {"min_count": 1 + 4 * seed, "max_vocab": [None, 25, 9][seed], "stop_words": ["w2"]}
    result = dsgc.cooccurrence(map(" ".join, corpus), window=window, weighting=weighting, **options)
    words = reference.vocabulary(corpus, **options)
    assert result.vocabulary == words
    assert isinstance(result.counts, csr_array)
    assert result.counts.dtype == np.float64
    expected = reference.counts(corpus, words, window, weighting)
    assert_allclose(result.counts.toarray(), expected, rtol=2e-6)
    assert result.counts.nnz == np.count_nonzero(expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"smoothing": 0.75},
        {"shift": 1.5},
        {"normalized": True},
        {"min_pair_count": 2.7},
        {"smoothing": 0.75, "shift": 1.2, "normalized": True, "min_pair_count": 0.7},
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_weights_equal_their_formula(seed, options, instruction_set):
    corpus = random_corpus(seed, n_words=400)
    graph = dsgc.ppmi_graph(corpus, **options)
    expected = reference.ppmi(reference.counts(corpus, graph.vocabulary), **options)
    assert expected.any()
    assert_allclose(graph.adjacency.toarray(), expected, atol=2e-6)
    assert graph.adjacency.data.min() > 0
    assert same_bytes(graph.adjacency, graph.adjacency.T.tocsr())
    assert same_bytes(graph.adjacency, dsgc.cooccurrence(corpus).ppmi(**options).adjacency)


@pytest.mark.parametrize("k", [1, 4, 30, 10**12])
@pytest.mark.parametrize("weighting", ["inverse_distance", "uniform"])
def test_top_k_keeps_the_strongest_of_either_end(k, weighting):
    corpus = random_corpus(0, n_words=600)
    full = dsgc.cooccurrence(corpus, weighting=weighting)
    cut = dsgc.ppmi_graph(corpus, weighting=weighting, top_k=k).adjacency
    assert_array_equal(cut.toarray(), reference.top_k(full.ppmi().adjacency.toarray(), k))
    assert same_bytes(cut, full.ppmi(top_k=k).adjacency)


def test_repeats_in_a_window_count_on_the_diagonal():
    assert dsgc.cooccurrence(["a a b"]).counts.toarray().tolist() == [[2, 1.5], [1.5, 0]]


def test_dropped_tokens_close_the_gap_and_are_reported():
    result = dsgc.cooccurrence(["b x y a", "x"], vocabulary=["a", "unseen", "b"], window=1)
    assert result.counts.toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert (result.n_tokens, result.dropped_share) == (5, 0.6)
    assert result.ppmi().dropped_share == 0.6


def test_a_mapping_gives_the_rows_and_max_vocab_leaves_it_whole():
    graph = dsgc.ppmi_graph(["a b c"], vocabulary={"a": 2, "b": 0, "c": 1}, max_vocab=1)
    assert graph.vocabulary == ("b", "c", "a")


@pytest.mark.parametrize("window", [20, None])
def test_threads_do_not_change_the_bytes(window):
    corpus = random_corpus(1, n_documents=2000, n_words=3000)
    options = {"window": window, "weighting": "uniform" if window is None else "inverse_distance"}
    one, two, five = (dsgc.ppmi_graph(corpus, n_threads=n, **options) for n in (1, 2, 5))
    assert same_bytes(one.adjacency, two.adjacency)
    assert same_bytes(one.adjacency, five.adjacency)


def test_a_pair_seen_over_2_to_the_32_times_is_exact():
    n = 70_001
    counts = dsgc.cooccurrence([["a"] * n], window=None, weighting="uniform").counts
    assert counts[0, 0] == n * (n - 1) > 2**32


def test_fractional_counts_do_not_stall():
    n = 2_600_000
    counts = dsgc.cooccurrence(["a " * n]).counts
    assert sum(2 * (n - d) for d in range(1, 21)) > 10**8
    assert counts[0, 0] == sum(2 * (n - d) * round(2**24 / d) for d in range(1, 21)) / 2**24


@pytest.mark.parametrize("n_words", [65_534, 65_535, 65_536, 70_000])
def test_vocabularies_around_16_bits(n_words):
    words = [f"w{index:05}" for index in range(n_words)]
    result = dsgc.cooccurrence([" ".join(words)], window=1)
    assert result.vocabulary == tuple(words)
    assert result.counts.nnz == 2 * (n_words - 1)
    assert_array_equal(result.counts.diagonal(1), 1)


def test_indices_widen_past_the_threshold(monkeypatch):
    corpus = random_corpus(0)
    narrow = dsgc.cooccurrence(corpus)
    assert narrow.counts.indices.dtype == narrow.counts.indptr.dtype == np.int32
    expected = narrow.ppmi(top_k=9).adjacency.toarray()
    monkeypatch.setattr(matrices, "MAX_INT32", 100)
    wide = dsgc.cooccurrence(corpus)
    assert wide.counts.indices.dtype == wide.counts.indptr.dtype == np.int64
    assert_array_equal(wide.ppmi(top_k=9).adjacency.toarray(), expected)


def test_malformed_counts_are_refused():
    result = dsgc.cooccurrence(["a b c"])
    result.counts.indices[-1] = 99
    with pytest.raises(ValueError, match="malformed"):
        result.ppmi()


def test_documents_of_one_word_give_a_graph_with_no_edge():
    graph = dsgc.ppmi_graph(["a", "b"], top_k=1)
    assert (graph.vocabulary, graph.adjacency.nnz) == (("a", "b"), 0)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"min_count": 9}, "min_count=9 removed 2; lower min_count"),
        ({"stop_words": "english"}, "stop_words removed 2"),
        ({"vocabulary": ["The"]}, "no token of the corpus is in vocabulary"),
        ({"vocabulary": ["a", "a"]}, "repeats the word 'a'"),
        ({"vocabulary": {"a": 5}}, "rows 0 to 0"),
        ({"vocabulary": "the"}, "vocabulary must be a list"),
        ({"vocabulary": [1]}, "vocabulary must hold strings"),
        ({"vocabulary": ["the"], "min_count": 2}, "only one of them"),
        ({"window": 0}, "window"),
        ({"weighting": "harmonic"}, "weighting"),
        ({"top_k": 0}, "top_k"),
        ({"smoothing": 2}, "smoothing"),
        ({"shift": 0}, "shift"),
        ({"tokenizer": "split"}, "tokenizer must be"),
        ({"tokenizer": str.lower}, "tokenizer must return a list"),
        ({"stop_words": "klingon"}, "no list for 'klingon'"),
        ({"memory_limit": 400}, "Add a unit"),
        ({"memory_limit": "lots"}, "memory_limit"),
        ({"temp_dir": "no/such/folder"}, "temp_dir"),
        ({"n_threads": 0}, "n_threads"),
    ],
)
def test_errors_name_the_option(options, named):
    with pytest.raises((ValueError, TypeError), match=named):
        dsgc.ppmi_graph(["the and"], **options)


def test_the_benchmark_corpus_has_as_many_pairs_as_glove_finds(data_dir):
    result = dsgc.cooccurrence(benchmark_corpus(), tokenizer=str.split, min_count=5)
    assert (result.n_tokens, len(result.vocabulary)) == (17_890_579, 84_116)
    assert result.counts.nnz == 82_284_348
