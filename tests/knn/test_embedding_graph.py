import csv
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import dsgc_fast as dsgc
from tests.reference import knn as reference

RNG = np.random.default_rng(0)
# Two topics of 30 words, whose vectors lie apart.
WORDS = [topic + a + b for topic in ("cat", "bus") for a in "abcde" for b in "uvwxyz"]
ROWS = (RNG.standard_normal((60, 4)) + np.repeat([[9], [-9]], 30, axis=0)).round(3)
VECTORS = dict(zip(WORDS, ROWS, strict=True))
# No document shares a word with one of another text, so only the vectors can spread a label.
TEXTS = WORDS * 2
TOPICS = [text[:3] for text in TEXTS]
LABELS = [text[:3] if text[3] == "a" else "" for text in TEXTS]


@pytest.fixture
def path(tmp_path):
    lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in VECTORS.items())
    (tmp_path / "vectors.txt").write_text("".join(lines))
    return tmp_path / "vectors.txt"


def test_the_filter_follows_its_definition(path):
    for source in (path, str(path), VECTORS):
        graph = dsgc.embedding_graph(source, k=5)
        assert graph.vocabulary == tuple(WORDS)
        expected = reference.embedding_filter(ROWS, 5)
        np.testing.assert_allclose(graph.filter().toarray(), expected, atol=1e-6)


def test_a_word_without_a_vector_keeps_its_feature_and_is_counted(path):
    known = WORDS[40:10:-1]
    vocabulary = ["zebra", *known[:9], "yak", *known[9:]]
    with pytest.warns(UserWarning, match="2 of 32 words have no vector.*'zebra', 'yak'"):
        graph = dsgc.embedding_graph(path, vocabulary, k=3)
    assert graph.vocabulary == tuple(vocabulary)
    expected, rows = np.eye(32), np.delete(np.arange(32), [0, 10])
    expected[np.ix_(rows, rows)] = reference.embedding_filter(ROWS[40:10:-1], 3)
    np.testing.assert_allclose(graph.filter().toarray(), expected, atol=1e-6)


def test_a_saved_graph_keeps_its_filter(tmp_path):
    graph = dsgc.embedding_graph(VECTORS, k=4)
    graph.save(tmp_path / "graph")
    loaded = dsgc.load(tmp_path / "graph")
    np.testing.assert_array_equal(loaded.filter().toarray(), graph.filter().toarray())


@pytest.mark.parametrize("vocabulary", [["zebra"], WORDS[:20]])
def test_too_few_words_with_a_vector(path, vocabulary):
    for source in (path, VECTORS):
        with pytest.raises(ValueError, match="k=20 needs at least 21 words with a vector"):
            dsgc.embedding_graph(source, vocabulary)


@pytest.mark.parametrize("lazily", [False, True])
def test_the_estimators_spread_labels_through_the_vectors(path, lazily):
    option = partial(dsgc.embedding_graph, path) if lazily else dsgc.embedding_graph(path)
    model = dsgc.DSGCClassifier(attribute_filter=option).fit(TEXTS, LABELS)
    assert model.transduction_.tolist() == TOPICS
    clusters = dsgc.DSGCClustering(2, attribute_filter=option).fit_predict(TEXTS)
    assert len(set(zip(clusters, TOPICS, strict=True))) == len(set(clusters)) == 2


def test_the_command_uses_the_vectors_and_counts_the_missing(path, tmp_path):
    with open(tmp_path / "nodes.csv", "w", newline="") as file:
        rows = [("text", "label"), *zip(TEXTS, LABELS, strict=True), *[("zebra", "")] * 2]
        csv.writer(file).writerows(rows)
    command = ["-m", "dsgc_fast", "classify", tmp_path / "nodes.csv", "--vectors", path]
    run = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "1 of 61 words have no vector" in run.stderr
    assert [row["label"] for row in csv.DictReader(run.stdout.splitlines())][:-2] == TOPICS
