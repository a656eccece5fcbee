import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.tables.readers import text_stream
from tests.cli.conftest import TOPICS, _in_scratch_folder, refused, run  # noqa: F401


def records(n_rows, first=0):
    """Row ``i`` is about topic ``i % 3``."""
    rng, words = np.random.default_rng(first), [text.split() for text in TOPICS.values()]
    return [
        {"id": f"d{row}", "text": " ".join(rng.choice(words[row % 3], 6)), "year": 2000 + row % 9}
        for row in range(first, first + n_rows)
    ]


def as_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def write_shards(folder, n_shards=4, n_rows=90):
    """Every other one is compressed."""
    Path(folder).mkdir()
    for number in range(n_shards):
        lines = as_lines(records(n_rows, number * n_rows))
        name, content = (".jsonl.gz", gzip.compress(lines)) if number % 2 else (".jsonl", lines)
        Path(folder, f"part-{number}{name}").write_bytes(content)


def contents(folder):
    """Of every file, hidden or not."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def drafts():
    return [path for path in Path().rglob("*") if "partial" in str(path) and path.is_file()]


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The paths of two classifiers and a clustering."""
    folder, texts = tmp_path_factory.mktemp("models"), [row["text"] for row in records(90)]
    for name, n_labels in ("one", 9), ("other", 12):
        labels = [list(TOPICS)[row % 3] if row < n_labels else None for row in range(90)]
        dsgc.DSGCClassifier().fit(texts, labels).save(folder / name)
    dsgc.DSGCClustering(n_clusters=3).fit(texts).save(folder / "topics")
    return {name: (folder / name).as_posix() for name in ("one", "other", "topics")}


@pytest.fixture
def predict(models, monkeypatch):
    """The start of a command line, for the shards in ``in``, which have three blocks each."""
    monkeypatch.setattr(text_stream, "BLOCK_ROWS", 32)
    write_shards("in")
    return f"predict {models['one']} in"
