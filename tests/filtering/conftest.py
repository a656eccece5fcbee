import json
from pathlib import Path

import numpy as np
import pytest

from dsgc_fast.tables.readers import text_stream
from tests.cli.conftest import _in_scratch_folder, refused, run  # noqa: F401
from tests.mapping.conftest import as_lines

N_TOPICS, N_SHARDS, N_ROWS = 10, 3, 200
LANGUAGES = ("en", "en", "en", "de", "de", None, "en")


def texts_about(topics, seed, on_topic=4):
    """A few of the topic's 25 words, and six of 100 that any topic uses."""
    rng = np.random.default_rng(seed)
    words = ["".join(word) for word in np.random.default_rng(0).choice([*"abcdefghij"], (999, 7))]
    return [
        " ".join(
            words[at]
            for at in (*(100 + 25 * topic + rng.integers(25, size=on_topic)), *rng.choice(100, 6))
        )
        for topic in topics
    ]


def lines_of(folder):
    shards = sorted(Path(folder).glob("part-*"))
    return [line for shard in shards for line in shard.read_bytes().splitlines(keepends=True)]


def rows_of(folder):
    return list(map(json.loads, lines_of(folder)))


@pytest.fixture
def rows(monkeypatch):
    """Writes the shards ``in``, and ``like.txt`` with 40 other texts of topic 0."""
    monkeypatch.setattr(text_stream, "BLOCK_ROWS", 128)
    topics = np.arange(N_SHARDS * N_ROWS) % N_TOPICS
    made = [
        {"id": row, "text": text, "topic": row % N_TOPICS, "metadata": {"lang": LANGUAGES[row % 7]}}
        for row, text in enumerate(texts_about(topics, 1))
    ]
    Path("in").mkdir()
    for at in range(N_SHARDS):
        Path("in", f"part-{at}.jsonl").write_bytes(as_lines(made[at * N_ROWS :][:N_ROWS]))
    Path("like.txt").write_text("\n".join(texts_about([0] * 40, 2)))
    return made
