"""The encoder's speed beside sentence-transformers and SetFit, on the same threads.

python -m benches.encoding encode|again|million|setfit
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.encoders.cache import VARIABLE
from dsgc_fast.encoders.choice import ENGLISH, Machine, choose
from dsgc_fast.progress import Progress
from dsgc_fast.review.evaluation import protocol_splits
from dsgc_fast.tables.output import write_table

from .data import load_graph
from .synthetic import Planted

THREADS = len(os.sched_getaffinity(0))
ROUNDS = 3
PEER_SAMPLE = 2_000
Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def cold(work: Callable[[], Result]) -> tuple[float, Result]:
    """``timed``, with an empty cache of vectors."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ[VARIABLE] = folder
        return timed(work)


def peer() -> Callable[[list[str]], np.ndarray]:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(THREADS)
    return SentenceTransformer(ENGLISH, device="cpu").encode


def classify(texts: list[str], y: np.ndarray, links: object, encoder: str | None) -> np.ndarray:
    return dsgc.DSGCClassifier(encoder=encoder).fit(texts, y, links).transduction_


def encode() -> None:
    texts, theirs, times = load_graph("banking77").texts, peer(), []

    def ours() -> np.ndarray:
        return choose("auto", texts, Machine(None, THREADS, True)).vectors(texts, Progress(False))

    for _ in range(ROUNDS):
        (mine, vectors), (other, reference) = cold(ours), timed(partial(theirs, texts))
        times.append([mine, other])
    mine, other = np.median(times, axis=0)
    cosine = (vectors * reference).sum(axis=1).mean()
    print(f"{mine:.2f} s against {other:.2f} s ({other / mine:.2f}×), at a cosine of {cosine:.4f}")


def command(table: Path, encoder: str | None) -> None:
    arguments = ["classify", table, "-q", "-o", table.with_name("out.csv")]
    arguments += ["--encoder", encoder] if encoder else []
    subprocess.run([sys.executable, "-m", "dsgc_fast", *arguments], check=True)


def again() -> None:
    """A second run, with the vectors in the cache, beside a run on the words alone."""
    for name in ("banking77", "agnews", "stackoverflow"):
        texts, labels, _ = load_graph(name)
        y = next(protocol_splits(labels, 5, 1))
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "nodes.csv")
            write_table(table, {"text": texts, "label": [str(c) if c >= 0 else "" for c in y]})
            for job in (partial(command, table), partial(classify, texts, y, None)):
                job("auto")
                times = [[timed(partial(job, e))[0] for e in ("auto", None)] for _ in range(5)]
                cached, words = np.median(times, axis=0)
                ratio = f"{cached:.2f} s against {words:.2f} s ({cached / words:.2f}×)"
                print(f"{name}, {job.func.__name__}: {ratio}")


def million() -> None:
    texts, labels, links = Planted().graph()
    y = next(protocol_splits(labels, 20, 1))
    seconds, found = cold(partial(classify, texts, y, links, "auto"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9
    other = timed(partial(peer(), texts[:PEER_SAMPLE]))[0] * len(texts) / PEER_SAMPLE
    print(
        f"{seconds:.0f} s, {peak:.2f} GB, {np.mean(found == labels):.1%} right; encoding every "
        f"row would take {other:,.0f} s ({other / seconds:.0f}×)"
    )


def setfit() -> None:
    """One split at 5 labels a class. SetFit's default, every pair, would take it hours."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    def theirs(texts: list[str], y: np.ndarray) -> np.ndarray:
        rows, model = np.flatnonzero(y >= 0), SetFitModel.from_pretrained(ENGLISH, device="cpu")
        labelled = Dataset.from_dict({"text": [texts[row] for row in rows], "label": y[rows]})
        with tempfile.TemporaryDirectory() as folder:
            options = TrainingArguments(folder, num_iterations=20, save_strategy="no")
            Trainer(model, options, train_dataset=labelled).train()
        return np.asarray(model.predict(texts))

    for name in ("banking77", "agnews"):
        texts, labels, _ = load_graph(name)
        y = next(protocol_splits(labels, 5, 1))
        for title, job in (
            ("dsgc-fast", partial(classify, links=None, encoder="auto")),
            ("SetFit", theirs),
        ):
            seconds, found = cold(partial(job, texts, y))
            print(f"{name}, {title}: {seconds:.1f} s, {np.mean((found == labels)[y < 0]):.1%}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (encode, again, million, setfit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    jobs[parser.parse_args().job]()
