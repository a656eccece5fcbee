"""What the loop asks, what it learns from the answers, and a guaranteed agreement."""

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.classify import training
from dsgc_fast.errors import InputError
from dsgc_fast.labelling.answers import Answer, AnswerLog, Question
from dsgc_fast.labelling.loop import RANDOM_EVERY, Loop
from dsgc_fast.labelling.page.desk import Desk
from dsgc_fast.labelling.status import Stability, Status
from dsgc_fast.labelling.teaching import run_teacher
from dsgc_fast.pipeline import predict
from dsgc_fast.review.guarantee import drift_counts, drift_warnings
from dsgc_fast.saved.classifier import save_classifier
from dsgc_fast.tables.output import write_table
from tests.reference.classifier import WORDS, planted

DATA = planted(900)
TRUTH = np.array(DATA.truth).astype(str)
NAMES = {name: " ".join(WORDS[100 * at :][:40]) for at, name in enumerate(["art", "law", "sea"])}


def new_loop(texts=DATA.texts, y=None, log=None, **options):
    asked = dsgc.DSGCClassifier(**options).options()
    return Loop(asked.read(texts, y, min_classes=0), asked, log or AnswerLog())


def asking(loop, source="given", labels=TRUTH):
    def ask(questions):
        loop.log.add([Answer(q, tuple(filter(None, [labels[q.row]])), source) for q in questions])

    return ask


def test_from_nothing_it_learns_and_knows_how_right_it_is(monkeypatch):
    loop = new_loop()
    monkeypatch.setattr(training, "fit_bases", None)  # The label-free work is done.
    assert loop.refit() is None
    assert loop.guesses(0) == []
    for _ in range(16):
        asking(loop)(loop.questions(10))
        found = loop.refit()
    accuracy, status = np.mean((found.labels == TRUTH)[~found.given]), loop.status()
    assert accuracy > 0.85
    assert status.n_tests == 160 // RANDOM_EVERY - 1  # The first had no model to test.
    assert 1 / 2 < status.accuracy.low <= accuracy  # It tested earlier models too.
    assert str(status).startswith("Accuracy on the last 19 random questions")
    assert loop.guesses(5)[0][0] == found.labels[5]
    assert sorted(loop.classes) == [*NAMES]


def test_its_model_is_the_one_that_its_answers_give_as_labels(tmp_path):
    write_table(path := tmp_path / "nodes.csv", {"text": DATA.texts})
    documents = dsgc.read_documents(path, classes=NAMES)
    with AnswerLog.open(tmp_path / "answers.jsonl", documents) as log:
        loop = new_loop(documents, log=log)
        loop.refit()
        asking(loop)(loop.questions(20))
    documents = dsgc.read_documents(path, classes=NAMES, labels=tmp_path / "answers.jsonl")
    assert documents.labels.picked
    whole = dsgc.DSGCClassifier().fit(documents)
    np.testing.assert_array_equal(predict(loop.model()).probabilities, whole.label_distributions_)


def test_picked_rows_are_doubtful_and_random_ones_are_typical():
    loop = new_loop(y=DATA.y)
    confidence = loop.refit(200).confidence
    questions = loop.questions(200)
    picked, drawn = ([q.row for q in questions if q.random == kind] for kind in (False, True))
    assert len(drawn) == 200 // RANDOM_EVERY
    assert confidence[picked].mean() < confidence[drawn].mean() - 0.05


def test_no_text_is_asked_twice_and_every_one_is_asked_in_the_end():
    texts, y = DATA.texts[:30] * 2, ["art", "law", *[None] * 58]
    loop, asked = new_loop(texts, y), []
    loop.refit()
    assert loop.questions(1) != loop.questions(1, exclude=[loop.questions(1)[0].row])
    while questions := loop.questions(3):
        asked += [texts[q.row] for q in questions]
        loop.log.add([Answer(q, ()) for q in questions])
        loop.refit()
    assert sorted(asked) == sorted(texts[2:30])
    assert loop.status().can_stop


def test_it_says_to_stop_once_answers_change_nothing():
    texts = [f"{('red rose', 'blue sky')[row % 2]} number{row}" for row in range(200)]
    loop, said = new_loop(texts), []
    for _ in range(4):
        loop.refit(20)
        said.append(loop.status().can_stop)
        asking(loop, labels=["rose", "sky"] * 100)(loop.questions(20))
    assert said == [False, False, True, True]


def test_a_new_class_joins_the_names_and_an_undo_takes_it_out():
    loop = new_loop(classes={name: NAMES[name] for name in ("art", "law")})
    loop.log.add_class("sea", [NAMES["sea"]])
    assert loop.refit().classes.tolist() == ["art", "law"]
    loop.log.add([Answer(Question(row), ("sea",)) for row in np.flatnonzero(TRUTH == "sea")[:9]])
    assert np.mean(loop.refit().labels[TRUTH == "sea"] == "sea") > 0.5
    assert "sea" in loop.model().classes
    loop.log.undo()
    assert loop.refit().classes.tolist() == ["art", "law"]


def test_several_labels_a_row():
    loop = new_loop(multilabel=True)
    loop.log.add([Answer(Question(0), ("art", "law")), Answer(Question(1), ("sea",))])
    assert loop.refit().chosen[:2].tolist() == [[True, True, False], [False, False, True]]


def agree(loop, budget, agreement=0.9, labels=TRUTH):
    return run_teacher(loop, asking(loop, "teacher", labels), budget, agreement)


