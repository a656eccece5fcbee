"""The Rust parsers and writers against Python's ``json`` and ``csv``, on seeded random records."""

import json
import random

import pytest

from dsgc_fast.tables.readers import text_stream
from fuzz import records

CSV_PIECES = [*'ab,,,"" \n\n\r\t\'=-é\xa0\x1c§', '""', "\r\n", '",', ',"', "7"]
LETTERS = [*"ab ,\"\\/\n\t\0'=+-@é是😀\xa0\u2028\ud800", "NaN"]
NUMBERS = [
    0,
    -7,
    2**70,
    7.0,
    -0.0,
    0.1,
    1e-5,
    1e16,
    2.0**53 + 2,
    1e300,
    *map(float, ["nan", "-inf"]),
]


def text(rng):
    return "".join(rng.choices(LETTERS, k=rng.randrange(5)))


def value(rng, depth=0):
    match rng.randrange(6 if depth < 3 else 4):
        case 0 | 1:
            return text(rng)
        case 2:
            return rng.choice([None, True, False, rng.random() * 10 ** rng.randint(-8, 20)])
        case 3:
            return rng.choice(NUMBERS)
        case 4:
            return [value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return record(rng, depth + 1)


def record(rng, depth=0):
    return {key: value(rng, depth) for key in rng.sample(["a", "b", "a.b", "é"], rng.randrange(4))}


def json_line(rng):
    style = rng.choice([{}, {"separators": (",", ":")}, {"separators": (" , ", "\t: ")}])
    line = json.dumps(record(rng), ensure_ascii=rng.random() < 0.5, **style)
    line = bytearray(line.encode(errors="backslashreplace"))
    if rng.random() < 0.2:
        at = rng.randrange(len(line))
        line[at : at + 1] = rng.choice([b"", b'"', b"\\", b"\xff", b"-", b"}", b"0", b"\r"])
    return bytes(line) + rng.choice([b"\n", b"\n", b"\r\n", b" \n\n"])


@pytest.mark.parametrize("block_bytes", [5, 2**12])
def test_json_lines_are_read_as_python_reads_them(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(text_stream, "BLOCK_BYTES", block_bytes)
    rng = random.Random(block_bytes)
    for _ in range(20):
        records.check_json(b"".join(json_line(rng) for _ in range(60)), tmp_path)


@pytest.mark.parametrize(("separator", "quotes"), [(",", True), (",", False), ("§", True)])
def test_delimited_text_is_cut_and_read_as_python_reads_it(separator, quotes):
    rng = random.Random(0)
    for _ in range(1500):
        content = "".join(rng.choices(CSV_PIECES, k=rng.randrange(25))).replace(",", separator)
        records.check_delimited(content, separator, quotes, step=rng.randint(1, 30))


def test_rows_are_written_as_python_writes_them():
    rng = random.Random(0)
    for _ in range(300):
        texts = [text(rng).replace("\ud800", "") for _ in range(4)]
        numbers = [rng.choice([1, -1]) * rng.random() * 10.0 ** rng.randint(-9, 22) for _ in texts]
        records.check_writing(texts, numbers)
