"""The encoder's speed beside sentence-transformers and SetFit, on the same threads.

python -m benches.encoding encode|command|million|setfit
"""

import argparse
import os
import random
import resource
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.encoders.cache import VARIABLE
from dsgc_fast.encoders.choice import E5, ENGLISH, MULTILINGUAL, Machine, choose
from dsgc_fast.progress import Progress
from dsgc_fast.review.evaluation import protocol_splits
from dsgc_fast.tables.output import write_table

from .data import load_graph
from .runs import run_command
from .synthetic import Planted

THREADS = len(os.sched_getaffinity(0))
ROUNDS = 3
PEER_SAMPLE = 2_000
# Each model, with the prompt that its card asks for.
MODELS = {
    ENGLISH: None,
    "sentence-transformers/all-MiniLM-L12-v2": None,
    E5: "query: ",
    MULTILINGUAL: None,
}
# How many texts of each collection are encoded: short requests, and leads of news.
SAMPLES = {"banking77": 400, "agnews": 100}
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


def peer(name: str = ENGLISH) -> Callable[[list[str]], np.ndarray]:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(THREADS)
    model = SentenceTransformer(name, device="cpu")
    return partial(model.encode, prompt=MODELS[name], normalize_embeddings=True)


def classify(texts: list[str], y: np.ndarray, links: object, encoder: str | None) -> np.ndarray:
    return dsgc.DSGCClassifier(encoder=encoder).fit(texts, y, links).transduction_


def encode(models: Iterable[str] = MODELS) -> None:
    """Both sides have loaded the model. Each time is the least of the rounds."""
    os.environ[VARIABLE] = "off"
    for model in models:
        encoder = choose(model, [], Machine(None, THREADS, True))
        ours, theirs = partial(encoder.vectors, progress=Progress(False)), peer(model)
        ours(["warm up"]), theirs(["warm up"])
        for name, size in SAMPLES.items():
            texts = random.Random(0).sample(sorted(set(load_graph(name).texts)), size)
            runs = [[timed(partial(side, texts)) for side in (ours, theirs)] for _ in range(ROUNDS)]
            mine, other = np.min([[seconds for seconds, _ in run] for run in runs], axis=0)
            cosine = np.multiply(*(vectors for _, vectors in runs[0])).sum(axis=1).mean()
            ratio = f"{mine:.2f} s against {other:.2f} s ({other / mine:.2f}×)"
            print(f"{model}, {name}: {ratio}, at a cosine of {cosine:.4f}", flush=True)


def command() -> None:
    """``classify`` on banking77 with 5 labels a class: a first run, and a cached one."""
    texts, labels, _ = load_graph("banking77")
    y = next(protocol_splits(labels, 5, 1))
    for encoder in ("auto", ENGLISH, "none"):
        with tempfile.TemporaryDirectory() as folder:
            table, output = Path(folder, "nodes.csv"), Path(folder, "out.csv")
            write_table(table, {"text": texts, "label": [str(c) if c >= 0 else "" for c in y]})
            os.environ[VARIABLE] = str(Path(folder, "vectors"))
            arguments = "classify", table, "--encoder", encoder, "-q", "-o", output
            first, again = (run_command(*arguments).seconds for _ in range(2))
            found = np.loadtxt(output, int, delimiter=",", skiprows=1, usecols=1)
        right = np.mean((found == labels)[y < 0])
        print(f"{encoder}: {first:.1f} s, then {again:.1f} s, {right:.1%} right", flush=True)


def million() -> None:
    texts, labels, links = Planted().graph()
    y = next(protocol_splits(labels, 20, 1))
    seconds, found = cold(partial(classify, texts, y, links, ENGLISH))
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
            ("dsgc-fast", partial(classify, links=None, encoder=ENGLISH)),
            ("SetFit", theirs),
        ):
            seconds, found = cold(partial(job, texts, y))
            print(f"{name}, {title}: {seconds:.1f} s, {np.mean((found == labels)[y < 0]):.1%}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (encode, command, million, setfit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    jobs[parser.parse_args().job]()
