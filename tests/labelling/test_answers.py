"""The answers file: what it keeps, what it survives and what it refuses."""

import errno
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.labelling.answers import Answer, AnswerLog, Question, default_path
from dsgc_fast.tables.answer_file import HEADER

TEXTS = [f"text number {row}" for row in range(12)]
DOCUMENTS = dsgc.Documents(texts=TEXTS)
NAMES = ["a", "b, c", "line\nbreak", "\u2028é", "[0, 1]", '"']


def answer(row, *labels, source="given"):
    return Answer(Question(row), labels, source)


def table(path, texts, ids=None):
    lines = texts if ids is None else map("{},{}".format, ids, texts)
    path.write_text("\n".join(["text" if ids is None else "id,text", *lines]))
    return dsgc.read_documents(path)


def stored(path, documents=DOCUMENTS):
    with AnswerLog.open(path, documents) as log:
        return list(log.current().items()), log.classes


def play(log, rng):
    """One random change."""
    kind = rng.random()
    if kind < 0.25:
        log.undo()
    elif kind < 0.35:
        log.add_class(rng.choice(NAMES), ["about\nit"])
    else:
        source = rng.choice(["given", "teacher"])
        questions = [
            Question(rng.randrange(12), rng.random() < 0.5, tuple(rng.sample(NAMES, 1)))
            for _ in range(rng.randint(1, 3))
        ]
        log.add([Answer(q, tuple(rng.sample(NAMES, rng.randint(0, 2))), source) for q in questions])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.jsonl"


@pytest.mark.parametrize("seed", range(10))
def test_a_log_that_is_opened_for_each_change_is_like_one_in_memory_and_like_labels(path, seed):
    table(nodes := path.with_name("nodes.csv"), TEXTS)
    documents = dsgc.read_documents(nodes, multi_label=True)
    memory, rngs = AnswerLog(), (random.Random(seed), random.Random(seed))
    for _ in range(30):
        play(memory, rngs[0])
        with AnswerLog.open(path, documents) as log:
            play(log, rngs[1])
    assert stored(path) == (list(memory.current().items()), memory.classes)

    labels = dsgc.read_documents(nodes, labels=path, multi_label=True).labels
    expected = [memory.current().get(row, answer(row)) for row in range(12)]
    assert labels.to_list() == [frozenset(one.labels) or None for one in expected]
    taught = [one.question.row for one in expected if one.labels and one.source == "teacher"]
    assert np.flatnonzero(labels.taught).tolist() == taught


