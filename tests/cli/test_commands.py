"""Each command, from files to its result."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dsgc_fast
from dsgc_fast.cli import main


def test_classify_labels_every_row_in_input_order(run, tickets):
    result = run("classify nodes.csv --edges edges.csv")
    assert list(result.rows[0]) == ["id", "label", "confidence", "source", "novelty"]
    assert [(r["id"], r["label"]) for r in result.rows] == [(t["id"], t["truth"]) for t in tickets]
    assert [row["source"] for row in result.rows] == ["given"] * 9 + ["predicted"] * 51
    assert all(1 / 3 < float(row["confidence"]) <= 1 for row in result.rows)
    assert "Read 60 documents" in result.err
    assert "Links: 57" in result.err


def test_classify_gives_what_python_gives(run, tickets):
    rows = run("classify nodes.csv --edges edges.csv --paper --seed 3").rows
    model = dsgc_fast.DSGCClassifier(
        node_filter=2, attribute_filter="ppmi", head="mlp", random_state=3
    )
    edges = np.array([range(57), range(3, 60)])
    model.fit([t["text"] for t in tickets], [t["label"] for t in tickets], adjacency=edges)
    confidence = [float(row["confidence"]) for row in rows]
    np.testing.assert_allclose(confidence, model.label_distributions_.max(axis=1), atol=1e-4)


def test_compressed_jsonl_and_tsv_give_the_same_output(run, tickets):
    lines = "".join(json.dumps(ticket) + "\n" for ticket in tickets)
    Path("nodes.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    edges = Path("edges.csv").read_bytes().replace(b",", b"\t")
    Path("edges.tsv.gz").write_bytes(gzip.compress(edges))
    result = run("classify nodes.jsonl.gz --edges edges.tsv.gz -o out.csv --quiet")
    assert result == ("", "")
    assert Path("out.csv").read_text() == run("classify nodes.csv --edges edges.csv").out


def test_links_label_a_document_without_words(run, write, tickets):
    tickets[31]["text"] = ""
    write("nodes.csv", tickets)
    linked = run("classify nodes.csv --edges edges.csv")
    assert linked.rows[31]["label"] == "login"
    assert "Warning" not in linked.err

    alone = run("classify nodes.csv")
    assert "no known word and no link in 1 document, such as 't31'" in alone.err
    assert float(alone.rows[31]["confidence"]) <= 1 / 3 + 1e-4


def test_cluster_finds_the_topics(run, tickets):
    rows = run("cluster nodes.csv --edges edges.csv -k 3").rows
    assert list(rows[0])[:2] == ["id", "cluster"]
    assert len({row["cluster"] for row in rows}) == 3
    assert len({(r["cluster"], t["truth"]) for r, t in zip(rows, tickets, strict=True)}) == 3


def test_embed_writes_the_same_vectors_as_a_table_and_an_array(run, tickets):
    rows = run("embed nodes.csv --edges edges.csv -d 3 --normalize").rows
    run("embed nodes.csv --edges edges.csv -d 3 --normalize -o vectors.npy")
    vectors = np.load("vectors.npy")
    table = np.array([[row[f"z{at}"] for at in range(3)] for row in rows], np.float32)
    np.testing.assert_array_equal(table, vectors)
    similarity = vectors @ vectors[0]
    assert similarity[::3].min() > max(similarity[1::3].max(), similarity[2::3].max())
    assert similarity[0] == pytest.approx(1, abs=1e-5)


def test_evaluate_prints_the_four_methods_side_by_side(run, tickets):
    line = "evaluate nodes.csv --edges edges.csv --label-column truth --labels-per-class 3"
    out = run(f"{line} --splits 2").out
    assert re.search(r"\bX +GX +XF +GXF\b", out)
    assert re.search(r"accuracy.*100\.0", out)


def test_demo_shows_that_each_filter_helps_short_texts(run):
    out = run("demo").out
    right = {name: float(n) for name, n in re.findall(r"^  (G?XF?) .*? ([\d.]+)%", out, re.M)}
    assert list(right) == ["X", "GX", "XF", "GXF"]
    assert min(right["GX"], right["XF"]) > right["X"] > 50
    assert right["GXF"] > right["X"] + 7
    assert "dsgc-fast classify" in out


def test_demo_writes_files_that_classify_reads_and_overwrites_nothing(run, refused):
    printed = run("demo --write example").out
    result = run(printed.splitlines()[-1].replace("dsgc-fast", "").partition(" -o")[0])
    assert len(result.rows) > 1000
    assert sum(row["source"] == "given" for row in result.rows) == 55

    Path("example/nodes.csv").write_text("mine")
    assert "would be lost" in refused("demo --write example")
    assert Path("example/nodes.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classify absent.csv", "absent.csv: No such file"),
        ("classify nodes.csv --edgs edges.csv", "--edges"),
        ("classify nodes.csv --node-filter deep", "not auto, none or a whole number"),
        ("classify nodes.csv --attribute-filter pmi", "auto, none, ppmi or a saved word graph"),
        ("classify nodes.csv --min-df 100", "--min-df"),
        ("classify nodes.csv --device abacus", "abacus"),
        ("cluster nodes.csv -k 61", "--clusters"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(refused, tickets, line, message):
    assert message in refused(line)


def test_bars_show_on_a_terminal_unless_quiet(tickets, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    for flags, shown in (([], True), (["--quiet"], False)):
        with pytest.raises(SystemExit, match="0"):
            main(["classify", "nodes.csv", "-o", "out.csv", *flags])
        assert ("Reading documents" in capsys.readouterr().err) == shown


def test_help_loads_no_heavy_library():
    script = """
import sys
from click.testing import CliRunner
from dsgc_fast.cli import main
for name in ["", *main.list_commands(None)]:
    assert CliRunner().invoke(main, [*name.split(), "--help"]).exit_code == 0
print(set(sys.modules) & {"torch", "sklearn", "scipy", "pandas", "pyarrow"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_manual_has_every_flag(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "commands.md").read_text(encoding="utf-8")
    for name in set(main.list_commands(None)) - {"ppmi", "report"}:
        flags = {flag for option in main.get_command(None, name).params for flag in option.opts}
        assert {flag for flag in flags if flag[0] == "-" and f"`{flag}" not in manual} == set()
