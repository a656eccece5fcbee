"""The sample of a corpus: uniform, bounded, and the same however it is read."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from dsgc_fast.corpus import Corpus, Runner
from dsgc_fast.corpus.sampling import MIN_ROWS, Cutoff, draw_sample
from dsgc_fast.tables.blocks import RawBlock

# The shards differ in length, and the texts grow from first to last.
LENGTHS = [3000, 0, 500, 1500, *[100] * 10]
N_ROWS = sum(LENGTHS)


def record(row):
    label = {"label": "ab"[row % 2]} if row % 599 == 0 else {"label": None}
    return {
        "id": f"d{row}",
        "text": "word " * (1 + row // 200) + "end",
        "lang": f"l{row % 3}",
    } | label


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("sorted")
    for number, (length, end) in enumerate(zip(LENGTHS, np.cumsum(LENGTHS), strict=True)):
        lines = (json.dumps(record(row)) + "\n" for row in range(end - length, end))
        (path / f"{number:02}.jsonl").write_text("".join(lines))
    return path


def numbers(folder, size=300, seed=0, n_threads=1, **options):
    sample = draw_sample(Corpus.open(folder), size, seed, Runner(n_threads=n_threads), **options)
    return [int(key[1:]) for key in sample.documents.ids]


def test_each_row_comes_with_its_place_and_its_fields(folder):
    sample = draw_sample(Corpus.open(folder), 300, 0, Runner(), fields=["lang"])
    rows = (np.cumsum(LENGTHS) - LENGTHS)[sample.shards] + sample.rows
    assert len(rows) == 300
    assert (np.diff(rows) > 0).all()
    assert list(sample.documents.texts) == [record(row)["text"] for row in rows]
    assert sample.fields["lang"] == [record(row)["lang"] for row in rows]
    assert sample.shard_rows.tolist() == LENGTHS
    assert sample.thinned(40).documents.n_left_out == N_ROWS - 40
    assert sample.thinned(40).documents.ids == [f"d{row}" for row in numbers(folder, 40)]


@pytest.mark.parametrize(
    "options", [{}, {"size": 10**6, "max_bytes": 25_000}], ids=["rows", "bytes"]
)
def test_a_sorted_corpus_is_sampled_evenly(folder, options):
    rows = np.concatenate([numbers(folder, seed=seed, **options) for seed in range(10)])
    counts, expected = np.bincount(rows * 6 // N_ROWS), len(rows) / 6
    assert abs(counts - expected).max() < 4 * math.sqrt(expected)


def test_the_texts_fill_the_bytes_and_no_more(folder):
    sizes = [len(record(row)["text"]) for row in numbers(folder, 10**6, max_bytes=25_000)]
    assert 25_000 - len(record(N_ROWS)["text"]) < sum(sizes) <= 25_000
    assert len(numbers(folder, max_bytes=200)) == MIN_ROWS


def test_threads_and_a_move_change_nothing(folder, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved")
    for options in {}, {"max_bytes": 15_000}:
        assert numbers(moved, n_threads=4, **options) == numbers(folder, **options)
    assert numbers(Path(moved / "00.jsonl").rename(tmp_path / "new.jsonl")) == numbers(
        folder / "00.jsonl"
    )
    assert len(set(numbers(folder)) & set(numbers(folder, seed=1))) < 40


def test_rows_that_cannot_be_chosen_are_not_parsed(folder, monkeypatch):
    parsed, parse = [], RawBlock.parse
    monkeypatch.setattr(
        RawBlock, "parse", lambda raw, rows: parsed.append(len(rows)) or parse(raw, rows)
    )
    numbers(folder, 50)
    assert sum(parsed[1:]) < 100


def test_every_labelled_row_is_added(folder):
    corpus, heard = Corpus.open(folder), []
    sample = draw_sample(
        corpus, 50, 0, Runner(), labels=corpus.reader, watch=lambda n, _: heard.append(n)
    )
    labelled = sample.documents.take(sample.documents.labelled)
    assert labelled.ids == [f"d{row}" for row in range(0, N_ROWS, 599)]
    assert labelled.labels.codes.tolist() == [0, 1] * 5 + [0]
    assert (len(sample), heard[-1]) == (61, 11)


@pytest.mark.parametrize("seed", range(20))
def test_workers_with_cutoffs_of_their_own_give_the_sample_of_one(seed):
    rng = np.random.default_rng(seed)
    keys, sizes = rng.bit_generator.random_raw(2000), rng.pareto(1, 2000) * 10
    limits = 150, float(rng.integers(1000, 8000))
    whole, client, workers = Cutoff(*limits), Cutoff(*limits), [Cutoff(*limits) for _ in range(3)]
    whole.add(keys, sizes)
    sent = []
    for rows in rng.permutation(np.r_[0:40, 0:5]):  # Some tasks run twice.
        worker, some = workers[rng.integers(3)], np.arange(50 * rows, 50 * rows + 50)
        sent += [some := some[keys[some] <= worker.key]]
        worker.add(keys[some], sizes[some])
        client.add(keys[some], sizes[some])
    assert client.settle() == whole.settle()
    assert np.isin(np.flatnonzero(keys < whole.key), np.concatenate(sent)).all()
