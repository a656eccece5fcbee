"""``find_phrases`` beside gensim's ``Phrases``, from the benchmark corpus's file to the phrases."""

import time

import pytest
from gensim.models import Phrases

import dsgc_fast as dsgc

from .data import DATA, benchmark_corpus


@pytest.mark.skipif(not DATA.is_dir(), reason="the real graphs are absent; set DSGC_DATA")
def test_phrases_beside_gensim(benchmark):
    path = benchmark_corpus()
    benchmark.pedantic(dsgc.find_phrases, (path,), rounds=3, warmup_rounds=1)
    start = time.perf_counter()
    with open(path, encoding="utf-8") as lines:
        # With "_" as its delimiter, it would take words that hold one for phrases.
        expected = Phrases(map(str.split, lines), delimiter=" ").export_phrases()
    seconds, ours = time.perf_counter() - start, benchmark.stats["median"]
    print(
        f"\n{len(expected):,} phrases: gensim {seconds:.1f} s, {ours:.2f} s ({seconds / ours:.0f}x)"
    )
    # The default tokeniser also splits the corpus's few Han words, which moves V a little.
    found = dsgc.find_phrases(path, tokenizer=str.split)
    assert {" ".join(pair): score for pair, score in found.items()} == pytest.approx(expected)
