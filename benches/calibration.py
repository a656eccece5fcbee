"""How true the confidence, the estimate and the novelty are. A stopped run resumes where it was.

python -m benches.calibration [--encoder] [--splits N] [--sets NAME ...] [TABLE ...]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial

import numpy as np

from dsgc_fast.classify.novelty import HIGH
from dsgc_fast.review.survey import survey

from .data import EVERYDAY, GRAPHS, MORE, class_names, load_graph
from .defaults.cache import remembered, source_digest
from .messy import uneven_labels, with_rare_class
from .trials import SPLITS, Trials

Run = dict[str, float | None]
Runs = dict[str, list[Run]]


def measure(trials: Trials, shown: np.ndarray, rare: int | None = None) -> Run:
    """One fit's figures on the rows whose label is not ``shown``."""
    guesses = trials.probabilities(shown).argmax(axis=1)[~shown]
    predictions = trials.model.fitted.predictions
    right, confidence = guesses == trials.labels[~shown], predictions.confidence[~shown]
    accuracy, (_, interval) = right.mean(), trials.model.estimate or (None, None)
    novelty = survey(trials.model, trials.trainer.views).scores
    # A row of a class that has no label and no name is novel by right.
    ordinary = ~shown & np.isin(trials.labels, trials.model.classes) & ~predictions.uninformed
    run = {
        "accuracy": accuracy,
        "confidence": confidence.mean(),
        "held": interval and interval[0] <= accuracy <= interval[1],
        "width": interval and interval[1] - interval[0],
        "novel": np.mean(novelty[ordinary] > HIGH),
    }
    if rare is not None:
        chosen = guesses == rare
        run |= {"rows": chosen.sum(), "claimed": confidence @ chosen, "right": right[chosen].sum()}
    return {name: None if value is None else float(value) for name, value in run.items()}


def settings(named: Trials, splits: int) -> Iterator[tuple[str, Trials, Iterable[np.ndarray]]]:
    """Each way to supervise a fit, with the labels that each of its splits shows."""
    plain = named.without_names()
    yield "Names alone", named, [np.zeros(len(named.labels), bool)]
    yield "Names and 5 labels in all", named, named.uniform(5, splits)
    for count in (1, 2, 5):
        yield f"Names and {count} a class", named, named.protocol(count, splits)
    for count in (2, 5, 20):
        yield f"{count} labels a class", plain, plain.protocol(count, splits)
    yield "100 from `suggest`", plain, plain.suggested(splits)


def by_setting(name: str, encoder: str | None, splits: int) -> Runs:
    runs = defaultdict(list)
    named = Trials(*load_graph(name), encoder=encoder, classes=class_names(name))
    for title, trials, shown in settings(named, splits):
        for each in shown:
            # On words alone, a class with no label is refused if no text is like its name.
            with suppress(ValueError) if trials is named and not encoder else nullcontext():
                if trials is named or len(set(trials.labels[each])) > 1:
                    runs[title].append(measure(trials, each))
    return runs


def rare_class(name: str, encoder: str | None, splits: int) -> Runs:
    """For a set's own rare class if it has two; else for three classes in turn, cut to 1 or 2%."""
    (texts, labels, adjacency), runs = load_graph(name), defaultdict(list)
    if labels.max() == 1:
        trials, rare = (
            Trials(texts, labels, adjacency, encoder=encoder),
            np.bincount(labels).argmin(),
        )
        cases = {f"{n} labels a class": trials.protocol(n, splits) for n in (2, 5, 20)}
        cases["300 labels at random"] = trials.uniform(300, splits)
        for title, shown in cases.items():
            runs[f"Screening, {title}"] = [
                measure(trials, each, rare) for each in shown if labels[each].any()
            ]
        return runs
    for rare, share in enumerate((0.02, 0.01, 0.02)):
        rows = with_rare_class(labels, rare, share)
        trials = Trials([texts[row] for row in rows], labels[rows], None, encoder=encoder)
        for kind, truth, code in (
            ("All classes", labels[rows], rare),
            ("Two classes", 1 * (labels[rows] == rare), 1),
        ):
            trials.labels, n_others = truth, truth.max()
            for seed in range(splits):
                for few, others in (
                    (1, 300),
                    (2, 300),
                    (5, 300),
                    (1, 5 * n_others),
                    (5, 5 * n_others),
                ):
                    counts = np.where(np.arange(n_others + 1) == code, few, others // n_others)
                    title = f"{kind}, {few} beside {'300' if others == 300 else '5 a class'}"
                    runs[title].append(
                        measure(trials, uneven_labels(truth, counts, seed) >= 0, code)
                    )
    return runs


def coin_tosses(name: str, encoder: str | None, splits: int) -> Runs:
    texts, labels, adjacency = load_graph(name)
    tosses = np.random.default_rng(0).integers(2, size=len(labels))
    trials = Trials(texts, tosses, adjacency, encoder=encoder)
    return {
        f"Coin tosses, {n} a class": [measure(trials, each) for each in trials.protocol(n, splits)]
        for n in (5, 20)
    }


TABLES = {
    "settings": (by_setting, (*EVERYDAY, *GRAPHS, *MORE)),
    "rare-class": (
        rare_class,
        ("agnews", "stackoverflow", "thucnews_zh", "screen_software", "screen_ace"),
    ),
    "coin-tosses": (coin_tosses, ("agnews", "banking77", "cora_ml")),
}


def summarise(by_set: list[list[Run]]) -> dict[str, float]:
    """One setting's figures, in percent. In the first two, each set counts the same."""
    runs = [run for some in by_set for run in some]
    gaps = [[abs(run["confidence"] - run["accuracy"]) for run in some] for some in by_set]
    ranged = [run for run in runs if run["held"] is not None]
    figures = {
        "Accuracy": np.mean([np.mean([run["accuracy"] for run in some]) for some in by_set]),
        "Gap": np.mean([np.mean(some) for some in gaps]),
        "Worst gap": max(map(max, gaps)),
        "Gap of 35": np.mean(np.concatenate(gaps) >= 0.35),
        "Has a range": len(ranged) / len(runs),
        "It held": np.mean([run["held"] for run in ranged] or np.nan),
        "Its width": np.mean([run["width"] for run in ranged] or np.nan),
        "Novel": np.mean([run["novel"] for run in runs]),
        "Most novel": max(run["novel"] for run in runs),
    }
    if "rows" in runs[0]:
        rows, claimed, right = (
            sum(run[key] for run in runs) for key in ("rows", "claimed", "right")
        )
        figures |= {"Its confidence": claimed / max(rows, 1), "Its precision": right / max(rows, 1)}
    return {name: 100 * value for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--encoder", action="store_const", const="auto")
    parser.add_argument("--splits", type=int, default=SPLITS)
    parser.add_argument("--sets", nargs="+", metavar="NAME")
    options = parser.parse_args()
    for table in options.tables or TABLES:
        (runs_of, names), found = TABLES[table], defaultdict(list)
        for name in options.sets or names:
            key = f"{source_digest()}/{table}/{name}-{options.encoder}-{options.splits}"
            runs = remembered(key, partial(runs_of, name, options.encoder, options.splits))
            for title in runs:
                found[title].append(runs[title])
        rows = {title: summarise(by_set) for title, by_set in found.items()}
        print("|", " | ".join([table, *next(iter(rows.values()))]), "|")
        for title, row in rows.items():
            print(
                "|",
                " | ".join([title, *(f"{value:.1f}" for value in row.values())]),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