@pytest.mark.parametrize("seed", range(2))
def test_a_file_cut_at_any_byte_has_every_whole_change_and_takes_more(path, seed, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rng, states = random.Random(seed), {0: ([], {})}
    with AnswerLog.open(path, DOCUMENTS) as log:
        for _ in range(5):
            play(log, rng)
            states[path.stat().st_size - 1] = list(log.current().items()), log.classes
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        answers, classes = states[max(end for end in states if end <= size)]
        with AnswerLog.open(path, DOCUMENTS) as log:
            assert (list(log.current().items()), log.classes) == (answers, classes)
            log.add_class("later")
        assert stored(path) == (answers, classes | {"later": []})


@pytest.mark.parametrize("seed", range(3))
def test_a_changed_byte_is_read_or_refused_and_a_refused_file_is_left_alone(path, seed):
    rng = random.Random(seed)
    with AnswerLog.open(path, DOCUMENTS) as log:
        for _ in range(6):
            play(log, rng)
    whole, n_refused = path.read_bytes(), 0
    for _ in range(200):
        at = rng.randrange(len(whole))
        path.write_bytes(data := whole[:at] + bytes([rng.randrange(256)]) + whole[at + 1 :])
        try:
            stored(path)
        except dsgc.InputError:
            n_refused += 1
            assert path.read_bytes() == data
    assert n_refused > 100


def test_a_persons_label_wins_and_a_skip_loses_no_paid_label():
    log = AnswerLog()
    log.add([answer(0, "a"), answer(1), answer(3, "a")])
    log.add([answer(row, "b", source="teacher") for row in range(3)])
    log.add([answer(2), answer(3)])
    labels = {row: one.labels for row, one in log.current().items()}
    assert labels == {0: ("a",), 1: ("b",), 2: ("b",), 3: ()}
    assert log.n_calls == 3
    assert [len(log.undo()) for _ in range(3)] == [2, 3, 0]
    assert {one.source for one in log.current().values()} == {"teacher"}


def test_a_second_writer_is_refused_until_the_first_is_killed(path):
    program = (
        "import sys; from dsgc_fast import Documents; from dsgc_fast.labelling.answers import *\n"
        f"with AnswerLog.open(sys.argv[1], Documents(texts={TEXTS})) as log:\n"
        "    log.add([Answer(Question(3), ('a',))]); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, path], **pipes) as first:
        first.stdout.readline()
        with pytest.raises(dsgc.InputError, match="another run is writing"):
            stored(path)
        first.kill()
    assert stored(path)[0] == [(3, answer(3, "a"))]


def test_a_failed_write_changes_neither_the_file_nor_the_log(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with AnswerLog.open(path, DOCUMENTS) as log:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            with pytest.raises(OSError, match=r"answers\.jsonl"):
                log.add([answer(0, "a")])
        with pytest.raises(dsgc.InputError, match="cannot be kept"):
            log.add([answer(0, " ")])
        assert (path.read_bytes(), log.current()) == (HEADER, {})


def test_threads_lose_no_answer(path):
    with AnswerLog.open(path, DOCUMENTS) as log, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: (log.add([answer(row, "a")]), log.current()), np.arange(12)))
    assert sorted(dict(stored(path)[0])) == list(range(12))


def test_row_numbers_must_name_the_texts_that_were_answered(path):
    with AnswerLog.open(path, table(nodes := path.with_name("nodes.csv"), TEXTS)) as log:
        log.add([answer(row, "ab"[row % 2]) for row in range(10)])
    assert len(stored(path, table(nodes, [*TEXTS, "a new row"]))[0]) == 10
    for texts in [TEXTS[1], TEXTS[0], *TEXTS[2:]], TEXTS[:9]:
        with pytest.raises(dsgc.InputError, match="answers for another table"):
            stored(path, table(nodes, texts))
        with pytest.raises(dsgc.InputError, match="rows must not move"):
            dsgc.read_documents(nodes, labels=path)


def test_real_ids_follow_their_rows_but_do_not_fit_other_texts(path):
    nodes, ids = path.with_name("nodes.csv"), list("abcdefghijkl")
    with AnswerLog.open(path, table(nodes, TEXTS, ids)) as log:
        for row in range(5):
            log.add([answer(row, ids[row])])
    moved = table(nodes, [TEXTS[3], TEXTS[2], TEXTS[1], "edited"], "dcba")
    with pytest.warns(UserWarning, match="no longer has 1 document"):  # noqa: PT031, SIM117
        with AnswerLog.open(path, moved) as log:
            assert [log.current()[row].labels for row in range(4)] == list(zip("dcba"))
            assert log.undo() == [answer(0, "d")]
    assert list(dict(stored(path, table(nodes, TEXTS, ids))[0])) == [0, 1, 2, 4]
    with pytest.raises(dsgc.InputError, match="answers for another table"):
        stored(path, table(nodes, TEXTS[::-1], ids))


def test_another_kind_of_file_is_not_written_to(path):
    path.write_text(content := '{"id": "0", "label": "a"}')
    with pytest.raises(dsgc.InputError, match="not a file of answers"):
        stored(path)
    assert path.read_text() == content
    with pytest.raises(dsgc.InputError, match="is not a file"):
        stored(path.parent)


def test_classes_keep_their_types_and_added_ones_join_the_list(path):
    documents = dsgc.DSGCClassifier().options().read(TEXTS, [0, 1] + [None] * 10)
    with AnswerLog.open(path, documents) as log:
        log.add_class(7, ["seven"])
        log.add_class(8)
        log.add([answer(2, np.int64(7)), answer(3, "1")])
    assert [one.labels for _, one in stored(path, documents)[0]] == [(7,), (1,)]
    table(nodes := path.with_name("nodes.csv"), TEXTS)
    read = dsgc.read_documents(nodes, labels=path, classes=["0", "1"])
    assert read.classes == {"0": [], "1": [], "7": ["seven"]}


def test_the_default_file_is_named_after_the_table(tmp_path):
    (nodes := tmp_path / "tickets.csv").touch()
    assert default_path([str(nodes)]) == str(tmp_path / "tickets.answers.jsonl")
    assert default_path([f"{tmp_path}/"]) == f"{tmp_path}.answers.jsonl"
    assert default_path(["-"]) == default_path([str(nodes)] * 2) == "answers.jsonl"
