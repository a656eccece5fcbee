"""Corpora of any size, made from a real collection and kept in the cache."""

import json
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsgc_fast.io.streams import open_output

from ..data import CACHE, load_graph

MB = 10**6


class Task(NamedTuple):
    texts: list[str]
    labels: np.ndarray


def two_classes(name: str) -> Task:
    """A collection with the first half of its classes as "keep", and the rest as "drop"."""
    texts, labels, _ = load_graph(name)
    return Task(texts, np.where(labels <= labels.max() // 2, "keep", "drop"))


def records(name: str) -> Iterator[tuple[str, bytes]]:
    """Each text and its line of JSON, in a new order on each pass, for ever.

    A number ends each text, so that no two are the same.
    """
    texts, numbers, rng = load_graph(name).texts, count(), np.random.default_rng(0)
    while True:
        for row in rng.permutation(len(texts)):
            number = next(numbers)
            text, url = f"{texts[row]} {number}", f"https://example.org/{name}/{number}"
            record = {"id": f"doc-{number}", "text": text, "metadata": {"url": url}}
            yield text, f"{json.dumps(record, ensure_ascii=False)}\n".encode()


def shards(name: str, megabytes: int, n_shards: int = 1, suffix: str = ".jsonl") -> Path:
    """A folder of ``n_shards`` files that hold ``megabytes`` of JSON Lines when decompressed."""
    target = CACHE / "corpora" / f"{name}-{megabytes}MB-{n_shards}{suffix.replace('.', '-')}"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        folder, lines = Path(tempfile.mkdtemp(dir=target.parent)), records(name)
        for number in range(n_shards):
            with open_output(folder / f"part-{number:05}{suffix}") as stream:
                size = 0
                while size < megabytes * MB / n_shards:
                    line = next(lines)[1]
                    stream.write(line)
                    size += len(line)
        folder.rename(target)
    return target
