"""Edges from tables and lists."""

import gzip

import numpy as np
import pandas as pd
import pytest

from dsgc_fast.tables import edges
from tests.reference.tables import edges_of

IDS = ["007", "7", "NA", str(2**53 + 1), str(2**53)]
PLAIN = [("007", "7"), ("NA", IDS[3])]
WEIGHTED = [("007", "7", 0.5), ("NA", IDS[3], 2.0)]
BIG = IDS[3]


@pytest.fixture(autouse=True, params=["general", "bulk"])
def _reader(request, monkeypatch):
    """Each test runs with Arrow's reader tried first, and without it."""
    monkeypatch.setattr(edges, "BULK_BYTES", 0 if request.param == "bulk" else 2**62)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"source,target\n007,7\nNA,{BIG}\n", PLAIN),
        (f"\ufeff007,7\r\nNA,{BIG}", PLAIN),
        (f"\n\nCitations\n\nFrom;To\n007;7\n\nNA;{BIG}\n", PLAIN),
        (f"\r\n\r\n007,7\r\nNA,{BIG}\r\n", PLAIN),
        (f"target,source\n7,007\n{BIG},NA\n", PLAIN),
        (f"paper,reference\n007,7\nNA,{BIG}\n", PLAIN),
        (f' source , target \n "007", 7 \n NA , {BIG}\n', PLAIN),
        (f"# Directed graph\n# FromNodeId\tToNodeId\n007\t7\nNA\t{BIG}\n", PLAIN),
        (f"% sym\n007   7  # first, best\n# between\n  NA {BIG}\n", PLAIN),
        (f"007 7 0.5\nNA {BIG} 2e0\n", WEIGHTED),
        (f"Weight,src,dst\n.5,007,7\n2,NA,{BIG}\n", WEIGHTED),
        (f"source,target,kind,weight\n007,7,x,0.5\nNA,{BIG},y,2\n", WEIGHTED),
    ],
)
def test_edges_as_people_write_them(file, content, expected):
    assert edges_of(file(content, "edges.txt"), IDS) == expected


def test_other_formats(file, tmp_path):
    table = pd.DataFrame(WEIGHTED, columns=["source", "target", "weight"])
    table.to_parquet(tmp_path / "edges.parquet")
    table.to_excel(tmp_path / "edges.xlsx", index=False, header=False)
    table.to_json(tmp_path / "edges.jsonl", orient="records", lines=True)
    file(gzip.compress(table.to_csv(index=False).encode()), "edges.csv.gz")
    for path in tmp_path.iterdir():
        assert edges_of(path, IDS) == WEIGHTED, path.name


def test_ids_that_look_like_comments_or_a_header(file):
    assert edges_of(file("# note\n#1 #2\n"), ["#1", "#2"]) == [("#1", "#2")]
    assert edges_of(file("from,to\nto,fro\n"), ["from", "to", "fro"]) == [("to", "fro")]


def test_columns_can_be_named_and_weights_ignored(file):
    path = file("a,b,year\n007,7,1999\n")
    found = edges_of(path, IDS, source_column="b", target_column="a", weight_column="year")
    assert found == [("7", "007", 1999)]
    with pytest.warns(UserWarning, match="'year' is not read"):
        assert edges_of(path, IDS, source_column="a", target_column="b") == [("007", "7")]
    with pytest.raises(ValueError, match=r"'a', 'b', 'year'.*--source-column"):
        edges_of(path, IDS)
    assert edges_of(file("007 7 cites\n"), IDS, weight_column="") == [("007", "7")]


@pytest.mark.parametrize("content", ["source,target\n7,07\n007,7\n", "\n7 07\n007 7\n"])
def test_an_unknown_id_is_named_or_dropped_and_counted(file, content):
    with pytest.raises(ValueError, match=r"line 2: no document has the id '07'.*--drop-unknown"):
        edges_of(file(content), IDS)
    with pytest.warns(UserWarning, match="dropped 1 of 2 edges"):
        assert edges_of(file(content), IDS, drop_unknown_edges=True) == [("007", "7")]


@pytest.mark.parametrize("weight", ["-2", "nan", "inf", "1e39", "", "1,5"])
def test_a_bad_weight_names_its_edge(file, weight):
    with pytest.raises(ValueError, match=f"line 3: the edge from '7' to 'NA' .* '{weight}'"):
        edges_of(file(f"source;target;weight\n007;7;1\n7;NA;{weight}\n"), IDS)


@pytest.mark.parametrize("content", ["", "source,target\n"])
def test_no_edges_is_a_warning(file, content):
    with pytest.warns(UserWarning, match="holds no edges"):
        assert edges_of(file(content), IDS) == []


def test_a_large_regular_file_never_reaches_the_general_reader(file, monkeypatch):
    monkeypatch.setattr(edges, "BULK_BYTES", 1000)
    monkeypatch.setattr(edges, "_BLOCK_BYTES", 1000)
    monkeypatch.delattr(edges, "_resolve")
    rng = np.random.default_rng(0)
    expected = [(*map(str, rng.choice(IDS, 2)), at / 4) for at in range(1000)]
    lines = "".join(f"{a} {b} {weight}\n" for a, b, weight in expected)
    assert edges_of(file(f"# A graph\n\n{lines}"), IDS) == expected
