"""Saving a model, labelling new documents with it, and what the commands say of their choices."""

import re
from pathlib import Path

import numpy as np
import pytest

import dsgc_fast


@pytest.fixture
def model(run, write, tickets):
    run("classify nodes.csv --link-by thread --save model.dsgc")
    rows = [("n0", "refund my invoice", ""), ("n1", "", ""), ("n2", "", "2"), ("n3", "", "")]
    write("new.csv", [dict(zip(("id", "text", "thread"), row, strict=True)) for row in rows])


def test_predict_uses_words_and_the_saved_groups(run, model):
    result = run("predict model.dsgc new.csv")
    assert [row["label"] for row in result.rows[::2]] == ["billing", "shipping"]
    assert {row["source"] for row in result.rows} == {"predicted"}
    assert "no known word and no link in 2 documents, such as 'n1'" in result.err


def test_new_edges_name_fitted_and_new_documents(run, refused, model):
    Path("new.txt").write_text("t1 n1\nn1 t4\nn3 n0\nt0 t3\n")
    result = run("predict model.dsgc new.csv --edges new.txt")
    assert [row["label"] for row in result.rows] == ["billing", "login", "shipping", "billing"]
    assert "Warning" not in result.err
    Path("new.txt").write_text("n1 t60\n")
    assert "the id 't60'" in refused("predict model.dsgc new.csv --edges new.txt")


def test_an_id_that_is_both_new_and_fitted_draws_a_warning(run, model):
    assert "has seen 60 ids" in run("predict model.dsgc nodes.csv --edges edges.csv").err


def test_predict_joins_the_columns_that_the_model_did(run, write, tickets):
    write("nodes.csv", [{"Q": "hello", "A": t["text"], "label": t["label"]} for t in tickets])
    run("classify nodes.csv --text-column Q --text-column A --tokenizer whitespace --save m")
    write("new.csv", [{"text": "parcel courier", "a": "password locked", "q": ""}])
    assert run("predict m new.csv").rows[0]["label"] == "login"


def test_a_model_without_documents_holds_no_id_and_still_predicts(run, refused, write, tickets):
    run("classify nodes.csv --link-by thread --save model.dsgc --without-documents")
    assert b'"t59"' not in Path("model.dsgc").read_bytes()
    write("new.csv", [{"text": "parcel courier"}])
    assert run("predict model.dsgc new.csv").rows[0]["label"] == "shipping"
    assert "holds no ids" in refused("explain model.dsgc t59")


def test_predict_refuses_the_wrong_kind_of_file(refused, model):
    dsgc_fast.ppmi_graph(["a b", "b c"]).save("words.dsgc")
    np.save("x.npy", np.eye(2))
    assert "not a classifier" in refused("predict words.dsgc new.csv")
    assert "not a file that dsgc-fast saved" in refused("predict x.npy new.csv")
    assert "new.csv is not a model" in refused("predict new.csv model.dsgc")
    assert "made from texts" in refused("predict model.dsgc x.npy")


def test_explain_shows_words_and_linked_documents(run, refused, model):
    title, words, linked = run("explain model.dsgc t13 -n 3").out.splitlines()
    assert title.startswith("t13: login (confidence")
    assert re.search("password|account|locked|reset|token|signin|username|captcha", words)
    assert re.search(r"\bt(1|25|37|49)\b", linked)
    assert re.search(r"^shipping: .*parcel", run("explain model.dsgc").out, re.M)
    assert "the id 't60'" in refused("explain model.dsgc t60")


def test_classify_says_what_it_chose_and_takes_class_weights(run, write, tickets):
    for ticket in tickets[:45:3]:
        ticket["label"] = "billing"
    tickets[58]["text"] = "hello thanks"
    write("nodes.csv", tickets)
    plain = run("classify nodes.csv --save model.dsgc")
    assert dsgc_fast.load("model.dsgc").summary_ in plain.err
    assert re.search(r"\d%", plain.err)
    assert run("classify nodes.csv --class-weight balanced").rows[58] != plain.rows[58]


def test_evaluate_cross_validates_a_partly_labelled_table(run, tickets):
    out = run("evaluate nodes.csv --edges edges.csv --splits 3").out
    assert re.search("cross-validat|fold", out)
    assert all(word in out for word in ("F1", "billing", "login", "shipping"))


def test_cluster_picks_k_and_names_each_cluster(run, tickets):
    result = run("cluster nodes.csv --edges edges.csv -o out.csv --summary -")
    assert [row["size"] for row in result.rows] == ["20"] * 3
    (shipping,) = (row for row in result.rows if "parcel" in row["words"])
    assert {int(key[1:]) % 3 for key in shipping["typical"].split(", ")} == {2}
    assert shipping["words"] in result.err


@pytest.mark.parametrize("command", ["classify", "cluster -k 3"])
@pytest.mark.parametrize(("mark", "option"), [("; ", ""), (" & ", "--link-separator '&'")])
def test_lists_link_rows_and_predict_splits_them_alike(command, mark, option, run, write, tickets):
    rows = [row | {"by": f"a{at}{mark}a{at + 3}"} for at, row in enumerate(tickets)]
    write("papers.csv", rows)
    write("new.csv", [{"text": "hello", "by": f"a0{mark}a62"}])
    assert "Links: 57," in run(f"{command} papers.csv --link-by by {option} --save m.dsgc").err
    assert "and 2 to fitted" in run("predict m.dsgc new.csv").err
    assert "and 0 to fitted" in run("predict m.dsgc new.csv --link-separator=").err
