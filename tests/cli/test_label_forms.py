"""Indicators, markers and punctuation among a file's labels, and lists of the classes' names."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsgc_fast.tables.classes import read_class_file
from dsgc_fast.validation.cells import split_cells
from fuzz.labels import SAMPLES, check

NAMES = ["shipping", "billing", "login"]


def labels(result):
    return [row["label"] for row in result.rows]


def truth(tickets):
    return [ticket["truth"] for ticket in tickets]


def flags(ticket, names=NAMES):
    return [int(ticket["label"] == name) for name in names]


def with_columns(tickets, names=NAMES, gap=""):
    return [
        {"id": t["id"], "text": t["text"]}
        | dict(zip(names, flags(t, names) if t["label"] else [gap] * len(names), strict=True))
        for t in tickets
    ]


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda some: f"[{' '.join(f'{x}.' for x in some)}]",
        lambda some: " ".join(f"{x:.18e}" for x in some),
        lambda some: str(tuple(map(bool, some))),
        lambda some: ",".join(map(str, some)),
    ],
)
def test_indicators_in_a_cell_follow_the_classes(run, write, tickets, spell):
    write("in.csv", [t | {"label": t["label"] and spell(flags(t))} for t in tickets])
    Path("names.txt").write_text("\n".join(NAMES))
    assert labels(run("classify in.csv --classes names.txt")) == truth(tickets)
    numbers = [str(NAMES.index(name)) for name in truth(tickets)]
    assert labels(run("classify in.csv --multi-label")) == numbers


def test_indicators_that_do_not_fit_the_classes_are_refused(refused, write, tickets):
    rows = [t | {"label": t["label"] and str(flags(t))} for t in tickets]
    write("in.csv", rows)
    Path("names.txt").write_text("billing\nlogin")
    assert "but 2 classes are named" in refused("classify in.csv --classes names.txt")
    assert "with --classes" in refused("classify nodes.csv --labels in.csv")
    write("in.csv", [rows[0] | {"label": "[1, 0]"}, *rows[1:]])
    assert "one row has 2 and another 3" in refused("classify in.csv --multi-label")
    write("in.csv", [rows[0] | {"label": "[1, 0, 1]"}, *rows[1:]])
    assert "add --multi-label" in refused("classify in.csv")


@pytest.mark.parametrize(
    "options",
    [
        "in.csv",
        "in.csv --multi-label",
        "in.csv --classes names.txt",
        "in.csv --label-column login,billing,shipping",
        "in.csv --labels round.csv",
        "nodes.csv --label-column= --labels in.csv",
    ],
)
def test_a_column_for_each_class_is_read(run, write, tickets, options):
    write("in.csv", with_columns(tickets))
    write("round.csv", [{"id": "t0", "label": "billing"}])
    Path("names.txt").write_text("\n".join(NAMES))
    result = run(f"classify {options}")
    assert labels(result) == truth(tickets)
    assert [row["source"] for row in result.rows].count("given") == 9


def test_columns_of_indicators_are_kept(run, write, tickets):
    write("in.csv", with_columns(tickets))
    assert set(NAMES) < set(run("classify in.csv --keep-columns").rows[0])


def test_other_flags_are_no_classes_beside_other_labels(run, write, tickets):
    rows = [{"id": t["id"], "text": t["text"], "paid": 1, "new": 1} for t in tickets]
    write("in.csv", rows)
    assert labels(run("classify in.csv --labels nodes.csv --multi-label")) == truth(tickets)
    assert "model_guess" not in run("suggest in.csv").rows[0]


def test_zeros_are_a_class_only_beside_empty_rows(run, write, tickets):
    write("in.csv", with_columns(tickets, NAMES[:2]))
    expected = [name.replace("login", "(none)") for name in truth(tickets)]
    assert labels(run("classify in.csv --multi-label")) == expected
    write("in.csv", with_columns(tickets, gap=0))
    result = run("classify in.csv")
    assert labels(result) == truth(tickets)
    assert "rows with no 1 are read as unlabelled" in result.err


def test_a_printed_gap_and_a_final_comma_make_no_class(run, write, tickets):
    cells = [t["label"] + "," * (row > 4) if t["label"] else "nan" for row, t in enumerate(tickets)]
    write("in.csv", [t | {"label": cell} for t, cell in zip(tickets, cells, strict=True)])
    assert labels(run("classify in.csv")) == truth(tickets)
    Path("names.txt").write_text("\n".join([*NAMES, "nan"]))
    assert labels(run("classify in.csv --classes names.txt"))[9:] == ["nan"] * 51


def test_a_listed_class_keeps_its_commas_among_ticked_options(run, write, tickets):
    option = {"billing": "Bills, fees and tax", "login": "Login", "shipping": "Post; parcels"}
    Path("names.txt").write_text("\n".join(option.values()))
    cells = ["Login, bills, fees and tax, Post; parcels"]
    cells += [option.get(t["label"], "") for t in tickets[1:]]
    write("in.csv", [t | {"label": cell} for t, cell in zip(tickets, cells, strict=True)])
    result = run("classify in.csv --multi-label --classes names.txt")
    assert json.loads(labels(result)[0]) == sorted(option.values())


_WORD = st.text("abcé#", min_size=1, max_size=3).filter(lambda word: word[0] != "#")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(_WORD, min_size=1, max_size=3), min_size=2, max_size=4),
    st.sampled_from([", ", ",", "; ", "|"]),
)
def test_listed_classes_come_back_whole_from_any_cell(parts, separator):
    classes = [", ".join(f"{at}{word}" for word in words) for at, words in enumerate(parts)]
    cell = separator.join(classes)
    assert split_cells([cell], classes=classes)[cell] == classes


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*SAMPLES, *"01a,;|#:[]()'\\-\n\t "])).map("".join))
def test_any_cells_are_read_or_refused(content):
    check(content.encode())


@pytest.mark.parametrize(
    "content",
    [
        "Category\nbills: fees\nlogin",
        "\ufeffClass name: Description\nbills: fees\nlogin",
        "Labels\tKeywords\nbills\tfees\nlogin",
        "Ticket categories\n-----\nbills:\xa0fees\nlogin",
        "Catégorie\nbills: fees\nlogin",
        "Our teams:\nbills\tfees\nlogin",
        "# Teams\n\n- bills\u202f:\u202ffees\n- login\u200b",
        "bills\N{FULLWIDTH COLON}fees\nlogin:\xa0",
    ],
)
def test_a_list_of_names_may_have_a_heading_and_any_spaces(content):
    Path("names.txt").write_text(content, "utf-8")
    assert read_class_file("names.txt", "utf-8").classes == {"bills": ["fees"], "login": []}


@pytest.mark.parametrize(
    "first", ["Name: what a user is called", "Business class", "Shipping labels", "bills:"]
)
def test_a_first_class_is_no_heading(first):
    Path("names.txt").write_text(f"{first}\nlogin: passwords\npost")
    assert list(read_class_file("names.txt", "utf-8").classes) == [
        first.split(":")[0],
        "login",
        "post",
    ]


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.jsonl"])
def test_an_output_with_no_texts_knows_that_its_rows_moved(run, refused, write, tickets, output):
    rows = [{"text": t["text"], "label": t["label"]} for t in tickets]
    write("in.csv", rows)
    run(f"classify in.csv -o {output}")
    line = f"classify in.csv --labels {output}"
    for moved in sorted(rows, key=lambda row: row["text"]), rows[1:], [rows[-1], *rows]:
        write("in.csv", moved)
        assert "rows must not move" in refused(line)
    write("in.csv", [row | {"text": row["text"].replace(" ", "\r\n")} for row in rows] + rows[-1:])
    assert labels(run(line))[:60] == truth(tickets)


def test_texts_that_start_alike_are_told_apart(refused, write, tickets):
    rows = [{"text": "dear team " * 300 + t["text"]} for t in tickets]
    write("in.csv", rows[::-1])
    write("mine.csv", [{"id": at, **rows[at], "label": NAMES[at]} for at in range(3)])
    assert "rows must not move" in refused("classify in.csv --labels mine.csv")


def test_a_first_line_that_rows_have_as_their_label_is_a_class(run, write, tickets):
    Path("names.txt").write_text("Category\nlogin\nshipping")
    write("in.csv", [t | {"label": t["label"].replace("billing", "Category")} for t in tickets])
    result = run("classify in.csv --classes names.txt")
    assert labels(result) == [name.replace("billing", "Category") for name in truth(tickets)]
    assert "Skipped" not in result.err
    assert (
        "Skipped the heading" in run("classify nodes.csv --label-column= --classes names.txt").err
    )


@pytest.mark.parametrize("tick", ["✓", "{}"])
def test_a_class_column_may_hold_ticks_or_its_own_name(run, write, tickets, tick):
    ticks = [{name: tick.format(name) * (t["label"] == name) for name in NAMES} for t in tickets]
    write("in.csv", [{"text": t["text"]} | row for t, row in zip(tickets, ticks, strict=True)])
    assert labels(run(f"classify in.csv --label-column {','.join(NAMES)}")) == truth(tickets)
