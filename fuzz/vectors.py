"""Fuzz the reader of word vectors: a ValueError, or finite rows however the bytes are cut up.

Needs atheris:  python -m fuzz.vectors -max_total_time=600 -timeout=10 -rss_limit_mb=2000
"""

import struct
import sys
import tempfile
from pathlib import Path

import numpy as np

from dsgc_fast._native.knn import read_vectors

TEXT = "the 0.5 -1e-3\nCafé 2 0.125 \r\n. . . -3.5\t4\nnan 1 2\n".encode()
ROW = struct.pack("<2f", 0.5, -1.25)
SAMPLES = [
    TEXT,
    b"4 2\n" + TEXT,
    b"2 2\nthe %b\nA %b\n" % (ROW, ROW),
    b"2 2\na %bb %b" % (ROW, ROW),
]


def read(content: bytes, step: int, wanted: list[str] | None = None) -> dict[str, list] | str:
    chunks = (content[start : start + step] for start in range(0, len(content), step))
    try:
        words, values, dim = read_vectors("file", chunks, wanted)
    except ValueError as error:
        return str(error)
    assert np.isfinite(values).all()
    assert len(set(words)) == len(words)
    return dict(zip(words, values.reshape(-1, dim).tolist(), strict=True))


def check(content: bytes) -> None:
    whole = read(content, 2**20)
    assert read(content, 7) == whole
    if isinstance(whole, dict):
        wanted = list(whole)[::2]
        assert read(content, 2**20, wanted) == {word: whole[word] for word in wanted}


def main() -> None:
    import atheris

    with tempfile.TemporaryDirectory() as folder:
        for number, sample in enumerate(SAMPLES):
            Path(folder, str(number)).write_bytes(sample)
        atheris.instrument_func(read)
        atheris.Setup([*sys.argv, folder], atheris.instrument_func(check))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
