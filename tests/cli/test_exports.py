"""What other tools export, as the commands take it."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from dsgc_fast import read_documents
from dsgc_fast.cli import main
from tests.reference.tables import labels_of


def read(content, name="nodes.csv", **options):
    Path(name).write_text(content, encoding="utf-8")
    return read_documents(name, **options)


def task(number, *choices, **flags):
    results = ([{"from_name": "team", "value": {"choices": [name]}}] for name in choices)
    guess = [{"result": [{"from_name": "team", "value": {"choices": ["guess"]}}]}]
    done = [{"result": result, **flags} for result in results]
    return {"id": number, "data": {"text": f"t{number}"}, "annotations": done, "predictions": guess}


def test_a_record_with_its_own_text_is_no_task():
    record = {"id": 1, "text": "a", "data": {"k": 1}, "annotations": ["urgent"], "label": "x"}
    found = read(json.dumps(record), "nodes.jsonl")
    assert (found.texts[0], labels_of(found)[0]) == ("a", "x")


def test_label_studios_tasks():
    tasks = [task(1, "a"), task(2), task(3, "b", "b"), task(4, "a", "b")]
    with pytest.warns(UserWarning, match="annotators disagree: 1;"):
        found = read(json.dumps([*tasks, task(5, "a", was_cancelled=True)]), "project.json")
    assert (found.ids[:], found.texts[0]) == (list("12345"), "t1")
    assert labels_of(found) == ["a", None, "b", None, None]


def test_label_studios_csv():
    table = "annotation_id,annotator,id,label,text\n1,1,7,a,t\n"
    table += '2,1,8,"{""choices"": [""a"", ""b""]}",t\n'
    assert labels_of(read(table, multi_label=True)) == ["a", {"a", "b"}]
    with pytest.raises(ValueError, match="Label Studio writes a row for each annotation"):
        read(table + "3,2,8,b,t\n")


@pytest.mark.parametrize("key", ["text", "data"])
def test_doccanos_classes_and_spans(key):
    def lines(*labels):
        return "\n".join(json.dumps({"id": n, key: "t", "label": x}) for n, x in enumerate(labels))

    found = read(lines(["a"], [], ["b"]), "all.jsonl")
    assert (found.texts, labels_of(found)) == (["t"] * 3, ["a", None, "b"])
    with pytest.raises(ValueError, match="no class, but spans or records, as doccano"):
        read(lines([[0, 1, "PER"]], []), "all.jsonl")


def test_a_class_may_start_with_a_bracket():
    assert labels_of(read("text,label\nt,[Bug] UI\nt,[[wiki]]\n"))[0] == "[Bug] UI"


@pytest.mark.parametrize("import_ids", ['"{""ImportId"":""_recordId""}",x,x\n', ""])
def test_qualtrics_further_headers(import_ids):
    table = f"ResponseId,Q1,Q2\nResponse ID,What went wrong?,Which team?\n{import_ids}R_1,late,a\n"
    with pytest.warns(UserWarning, match="where Qualtrics describes the questions"):
        found = read(table, text_column=("Q1",), label_column="Q2")
    assert (found.ids[:], found.texts, labels_of(found)) == (["R_1"], ["late"], ["a"])


def test_qualtrics_questions_in_another_language():
    with pytest.warns(UserWarning, match="where Qualtrics describes the questions"):
        found = read("ResponseId,Q1\nAntwort-ID,Was war los?\nR_1,spät\n", text_column=("Q1",))
    assert found.texts == ["spät"]


@pytest.mark.parametrize("error", ["#CALC!", "#ERROR!", "#NV", "#¡VALOR!", "#ИМЯ?", "Err:502"])
def test_errors_of_other_spreadsheets_and_languages(error):
    with pytest.warns(UserWarning, match="is a spreadsheet's error"):
        found = read(f"text,label\nt,{error}\nt,#HELP\nt,#why?\n")
    assert labels_of(found) == [None, "#HELP", "#why?"]


def test_a_matrix_needs_its_suffix(refused, tickets):
    assert "standard input: a matrix must be" in refused("classify nodes.csv --features -")


def test_jiras_repeated_columns_are_joined():
    table = "Summary,Labels,Labels,Comment,Comment\ns,a,b,one,two\nt,,a,,three\n"
    texts = ("Summary", "Comment")
    with pytest.raises(ValueError, match="add --multi-label"):
        read(table, text_column=texts)
    found = read(table, text_column=texts, multi_label=True)
    assert (found.texts, labels_of(found)) == (["s\none\ntwo", "t\nthree"], [{"a", "b"}, "a"])


def test_a_spreadsheets_error_in_text_is_no_class_and_no_link():
    with pytest.warns(UserWarning, match="is a spreadsheet's error") as caught:
        found = read("text,label,team\nt,#REF!,#N/A\nt,a,#N/A\nt,,b\nt,,b\n", link_by=("team",))
    assert (labels_of(found), found.adjacency.nnz, len(caught)) == ([None, "a", None, None], 2, 2)


def test_replies_are_linked_unless_that_is_turned_off():
    heads = ["Message-ID: <a>", "Message-ID: <b>", "In-Reply-To: <a>"]
    box = "".join(f"From x 09:30\n{head}\n\nhello\n\n" for head in heads)
    assert read(box, "a.mbox").adjacency.toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert read(box, "a.mbox", link_by=("",)).adjacency is None


def test_a_dash_is_standard_input(run, tickets):
    expected = run("classify nodes.csv --edges edges.csv").out
    for piped, line in ("nodes", "- --edges edges.csv"), ("edges", "nodes.csv --edges -"):
        content = Path(f"{piped}.csv").read_bytes()
        assert CliRunner().invoke(main, ["classify", *line.split()], content).stdout == expected


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("bad.csv", "--encoding"),
        ("nodes.csv --edges bad.csv", "--encoding"),
        ("nodes.csv --labels bad.csv", "--labels-encoding"),
        ("nodes.csv --classes bad.csv", "--labels-encoding"),
    ],
)
def test_advice_names_the_flag_of_the_file_at_fault(refused, tickets, flags, advice):
    Path("bad.csv").write_bytes(b"id,label,text,from,to\n1,caf\xe9,,,\n")
    assert f"with {advice} " in refused(f"classify {flags}")


def test_advice_works_in_every_shell(refused):
    Path("nodes.csv").write_text("id,text,label\n1,a,x\n1,b,y\n")
    assert "pass --id-column= for" in refused("classify nodes.csv")


def test_a_model_of_mail_links_new_replies_only_if_it_was_linked(run, tickets):
    for row, ticket in enumerate(tickets):
        head = f"From x 09:30\nMessage-ID: <{row}>\nReferences: <{row % 12}>"
        Path("mail").mkdir(exist_ok=True)
        with Path("mail", f"{ticket['truth']}.mbox").open("a") as box:
            box.write(f"{head}\n\n{ticket['text']}\n\n")
    Path("new.eml").write_text("References: <1>\n\npassword\n")
    run("classify mail --label-column folder --save a.dsgc")
    result = run("predict a.dsgc new.eml")
    assert (result.rows[0]["label"], "5 to fitted documents" in result.err) == ("login", True)
    run("classify mail --label-column folder --link-by= --save a.dsgc")
    assert "thread" not in run("predict a.dsgc new.eml").err


def test_one_label_in_two_spellings_draws_a_warning():
    with pytest.warns(UserWarning, match="'Card Arrival' and 'card_arrival'"):
        read("text,label\nt,Card Arrival\nt,card_arrival\n")
