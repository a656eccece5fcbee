"""How true the confidence, the estimate and the novelty are. A stopped run resumes where it was.

python -m benches.calibration [--encoder] [--splits N] [--sets NAME ...]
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
from .trials import SPLITS, Trials

Run = dict[str, float | None]
Runs = dict[str, list[Run]]


def measure(trials: Trials, shown: np.ndarray) -> Run:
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
    return {name: None if value is None else float(value) for name, value in run.items()}


def settings(named: Trials, splits: int) -> Iterator[tuple[str, Trials, Iterable[np.ndarray]]]:
    """Each way to supervise a fit, with the labels that each of its splits shows."""
    plain = named.without_names()
    yield "Names alone", named, [np.zeros(len(named.labels), bool)]
    for count in (5, 20):
        yield f"{count} labels a class", plain, plain.protocol(count, splits)


def by_setting(name: str, encoder: str | None, splits: int) -> Runs:
    runs = defaultdict(list)
    named = Trials(*load_graph(name), encoder=encoder, classes=class_names(name))
    for title, trials, shown in settings(named, splits):
        for each in shown:
            # On words alone, a class with no label is refused if no text is like its name.
            with suppress(ValueError) if trials is named and not encoder else nullcontext():
                runs[title].append(measure(trials, each))
    return runs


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
    return {name: 100 * value for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", action="store_const", const="auto")
    parser.add_argument("--splits", type=int, default=SPLITS)
    parser.add_argument("--sets", nargs="+", metavar="NAME", default=(*EVERYDAY, *GRAPHS, *MORE))
    options, found = parser.parse_args(), defaultdict(list)
    for name in options.sets:
        key = f"{source_digest()}/calibration/{name}-{options.encoder}-{options.splits}"
        runs = remembered(key, partial(by_setting, name, options.encoder, options.splits))
        for title in runs:
            found[title].append(runs[title])
    rows = {title: summarise(by_set) for title, by_set in found.items()}
    print("|", " | ".join(["Supervision", *next(iter(rows.values()))]), "|")
    for title, row in rows.items():
        print("|", " | ".join([title, *(f"{value:.1f}" for value in row.values())]), "|")


if __name__ == "__main__":
    main()
