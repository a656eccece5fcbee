"""Which of the input's columns an output has, and in which types."""

import datetime
import json
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reference.tables import read_all

FIELDS = {
    "count": [7, None, 2**53 + 1],
    "score": [0.25, 1.5, None],
    "seen": [False, None, True],
    "nothing": [None] * 3,
    "code": ["007", "", None],
    "tags": [["a"], [], None],
    "meta": [{"n": 1, "more": [{"ok": True}]}, None, {"n": None, "more": []}],
}
ONLY_IN_PARQUET = {
    "small": (pa.array([1, None, 3], pa.int8()), [1, None, 3]),
    "single": (pa.array([0.1, float("nan"), float("inf")], pa.float32()), [0.1, None, "inf"]),
    "price": (
        pa.array([Decimal("7.00"), Decimal("0.10"), Decimal(f"{'1' * 20}.25")]),
        [7, 0.1, f"{'1' * 20}.25"],
    ),
    "blob": (pa.array([b"\x00\xff", b"ab", None]), ["00ff", "ab", None]),
    "time": (
        pa.array([1, None, 10**9], pa.timestamp("ns", "UTC")),
        ["1970-01-01 00:00:00.000000001+00:00", None, "1970-01-01 00:00:01+00:00"],
    ),
    "days": (pa.array([[datetime.date(2024, 5, 1)], [], None]), [["2024-05-01"], [], None]),
    "kind": (pa.array(["a", None, "b"]).dictionary_encode(), ["a", None, "b"]),
}
SHEETS = ["suggest {} -o", "audit model.dsgc {} -o", "classify {} --suspects"]


def save(name, tickets, fields):
    rows = [row | {k: v[at % 3] for k, v in fields.items()} for at, row in enumerate(tickets)]
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), name)
    else:
        Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def load(name):
    if name.endswith(".parquet"):
        return pq.read_table(name).to_pylist()
    lines = Path(name).read_text().splitlines()
    return [json.loads(line, parse_constant=pytest.fail) for line in lines]


def assert_kept(rows, fields):
    """Through ``repr``, since 1 equals both 1.0 and True."""
    assert rows
    for row in rows:
        expected = {name: values[int(row["id"][1:]) % 3] for name, values in fields.items()}
        assert repr({name: row[name] for name in fields}) == repr(expected)


@pytest.mark.parametrize("command", ["classify", "suggest", "cluster -k 3"])
@pytest.mark.parametrize("source", ["in.jsonl", "in.parquet"])
def test_typed_fields_stay_so(run, tickets, command, source):
    save(source, tickets, FIELDS)
    for output in "out.jsonl", "out.parquet":
        run(f"{command} {source} --keep-columns -o {output}")
        assert_kept(load(output), FIELDS)


def test_parquets_own_types_stay_in_parquet_and_lose_nothing_in_json(run, tickets):
    table = pa.Table.from_pylist(tickets)
    for name, (values, _) in ONLY_IN_PARQUET.items():
        table = table.append_column(name, pa.chunked_array([values] * 20))
    pq.write_table(table, "in.parquet")
    run("classify in.parquet --keep-columns -o out.parquet")
    found, names = pq.read_table("out.parquet"), list(ONLY_IN_PARQUET)
    assert str(found.select(names)) == str(pq.read_table("in.parquet").select(names))
    run("classify in.parquet --keep-columns -o out.jsonl")
    assert_kept(load("out.jsonl"), {name: pair[1] for name, pair in ONLY_IN_PARQUET.items()})


@pytest.mark.parametrize(
    "values",
    [
        [0.5, True, None],
        [["a"], "bc", None],
        [{"n": 1}, {"n": "x"}, None],
        [{}, {}, None],
        [2**70, 1, None],
        [2**53 + 1, 0.5, None],
        [["\ud800"], [], None],
        [dict.fromkeys(map(str, range(1001)), 1), {}, None],
    ],
)
def test_a_field_that_parquet_has_no_type_for_is_text_there(run, tickets, values):
    save("in.jsonl", tickets, {"odd": values})
    assert "fit no single type" in run("classify in.jsonl --keep-columns -o out.parquet").err
    texts = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
    assert_kept(load("out.parquet"), {"odd": texts})
    run("classify in.jsonl --keep-columns -o out.jsonl")
    assert_kept(load("out.jsonl"), {"odd": values})


@pytest.mark.parametrize("line", SHEETS)
def test_a_sheet_for_a_reviewer_has_no_column_that_was_not_asked_for(run, tickets, line):
    run("classify nodes.csv --save model.dsgc")

    def columns(options):
        run(f"{line.format('nodes.csv')} sheet.csv {options}")
        return set(read_all("sheet.csv")[0]) & {"id", "text", "thread", "truth"}

    assert columns("") == {"id", "text"}
    assert columns("--keep-columns text,thread") == {"id", "text", "thread"}
    assert columns("--keep-columns") == {"id", "text", "thread", "truth"}


def test_a_hidden_column_is_the_text_only_if_it_is_named(run, refused, tickets):
    for name, heading in ("both.xlsx", "Description"), ("alone.xlsx", "Request"):
        book = openpyxl.Workbook()
        for row in ["text", heading], *(["internal note", ticket["text"]] for ticket in tickets):
            book.active.append(row)
        book.active.column_dimensions["A"].hidden = True
        book.save(name)
    run("cluster both.xlsx -k 2 --summary topics.csv")
    assert "internal" not in str(read_all("topics.csv"))
    assert "hides the column 'text'" in refused("cluster alone.xlsx")
    assert "text from 'text'" in run("suggest alone.xlsx --text-column text -n 1").err


@pytest.mark.parametrize("line", [*SHEETS, "classify {} -o", "predict model.dsgc {} -o"])
def test_a_hidden_column_never_becomes_visible(run, tickets, line):
    book = openpyxl.Workbook()
    for row in tickets[0], *(ticket.values() for ticket in tickets):
        book.active.append(list(row))
    book.active.column_dimensions["E"].hidden = True
    book.save("in.xlsx")
    run("classify in.xlsx --save model.dsgc")
    line = line.format("in.xlsx --keep-columns")
    assert "are left out: 'truth'" in run(f"{line} out.csv").err
    assert set(read_all("out.csv")[0]) & {"thread", "truth"} == {"thread"}
    run(f"{line} out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    widths = sheet.column_dimensions
    assert [cell.value for cell in sheet[1] if widths[cell.column_letter].hidden] == ["truth"]
