"""``dsgc-fast ppmi``."""

import json
import subprocess
import sys

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.cli import ppmi
from tests.reference.words import random_corpus, same_bytes

TEXTS = [" ".join(tokens) for tokens in random_corpus(0)]


def command(*arguments, **options):
    line = [sys.executable, "-m", "dsgc_fast", "ppmi", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, **options)


def test_the_edge_list_and_the_saved_graph_equal_the_call(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(TEXTS))
    options = "--top-k 3 --window 4 --max-vocab 30 --smoothing 0.75 -o edges.jsonl --save graph"
    done = command("corpus.txt", *options.split(), cwd=tmp_path)
    expected = dsgc.ppmi_graph(TEXTS, top_k=3, window=4, max_vocab=30, smoothing=0.75)
    assert f"{expected.dropped_share:.1%}" in done.stderr
    assert same_bytes(dsgc.load(tmp_path / "graph").adjacency, expected.adjacency)
    listed, row = np.zeros((30, 30), np.float32), expected.vocabulary.index
    for edge in map(json.loads, (tmp_path / "edges.jsonl").read_text().splitlines()):
        listed[row(edge["source"]), row(edge["target"])] += edge["weight"]
    assert (listed == np.triu(expected.adjacency.toarray())).all()


def test_batches_hold_each_edge_once(monkeypatch):
    graph = dsgc.ppmi_graph(TEXTS)
    monkeypatch.setattr(ppmi, "_BATCH_ENTRIES", 50)
    ends = [zip(batch["source"], batch["target"], strict=True) for batch in ppmi._edges(graph)]
    edges = [frozenset(pair) for batch in ends for pair in batch]
    assert len(ends) > 3
    assert sorted(map(sorted, edges)) == sorted(sorted(set(e)) for e in graph.to_networkx().edges)


def test_standard_input_and_words_that_look_like_formulas():
    done = command("-", "--tokenizer", "whitespace", input="=1+1 b\n")
    assert done.stdout.splitlines()[1].startswith("'=1+1,b,0.693")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("t.csv -o t.csv", "also an input"),
        ("t.csv --min-count 9", "min_count"),
        ("no", "not exist"),
    ],
)
def test_errors_are_one_line_with_status_2(arguments, cause, tmp_path):
    (tmp_path / "t.csv").write_text("text\na b\n")
    done = command(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert cause in done.stderr
