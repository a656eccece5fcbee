"""Seeded random tables read back exactly, and damaged files are read or refused, nothing else."""

import contextlib
import csv
import io
import random

import pytest

from dsgc_fast.tables import edges
from dsgc_fast.tables.output import write_table
from fuzz.files import SAMPLES, read_file
from tests.reference.tables import edges_of, read_all

PIECES = [*"ab7é是 ,;\t\n\"'=-@#\\", "\r\n", "\u2028", "NA", "_x0041_"]


def random_rows(rng, n_columns, most=6):
    def cell():
        return "".join(rng.choices(PIECES, k=rng.randrange(6))).strip()

    return [
        [f"r{row}", *(cell() for _ in range(n_columns - 1))]
        for row in range(rng.randint(1 + most // 8, most))
    ]


@pytest.mark.parametrize(
    ("suffix", "n_cases"),
    [("csv", 300), ("tsv", 300), ("jsonl", 50), ("parquet", 20), ("xlsx", 1)],
)
def test_what_is_written_reads_back(tmp_path, suffix, n_cases):
    for seed in range(n_cases):
        header, rows = (
            ["id", "text", "label"],
            random_rows(random.Random(seed), 3, 6 if n_cases > 1 else 200),
        )
        write_table(
            path := tmp_path / f"a.{suffix}",
            dict(zip(header, zip(*rows, strict=True), strict=True)),
        )
        assert read_all(path) == [header, *rows], seed


def test_any_usual_dialect_reads_the_same(file):
    for seed in range(500):
        rng = random.Random(seed)
        rows = [["id", "text", "label"], *random_rows(rng, 3)]
        rows = [[cell.lstrip("'").strip() for cell in row] for row in rows]
        text = io.StringIO()
        text.write(rng.choice(["", "\ufeff"]) + rng.choice(["", "\r\n", "Export, May\r\n"]))
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        writer = csv.writer(text, delimiter=rng.choice(",;\t"), quoting=quoting)
        for row in rows:
            writer.writerows([row, *[[]] * rng.randrange(2)])
        assert read_all(file(text.getvalue())) == rows, seed


@pytest.mark.filterwarnings("ignore")
def test_both_edge_readers_agree_on_any_file(file, monkeypatch):
    ids = ["1", "2", "a", "a b"]
    for seed in range(400):
        rng = random.Random(seed)
        separator, end, width = (
            rng.choice(",;\t "),
            rng.choice(["\n", "\r\n", "\r"]),
            rng.randint(2, 3),
        )
        lines = rng.choices(
            ["", "# note", separator.join(["source", "target", "weight"][:width])],
            k=rng.randrange(3),
        )
        for _ in range(4):
            cells = [*rng.choices([*ids[:3] * 9, '"a b"', '"1', " 2", ""], k=2), rng.choice("123-")]
            lines.append(separator.join(cells[:width]))
        path, results = file(end.join(lines)), []
        for threshold in (0, 2**62):
            monkeypatch.setattr(edges, "BULK_BYTES", threshold)
            try:
                results.append(edges_of(path, ids))
            except ValueError as error:
                results.append(str(error))
        assert results[0] == results[1], seed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(file, name):
    read_file(file(SAMPLES[name], name))
    for seed in range(5 if name.endswith(".xlsx") else 100):  # A workbook starts a process.
        rng, content = random.Random(seed), bytearray(SAMPLES[name])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.randrange(3)] = rng.choice(
                [rng.randbytes(1), *map(str.encode, '",\n9')]
            )
        with contextlib.suppress(ValueError):
            read_file(file(bytes(content), name))
