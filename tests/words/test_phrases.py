"""What follows a word graph: phrases, neighbours that are not one-offs, and vector files."""

import numpy as np
import pytest
from click.testing import CliRunner
from gensim.models import KeyedVectors, Phrases

import dsgc_fast as dsgc
from dsgc_fast.cli import main


@pytest.fixture(scope="module")
def documents():
    """Over 65,535 words, and more tokens than are read at a time."""
    rng = np.random.default_rng(0)
    ids = np.r_[rng.zipf(1.3, 90_000) % 500, 500 + np.arange(66_000)]
    words = np.char.add("w", rng.permutation(ids).astype(str)).astype(object)
    for at in rng.integers(len(words) - 3, size=400):
        words[at : at + 3] = ["new", "york", "city"]
    return [part.tolist() for part in np.array_split(words, 900)]


@pytest.mark.parametrize("options", [{}, {"min_count": 2, "threshold": 0.7}])
def test_the_phrases_are_gensims(documents, options):
    expected = Phrases(documents, delimiter=" ", **options).export_phrases()
    found = dsgc.find_phrases(documents, **options)
    assert {" ".join(pair): score for pair, score in found.items()} == pytest.approx(expected)
    assert list(found.values()) == sorted(found.values(), reverse=True)
    assert ("new", "york") in found


@pytest.mark.parametrize("options", [{"min_count": 2}, {"vocabulary": ["new_york", "w1", "none"]}])
def test_a_graph_with_phrases_is_that_of_the_joined_corpus(documents, options):
    joined = Phrases(documents)[documents]
    expected = dsgc.ppmi_graph(list(joined), **options)
    for phrases in (True, dsgc.find_phrases(documents)):
        found = dsgc.ppmi_graph(iter(documents), phrases=phrases, **options)
        assert (found.vocabulary, found.n_tokens) == (expected.vocabulary, expected.n_tokens)
        assert (found.adjacency != expected.adjacency).nnz == 0


def test_a_phrase_crosses_no_document_and_holds_no_stop_word():
    pairs = [("new", "york"), ("the", "city"), ("not", "here")]
    graph = dsgc.ppmi_graph(["New York, the city. New", "York"], phrases=pairs, stop_words=["the"])
    assert graph.vocabulary == ("city", "new", "new_york", "york")
    with pytest.raises(TypeError, match="pairs of words"):
        dsgc.ppmi_graph(["new york"], phrases=["new york"])


def test_rare_neighbours_come_last_also_after_saving(tmp_path):
    corpus = ["new york"] * 6 + ["york dowjonesap"] + ["new car", "old car", "old town"] * 3
    dsgc.ppmi_graph(corpus).save(tmp_path / "graph")
    graph = dsgc.load(tmp_path / "graph")
    assert [word for word, _ in graph.neighbors("york")] == ["new", "dowjonesap"]
    assert [word for word, _ in graph.neighbors("york", min_count=1)] == ["dowjonesap", "new"]


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin", "vectors.bin.gz"])
def test_gensim_loads_the_commands_vectors(documents, tmp_path, name):
    corpus, path = tmp_path / "corpus.txt", tmp_path / name
    corpus.write_text("\n".join("größe " + " ".join(words) for words in documents), "utf-8")
    options = ["--phrases", "--min-count", "20", "--dimensions", "8", "--save-vectors", str(path)]
    result = CliRunner().invoke(main, ["ppmi", str(corpus), *options])
    assert (result.exit_code, result.stdout) == (0, "")
    graph = dsgc.ppmi_graph(corpus, phrases=True, min_count=20)
    loaded = KeyedVectors.load_word2vec_format(str(path), binary=".bin" in name)
    assert tuple(loaded.index_to_key) == graph.vocabulary
    assert {"new_york", "größe"} <= set(graph.vocabulary)
    np.testing.assert_allclose(loaded.vectors, graph.vectors(8), rtol=1e-6)


def test_white_space_in_a_word_does_not_break_the_file(tmp_path):
    dsgc.ppmi_graph([["new york", "a\nb"]]).save_vectors(path := tmp_path / "vectors.txt", 2)
    assert KeyedVectors.load_word2vec_format(str(path)).index_to_key == ["a_b", "new_york"]
    with pytest.raises(ValueError, match="differ only in white space"):
        dsgc.ppmi_graph([["a b", "a_b"]]).save_vectors(path, 2)
