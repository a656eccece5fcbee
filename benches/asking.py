"""The loop of asking and refitting, with the true labels or a teacher to answer.

python -m benches.asking person|unnamed|noisy|teacher|agreement|refit [--sets NAME ...] [--splits N]
"""

import argparse
import csv
import time
from collections.abc import Sequence
from functools import partial

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.labelling.answers import Answer, AnswerLog, Question
from dsgc_fast.labelling.loop import Loop
from dsgc_fast.labelling.teaching import run_teacher
from dsgc_fast.pipeline import predict
from dsgc_fast.tables.review_columns import GIVEN, TEACHER

from .data import DATA, EVERYDAY, class_names, load_graph, read_nodes

N_ANSWERS, ROUND = 100, 20
CALLS, AUDITS = 700, 100


def new_loop(
    texts: Sequence[str], adjacency: object, names: Sequence[str] | None, seed: int
) -> Loop:
    model = dsgc.DSGCClassifier(encoder="auto", classes=names, random_state=seed, progress=False)
    options = model.options()
    return Loop(options.read(texts, None, adjacency, min_classes=0), options, AnswerLog())


def everyday(name: str, seed: int, *, named: bool = True) -> tuple[Loop, np.ndarray]:
    """With the true labels."""
    (texts, codes, adjacency), names = load_graph(name), class_names(name)
    return new_loop(texts, adjacency, names if named else None, seed), np.array(names)[codes]


def recorded(seed: int) -> tuple[Loop, np.ndarray, np.ndarray]:
    """On the rows that have a language model's answer; with the true labels, and those answers."""
    with open(DATA / "banking77" / "teacher.tsv", encoding="utf-8", newline="") as lines:
        answers = {row["id"]: row["label"] for row in csv.DictReader(lines, delimiter="\t")}
    nodes = [node for node in read_nodes("banking77") if node["id"] in answers]
    loop = new_loop([node["text"] for node in nodes], None, class_names("banking77"), seed)
    truth, taught = zip(*((node["label"], answers[node["id"]]) for node in nodes), strict=True)
    return loop, np.array(truth), np.array(taught)


def answer(loop: Loop, labels: np.ndarray, source: str, questions: Sequence[Question]) -> None:
    loop.log.add([Answer(each, (str(labels[each.row]),), source) for each in questions])


def at_random(loop: Loop, labels: np.ndarray, source: str, n: int, seed: int) -> dsgc.Predictions:
    loop.log = AnswerLog()
    rows = np.random.default_rng(seed).permutation(len(labels))[:n]
    answer(loop, labels, source, [Question(row) for row in rows.tolist()])
    return loop.refit(0)


def person(name: str, seed: int, *, named: bool = True) -> dict[str, float]:
    """The accuracy on the rows that were not asked."""
    loop, truth = everyday(name, seed, named=named)

    def accuracy(found: dsgc.Predictions | None) -> float:
        return np.nan if found is None else np.mean((found.labels == truth)[~found.given])

    figures = {"names": accuracy(loop.refit(ROUND))}
    for n_answers in range(ROUND, N_ANSWERS + 1, ROUND):
        answer(loop, truth, GIVEN, loop.questions(ROUND))
        figures[str(n_answers)] = accuracy(loop.refit(ROUND))
    return figures | {"random": accuracy(at_random(loop, truth, GIVEN, N_ANSWERS, seed))}


def noisy(name: str, seed: int) -> dict[str, float]:
    """A teacher with a random wrong class for a tenth of the rows is asked about an eighth."""
    loop, truth = everyday(name, seed)
    names, codes = np.unique(truth, return_inverse=True)
    rng, budget = np.random.default_rng([seed, 1]), len(truth) // 8
    shifts = (rng.random(len(truth)) < 0.1) * rng.integers(1, len(names), len(truth))
    taught = names[(codes + shifts) % len(names)]
    model, _ = run_teacher(loop, partial(answer, loop, taught, TEACHER), budget)
    found = {"picked": predict(model), "random": at_random(loop, taught, TEACHER, budget, seed)}
    return {way: np.mean(each.labels == truth) for way, each in found.items()}


def teacher(_: str, seed: int) -> dict[str, float]:
    loop, truth, taught = recorded(seed)
    picked = predict(run_teacher(loop, partial(answer, loop, taught, TEACHER), CALLS).model).labels
    drawn = at_random(loop, taught, TEACHER, CALLS, seed).labels
    pairs = {"teacher": taught, "picked": picked, "random": drawn}
    return {way: np.mean(labels == truth) for way, labels in pairs.items()} | {
        "agreeing": np.mean(picked == taught)
    }


def agreement(target: str, seed: int, n_audits: int) -> dict[str, float]:
    """One course of teaching, and ``n_audits`` draws of the audit that follows it."""
    loop, _, taught = recorded(seed)
    ask, wanted, draws = partial(answer, loop, taught, TEACHER), float(target), []
    for draw in range(n_audits):
        found = predict(run_teacher(loop, ask, len(taught), wanted).model)
        reached, saved = np.mean(found.labels == taught), 1 - loop.log.n_calls / len(taught)
        draws.append([reached >= wanted, reached, saved])
        teaching = [each for each in loop.log.current().values() if not each.question.held_out]
        loop.log = AnswerLog()
        loop.log.add(teaching)
        loop.shuffled = np.random.default_rng([seed, draw]).permutation(len(taught))
    return dict(zip(("reached", "agreeing", "saved"), np.mean(draws, axis=0), strict=True))


def time_refits() -> None:
    loop, truth = everyday("stackoverflow", 0)
    loop.refit()
    for n_answers in 20, 100, 1000:
        answer(loop, truth, GIVEN, loop.questions(n_answers - loop.status().n_answered))
        seconds = []
        for _ in range(7):
            start = time.perf_counter()
            answer(loop, truth, GIVEN, loop.questions(1))
            loop.refit()
            seconds.append(time.perf_counter() - start)
        print(f"{n_answers:5} answers: a median of {np.median(seconds):.2f} s, {max(seconds):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", choices=["person", "unnamed", "noisy", "teacher", "agreement", "refit"]
    )
    parser.add_argument("--sets", nargs="+", help="collections, or for agreement the targets")
    parser.add_argument("--splits", type=int, default=10)
    asked = parser.parse_args()
    if asked.table == "refit":
        return time_refits()
    measure, sets = {
        "person": (person, EVERYDAY),
        "unnamed": (partial(person, named=False), EVERYDAY),
        "noisy": (noisy, EVERYDAY),
        "teacher": (teacher, ["banking77"]),
        "agreement": (partial(agreement, n_audits=AUDITS // 10), ["0.9", "0.95"]),
    }[asked.table]
    means = []
    for name in asked.sets or sets:
        runs = [measure(name, seed) for seed in range(asked.splits)]
        if not means:
            print(" " * 14 + "".join(f"{column:>10}" for column in runs[0]))
        means.append(np.mean([[*run.values()] for run in runs], axis=0))
        print(f"{name:14}" + "".join(f"{100 * mean:10.1f}" for mean in means[-1]), flush=True)
    print("mean".ljust(14) + "".join(f"{100 * mean:10.1f}" for mean in np.mean(means, axis=0)))


if __name__ == "__main__":
    main()
