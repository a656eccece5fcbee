"""A filter that a teacher's verdicts improve, and what its recall then rests on."""

import json
from pathlib import Path

import pytest

import dsgc_fast as dsgc
from tests.filtering.conftest import lines_of, rows_of
from tests.labelling.replay import replaying


@pytest.fixture
def teacher(rows):
    """Wants the topics under ``teacher.n_topics``, and notes what it is asked."""
    topics = {row["text"]: row["topic"] for row in rows}

    def judge(texts):
        judge.asked += texts
        return [topics[text] < judge.n_topics for text in texts]

    judge.asked, judge.n_topics = [], 1
    return judge


def n_wanted(folder, n_topics=1):
    return sum(row["topic"] < n_topics for row in rows_of(folder))


def test_a_teacher_improves_on_two_examples_and_is_asked_nothing_twice(teacher):
    options = {"like": Path("like.txt").read_text().split("\n")[:2], "share": 0.1}
    dsgc.filter_corpus("in", **options, output="alone")
    options |= {"teacher": teacher, "budget": 100}
    report = dsgc.filter_corpus("in", **options, output="kept")
    assert n_wanted("kept") >= max(57, n_wanted("alone") + 3)
    assert report.recall is None
    assert "of the 100 rows that it judged" in str(report)
    dsgc.filter_corpus("in", **options, output="again")
    assert lines_of("again") == lines_of("kept")
    dsgc.filter_corpus("in", **options | {"budget": 130, "sample_size": 400})
    assert len(teacher.asked) == len(set(teacher.asked)) == 130


def test_a_recall_rests_on_examples_that_are_held_back_from_the_teacher(run, teacher):
    with replaying(lambda text: "keep" if teacher([text])[0] else "drop") as server:
        line = f"filter in --like like.txt --recall 0.9 --teacher tiny --teacher-url {server.url}"
        before = set(Path().iterdir())
        shown = run(f"{line} --budget 60 --dry-run -o kept").out
        assert (server.bodies, set(Path().iterdir())) == ([], before)
        said = run(f"{line} --budget 60 -o kept").err
    assert "Up to 60 calls" in shown
    assert server.bodies[0]["messages"][0]["content"] in shown
    sent = json.dumps(server.bodies)
    assert sum(text in sent for text in Path("like.txt").read_text().split("\n")) == 5
    assert "if the 35 examples are a random draw" in " ".join(said.split())
    assert 50 <= n_wanted("kept") <= len(rows_of("kept")) < 300


def test_without_examples_the_recall_is_of_the_rows_that_the_teacher_would_keep(teacher, rows):
    teacher.n_topics, about = 3, [row["text"] + " please" for row in rows[:3]]
    options = {"about": about, "recall": 0.8, "teacher": teacher}
    with pytest.raises(dsgc.InputError, match=r"takes 14 wanted rows.*--budget \d+ or more"):
        dsgc.filter_corpus("in", **options, budget=30)
    report = dsgc.filter_corpus("in", **options, budget=250, output="kept")
    assert len(teacher.asked) == len(set(teacher.asked)) == 250
    assert report.recall.by_teacher
    assert 0.8 <= report.recall.bound <= n_wanted("kept", 3) / 180
    assert report.n_kept < 300


def test_another_description_does_not_get_the_old_answers(teacher, rows):
    options = {"share": 0.1, "teacher": teacher, "budget": 40}
    for row in rows[:2]:
        dsgc.filter_corpus("in", about=row["text"], **options)
    assert len(teacher.asked) == 80
    with pytest.raises(dsgc.InputError, match="each rank would pay"):
        dsgc.filter_corpus("in", about="x", **options, world=2, output="kept")
    with pytest.raises(dsgc.InputError, match="in the input folder"):
        dsgc.filter_corpus("in", about="x", **options, answers="in/answers.jsonl")


def test_a_look_and_the_copy_that_follows_it_have_one_threshold(teacher, rows):
    teacher.n_topics, about = 3, [row["text"] + " please" for row in rows[:3]]
    options = {"about": about, "recall": 0.8, "teacher": teacher, "budget": 200}
    look, copy = dsgc.filter_corpus("in", **options), dsgc.filter_corpus("in", **options)
    assert look.min_score == copy.min_score
