"""Columns, ids, labels and links, as the commands take them."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from dsgc_fast import read_documents
from tests.reference.tables import labels_of


def read(content, **options):
    Path("nodes.csv").write_text(content, encoding="utf-8")
    return read_documents("nodes.csv", **options)


def test_columns_are_found_in_any_case_and_rows_are_numbered_without_ids():
    documents = read("Body,CATEGORY\none,a\ntwo,\n")
    assert (documents.ids[:], documents.texts) == (["0", "1"], ["one", "two"])
    assert labels_of(documents) == ["a", None]
    assert read("Doc-ID,Title,Text\nx,no,yes\n").ids[:] == ["x"]


def test_several_text_columns_are_joined_but_never_guessed():
    table = "id,subject,body\n1,Hi,there\n"
    with pytest.raises(ValueError, match=r"--text-column.*'id', 'subject', 'body'"):
        read(table)
    assert read(table, text_column=("Subject", "body")).texts == ["Hi\nthere"]


def test_ids_are_text(run, write, tickets):
    ids = ["007", "7", "7.0", "NA", "null", str(2**53), str(2**53 + 1), "=1+1"]
    for ticket, key in zip(tickets, ids, strict=False):
        ticket["id"] = key
    tickets[0]["label"] = "<script>"
    write("nodes.csv", tickets)
    assert [row["id"] for row in run("classify nodes.csv").rows[:8]] == [*ids[:7], "'=1+1"]
    run("classify nodes.csv -o out.jsonl")
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [row["id"] for row in rows[:8]] == ids
    assert rows[0]["label"] == "<script>"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text,label\na,x,\nb,y,\na,z,\n", "line 4: the id 'a' is on an earlier row"),
        ("id,text,label\na,x,\n,y,\n", "line 3: the id is empty"),
        ("id,text,label\n", "a header but no rows"),
        ("id,words\na,x\n", "its columns are 'id', 'words'. Name one with --text-column"),
        ("id,id,text,label\na,b,x,y\n", "2 columns named 'id'; rename all but one"),
        ("text,team\na,x\n", "--label-column"),
        ("text,label\na,x\nb,x\nc,\n", "every label is 'x'"),
        ("text,label\na,\n", "no document has a label"),
    ],
)
def test_a_faulty_table_is_refused(refused, content, message):
    Path("nodes.csv").write_text(content)
    assert message in refused("classify nodes.csv")


def test_row_numbers_are_not_assumed_where_a_column_could_be_the_ids():
    Path("edges.csv").write_text("1,2\n")
    table = "Case No,Customer ID,text\n1,9,a\n2,9,b\n3,8,c\n"
    with pytest.raises(ValueError, match="the ids could be in 'Case No'"):
        read(table, edges=("edges.csv",))
    assert read(table, edges=("edges.csv",), id_column="case no").adjacency[0, 1] == 1
    assert read(table, edges=("edges.csv",), id_column="").adjacency[1, 2] == 1
    assert read(table.replace("Case No", "Rank"), edges=("edges.csv",)).adjacency[1, 2] == 1


def test_in_a_file_minus_one_is_a_class_and_one_label_is_enough(run, write, tickets):
    for row, ticket in enumerate(tickets):
        ticket["label"] = ["-1", "0", "1"][row] if row < 3 else ""
    write("nodes.csv", tickets)
    result = run("classify nodes.csv --edges edges.csv")
    assert [row["label"] for row in result.rows] == ["-1", "0", "1"] * 20
    assert "--unlabelled='-1'" in result.err
    assert {row["label"] for row in run("classify nodes.csv --unlabelled -1").rows} == {"0", "1"}


def test_labels_that_differ_in_case_or_spacing_draw_a_warning():
    with pytest.warns(UserWarning, match="'Log in' and 'login'"):
        y = labels_of(read("text,label\na,Log in\nb,login\nc, caf\u00e9 \nd,cafe\u0301\n"))
    assert y == ["Log in", "login", "café", "café"]


@pytest.mark.parametrize(
    "content", ["id,label\nc,z\na,y\nb,x\n", "class;file\nz;c\nx;b\ny;a\n", "label\ny\nx\nz\n"]
)
def test_labels_from_a_second_file_win(content):
    Path("labels.csv").write_text(content)
    documents = read("id,text,label\na,t,old\nb,t,\nc,t,\n", labels=("labels.csv",))
    assert labels_of(documents) == ["y", "x", "z"]


def test_a_tables_own_labels_can_be_left_out():
    Path("labels.csv").write_text("id,label\nb,new\n")
    table, files = "id,text,label\na,t,old\nb,t,\n", ("labels.csv",)
    assert labels_of(read(table, labels=files)) == ["old", "new"]
    assert labels_of(read(table, labels=files, label_column="")) == [None, "new"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\nq,x\n", "line 2: no document has the id 'q'"),
        ("id,label\na,x\na,y\n", "'a' is labelled both 'x' and 'y'"),
        ("label\n\ny\n", "1 filled rows for 2 documents"),
    ],
)
def test_a_faulty_file_of_labels_is_refused(content, message):
    Path("labels.csv").write_text(content)
    with pytest.raises(ValueError, match=message):
        read("id,text\na,t\nb,t\n", labels=("labels.csv",))


def test_directed_repeated_and_self_edges_are_one_edge():
    table = "id,text\na,t\nb,t\nc,t\n"
    Path("plain.txt").write_text("a b\na b\nb a\na a\n")
    Path("weighted.txt").write_text("b c 2\nc b 3\nb c 2\n")
    graph = read(table, edges=("plain.txt", "weighted.txt")).adjacency
    assert graph.toarray().tolist() == [[0, 1, 0], [1, 0, 3], [0, 3, 0]]


def test_link_by_joins_the_edges_and_skips_empty_cells():
    Path("edges.csv").write_text("0,3\n")
    table = "text,thread,author\nt,1,\nt,1,x\nt,,x\nt,,\n"
    graph = read(table, link_by=("Thread", "author"), edges=("edges.csv",)).adjacency
    assert np.argwhere(np.triu(graph.toarray())).tolist() == [[0, 1], [0, 3], [1, 2]]


def test_link_by_warns_of_a_placeholder_and_of_no_links():
    with pytest.warns(UserWarning, match="2 rows whose 'thread' is 'N/A' are linked"):
        read("text,thread,ref\nt,N/A,1\nt,N/A,2\n", link_by="thread")
    with pytest.warns(UserWarning, match="no two rows share a value"):
        read("text,thread,ref\nt,N/A,1\nt,N/A,2\n", link_by="ref")


def test_matrices_serve_as_features_and_as_edges(run, refused, write, tickets):
    truth = [ticket["truth"] for ticket in tickets]
    X = np.eye(3)[np.arange(60) % 3] + np.random.default_rng(0).normal(0, 0.05, (60, 3))
    np.save("x.npy", X)
    sparse.save_npz("a.npz", sparse.csr_array(sparse.eye_array(60, k=3)))
    write("y.csv", [{"id": row, "label": truth[row]} for row in range(9)])
    for line in ("nodes.csv --features x.npy", "x.npy --labels y.csv --edges a.npz"):
        assert [row["label"] for row in run(f"classify {line}").rows] == truth
    np.save("x.npy", X[1:])
    assert "59 rows, but nodes.csv has 60" in refused("classify nodes.csv --features x.npy")


@pytest.mark.parametrize(
    "line",
    [
        "classify {} --edges edges.csv",
        "suggest {} -n 5",
        "cluster {} -k 3",
        "embed {} -d 2",
        "predict model.dsgc {} --keep-columns",
        "audit model.dsgc {} -n 60",
        "ppmi {}",
    ],
)
def test_shards_give_what_their_one_table_does(run, tickets, write, line):
    Path("set").mkdir()
    write("set/0.csv", tickets[:25])
    write("set/1.csv", [dict(reversed(row.items())) for row in tickets[25:]])
    Path("set/README.md").write_text("About the tickets")
    if "model" in line:
        run("classify nodes.csv --save model.dsgc")
    expected = run(line.format("nodes.csv")).out
    for nodes in "set/0.csv set/1.csv set/README.md", "set/*":
        assert run(line.format(nodes)).out == expected


def test_a_folder_takes_its_labels_from_its_subfolders(run, tickets):
    for ticket in tickets:
        path = Path("docs", ticket["label"], f"{ticket['id']}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(ticket["text"])
    labels = {row["id"]: row["label"] for row in run("classify docs --label-column folder").rows}
    assert (labels["login/t1.txt"], labels["t59.txt"], len(labels)) == ("login", "shipping", 60)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o nodes.csv", "also an input"),
        ("--edges edges.csv -o ./edges.csv", "also an input"),
        ("--save nodes.csv", "also an input"),
        ("-o out.csv --save out.csv", "two outputs"),
        ("-o out.doc", "cannot tell which format"),
        ("-o absent/out.csv", "does not exist"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(refused, tickets, flags, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refused(f"classify nodes.csv {flags}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_label_cannot_send_commands_to_the_terminal(refused):
    Path("nodes.csv").write_text("text,label\na,\x1b[2Jx\n")
    assert "\x1b" not in refused("classify nodes.csv")
