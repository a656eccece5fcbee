"""``dsgc-fast label`` through HTTP: its guards, its files and its refusals."""

import json
import os
import signal
import socket
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest

import dsgc_fast as dsgc
from benches.page import serving
from dsgc_fast.labelling.page.search import Query


@pytest.fixture
def served(tickets):
    with serving("nodes.csv", "--no-browser") as found:
        yield found


def refusal(served, action, **body):
    with served.request(f"/api/{action}", {"shown": None} | body) as response:
        assert response.status >= 400
        return response.read().decode()


def test_only_its_own_page_with_the_token_is_served(served):
    link, answer = urlsplit(served.link), {"rows": [20], "labels": ["login"], "shown": None}
    assert link.hostname == "127.0.0.1"
    for headers in (
        {"Authorization": ""},
        {"Authorization": f"Bearer {link.fragment[:-1]}"},
        {"Authorization": "Bearer é"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": f"other.test:{link.port}", "Origin": f"http://other.test:{link.port}"},
        {"Host": "localhost.other.test"},
    ):
        with served.request("/api/answer", answer, **headers) as response:
            assert response.status == 403, headers
    assert served.call("progress")["progress"]["n_labelled"] == 9

    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    with served.request("/api/answer", answer, **tunnel) as response:
        assert json.load(response)["progress"]["n_labelled"] == 10
    for path, status in ("/", 200), ("/nodes.csv", 404), ("/..%2Fserver.py", 404):
        with served.request(path, Authorization="") as response:
            assert response.status == status
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]
            assert link.fragment not in response.read().decode()


def test_a_bad_request_changes_nothing_and_a_skip_wipes_out_no_label(served):
    before = Path("nodes.answers.jsonl").read_bytes()
    assert "numbered" in refusal(served, "answer", rows=[20, 60], labels=["login"])
    assert "numbered" in refusal(served, "answer", rows=[-1], labels=["login"])
    assert "no class" in refusal(served, "answer", rows=[20], labels=["logon"])
    assert "--multi-label" in refusal(served, "answer", rows=[20], labels=["login", "billing"])
    assert "no such request" in refusal(served, "answer", rows=20)
    for name in " ", "nan", "a\0b", "\ud800":
        assert "name it otherwise" in refusal(served, "class", name=name, description="")
    assert served.call("class", name=" LOGIN ", description="")["name"] == "login"
    assert served.call("undo")["undone"]["n_rows"] == 0
    assert Path("nodes.answers.jsonl").read_bytes() == before

    served.call("answer", rows=[20], labels=["login"])
    assert served.call("answer", rows=[20], labels=[])["progress"]["n_labelled"] == 10


def test_every_row_is_asked_once_even_that_of_a_closed_tab(served, tickets):
    left, asked = served.call("start")["question"]["row"], []
    reply = served.call("start")
    while question := reply["question"]:
        asked.append(row := question["row"])
        reply = served.call("answer", rows=[row], labels=[tickets[row]["truth"]], shown=row)
    assert asked[-1] == left
    assert sorted(asked) == list(range(9, 60))
    assert reply["progress"]["can_stop"]
    assert served.call("export", what="table")["progress"]["fault"] == ""
    assert set(pd.read_csv("nodes.labelled.csv")["source"]) == {"given"}


def test_the_buttons_write_what_classify_would_and_keep_a_persons_edits(served, run):
    served.call("answer", rows=[20, 23], labels=["shipping"])
    assert served.call("export", what="table")["warnings"] == []
    run("classify nodes.csv --labels nodes.answers.jsonl --keep-columns -o classified.csv")
    table = Path("nodes.labelled.csv")
    pd.testing.assert_frame_equal(pd.read_csv(table), pd.read_csv("classified.csv"), atol=1e-3)

    served.call("answer", rows=[21], labels=["billing"])
    assert served.call("export", what="table")["warnings"] == []
    table.write_text(edited := table.read_text().replace("t30,billing", "t30,login"))
    assert "kept-1-nodes.labelled.csv" in served.call("export", what="table")["warnings"][0]
    assert Path("kept-1-nodes.labelled.csv").read_text() == edited

    (model := Path("nodes.labelled.dsgc")).write_text("my notes")
    assert "is not a model" in refusal(served, "export", what="model")
    model.unlink()
    served.call("export", what="model")
    assert dsgc.load(model).predict(["parcel courier"]).tolist() == ["shipping"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script and SIGINT")
def test_the_browsers_link_works_once_and_ctrl_c_ends_well(tickets, monkeypatch, ctrl_c, capfd):
    Path("browser").write_text('#!/bin/sh\necho "$1" > link.partial && mv link.partial link\n')
    os.chmod("browser", 0o755)
    monkeypatch.setenv("BROWSER", os.path.abspath("browser"))
    with serving("nodes.csv") as served:
        deadline = time.monotonic() + 60
        while not Path("link").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        browser = served._replace(link=Path("link").read_text().strip())
        assert browser.call("start")["token"] == urlsplit(served.link).fragment
        assert "link" in refusal(browser, "start")
        served.call("answer", rows=[20], labels=["shipping"])
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(60) == 0
    assert "nodes.answers.jsonl holds 1 answer." in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o nodes.csv", "also an input"),
        ("-o -", "writes files"),
        ("-o a.jsonl --answers a.jsonl", "keeps the answers"),
        ("--answers nodes.csv", "also an input"),
        ("--save edges.csv", "not a model"),
        ("--features rows.npy", "shows texts"),
    ],
)
def test_what_cannot_work_is_refused_before_the_page_opens(tickets, refused, options, message):
    assert message in refused(f"label nodes.csv --no-browser {options}")


def test_the_saved_model_has_the_head_that_was_asked_for(tickets):
    pytest.importorskip("torch")
    with serving("nodes.csv", "--no-browser", "--head", "network") as served:
        served.call("export", what="model")
    assert dsgc.load("nodes.labelled.dsgc").head == "network"


def test_a_port_that_is_taken_is_refused(tickets, refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refused(f"label nodes.csv --no-browser --port {taken.getsockname()[1]}")


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("CARD lost", [0, 1]),
        ('"lost card"', [1]),
        ("“lost card", [1]),
        ("strasse", [2]),
        ("c++ (", [3]),
        ("银行", [3]),
        ("needle", [4]),
        (' "" ', []),
    ],
)
def test_a_search_finds_all_its_words_anywhere_in_a_text(query, rows):
    texts = ["My card is lost", "Lost\n cards", "Straße", "C++ (去银行)", "hay " * 9999 + "needle"]
    assert Query(query).find(texts) == rows


def test_a_passage_shows_the_first_match():
    before, match, after = Query("needle").passage("hay " * 999 + "Needle" + " hay" * 999)
    assert (before[0], match, after[-1]) == ("…", "Needle", "…")
    assert len(before + after) < 300