def test_an_agreement_holds_and_a_second_run_asks_nothing(tmp_path):
    documents = new_loop(classes=NAMES).documents
    with AnswerLog.open(tmp_path / "answers", documents) as log:
        model, report = agree(loop := new_loop(log=log, classes=NAMES), 900)
    found, n_calls = predict(model), loop.log.n_calls
    assert found.accepted.all()
    assert found.taught.sum() == n_calls < 600
    assert np.mean(found.labels == TRUTH) >= 0.9
    assert "at least 90% of all the labels agree" in report
    audited = [row for row, one in loop.log.current().items() if one.question.held_out]
    assert len(audited) >= len(TRUTH) // 10
    assert not np.isin(audited, model.fitted.labels.rows[model.fitted.labels.given]).any()

    with AnswerLog.open(tmp_path / "answers", documents) as log:
        assert agree(new_loop(log=log, classes=NAMES), 5000).report == report
        assert log.n_calls == n_calls
    save_classifier(model, tmp_path / "model", documents=True)
    for name, column in dsgc.load(tmp_path / "model").predictions().columns().items():
        assert str(column.tolist()) == str(found.columns()[name].tolist())


def test_a_teacher_that_cannot_be_learned_gets_every_row_that_the_budget_covers():
    labels = np.random.default_rng(0).permutation(TRUTH)
    model, report = agree(loop := new_loop(classes=NAMES), 300, labels=labels)
    assert loop.log.n_calls == 300
    assert (n_left := np.sum(~predict(model).accepted)) > 400
    assert f"not yet guaranteed: that takes its answers for {n_left} rows marked review" in report
    assert np.mean(predict(agree(loop, 900, labels=labels).model).labels == labels) >= 0.9


def test_an_audit_asks_once_about_copies_and_counts_no_answer_as_a_mistake():
    labels = np.where(np.arange(900) % 3 == 0, "", TRUTH)[:450].tolist() * 2
    loop = new_loop(texts := DATA.texts[:450] * 2, classes=NAMES)
    model, report = agree(loop, 900, labels=labels)
    asked = [texts[row] for row in loop.log.current()]
    assert len(asked) == len(set(asked))
    assert np.sum((predict(model).labels != labels) & ~np.isin(texts, asked)) <= 0.1 * 900
    n_blank = np.sum(np.isin(texts, asked) & (np.array(labels) == ""))
    assert f"leaving out the {n_blank} rows that it had no answer for" in report


@pytest.mark.parametrize(
    ("options", "budget", "message"),
    [
        ({}, 900, "needs the classes"),
        ({"classes": NAMES, "multilabel": True}, 900, "one class a row"),
        ({"classes": NAMES}, 50, "a budget of at least"),
    ],
)
def test_an_agreement_that_cannot_be_shown_costs_no_call(options, budget, message):
    model = dsgc.DSGCClassifier(**options)
    with pytest.raises(InputError, match=message):
        dsgc.teach(model, DATA.texts, pytest.fail, budget=budget, agreement=0.9)


def test_a_teachers_label_goes_only_to_the_very_text_that_it_read():
    texts = [*DATA.texts[:40], "Yes.", "yes?", *[""] * 30]
    labels = [*TRUTH[:40], "art", "law", *["sea"] * 30]
    model, _ = agree(loop := new_loop(texts, classes=NAMES), 900, labels=labels)
    assert predict(model).labels.tolist() == labels

    (log := AnswerLog()).add([Answer(Question(0, held_out=True), (TRUTH[0],), "teacher")])
    agree(loop := new_loop(texts, log=log, classes=NAMES), 900, labels=labels)
    assert [texts[row] for row in loop.log.current()].count("") == 1


def test_an_agreement_asks_once_about_the_rows_that_a_person_skipped():
    loop, labels = new_loop(DATA.texts[:60], classes=NAMES), ["", *TRUTH[1:]]
    loop.log.add([Answer(Question(row), ()) for row in range(20)])
    for _ in range(2):
        model, report = agree(loop, 900, 0.99, labels)
        assert predict(model).taught[1:].all()
        assert "not yet" not in report
        assert loop.log.n_calls == 60


def test_an_agreement_leaves_the_copies_of_a_persons_row_to_that_person():
    y = [*TRUTH[:30], *[None] * 90]
    loop = new_loop(DATA.texts[:60] * 2, y, classes=NAMES)
    model, report = agree(loop, 900, 0.99, [*np.roll(TRUTH[:60], 1)] * 2)
    assert not predict(model).taught[60:90].any()
    assert loop.log.n_calls == 30
    assert "99% of the labels that no person gave agree" in report


@pytest.mark.parametrize(("budget", "agreement"), [(300, None), (900, 0.95)])
def test_new_documents_of_the_same_kind_are_not_called_unlike(budget, agreement):
    model, _ = agree(new_loop(DATA.texts[:600], classes=NAMES), budget, agreement)
    new = predict(model, dsgc.Documents(texts=DATA.texts[600:]))
    assert drift_warnings(model, drift_counts(model, new), "new") == []


@pytest.mark.parametrize(("changed", "is_settled"), [(0.005, True), (0.2, False)])
def test_only_a_small_change_is_said_to_add_little(changed, is_settled):
    status = Status.from_answers([], 0, Stability(changed=changed))
    assert ("will add little" in str(status)) == is_settled


def test_a_named_class_cannot_join_a_teachers_numbers():
    (log := AnswerLog()).add([Answer(Question(row), (row,), "teacher") for row in range(2)])
    with pytest.raises(InputError, match="classes are numbers"):
        Desk(new_loop(DATA.texts[:30], log=log)).add_class("other", "")
