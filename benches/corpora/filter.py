"""``dsgc-fast filter`` over ``.jsonl.zst`` shards, beside a datatrove pipeline with fastText.

Every run starts cold, has the same cores, writes zstd, and keeps about the same share of the rows.
datatrove has a process for each core and saves no scores, and fastText's training is not timed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import dsgc_fast as dsgc

from ..data import load_graph
from ..runs import run_command
from . import inputs, peer

N_EXAMPLES, WANTED_CLASS = 300, 1
_PIPELINE = """
import os, sys
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters.fasttext_filter import FastTextClassifierFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

shards, model, least, folder = sys.argv[1:]
# It asks for another build of fastText by name.
FastTextClassifierFilter._requires_dependencies = ["fasteners"]
step = FastTextClassifierFilter(
    model, ("True", float(least)), save_labels_in_metadata=False, newline_replacement=" "
)
steps = [JsonlReader(shards), step, JsonlWriter(f"{folder}/kept", compression="zstd")]
cores = len(os.sched_getaffinity(0))
LocalPipelineExecutor(steps, tasks=cores, logging_dir=f"{folder}/logs", start_method="fork").run()
"""


def run_datatrove(shards: Path, model: Path, least: float, folder: Path, cores: int) -> float:
    allowed, start = sorted(os.sched_getaffinity(0))[:cores], time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", _PIPELINE, *map(str, (shards, model, least, folder))],
        check=True,
        capture_output=True,
        env=os.environ | {"HF_HOME": str(folder / "cache")},
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    return time.perf_counter() - start


def train_peer(name: str, share: float, path: Path) -> float:
    """Saves a model of the texts as datatrove passes them. Returns the threshold for ``share``."""
    texts, labels, _ = load_graph(name)
    texts = [text.strip().replace("\n", " ") for text in texts]
    model = peer.train(texts, labels == WANTED_CLASS)
    model.save_model(str(path))
    found = zip(*model.predict(texts, k=2), strict=True)
    scores = [chances[names.index("__label__True")] for names, chances in found]
    return float(np.quantile(scores, 1 - share))


def milliseconds_for_one_text(path: Path) -> float:
    model, text = dsgc.load(path), ["How do I open a window in this program?"]
    return min(timeit.repeat(lambda: model.predict(text), number=100, repeat=10)) * 10


def compare(options: argparse.Namespace, folder: Path) -> None:
    shards = inputs.shards(options.set, options.megabytes, options.shards, ".jsonl.zst")
    texts, labels, _ = load_graph(options.set)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels == WANTED_CLASS))
    like, saved, theirs = folder / "examples.txt", folder / "filter.dsgc", folder / "peer.bin"
    lines = (" ".join(texts[row].split()) for row in rows[:N_EXAMPLES])
    like.write_text("\n".join(lines), encoding="utf-8")
    share = dsgc.filter_corpus(shards, like=like, recall=0.9, save=saved).share
    least = train_peer(options.set, share, theirs)
    ways = {
        "`--like`, `--recall 0.9`": ("--like", like, "--recall", 0.9),
        "`--like`, `--share`": ("--like", like, "--share", share),
        "`--model`": ("--model", saved),
    }
    runs = []
    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory(dir=folder) as name:
            run = [(run_datatrove(shards, theirs, least, Path(name), options.cores), np.nan)]
            for number, way in enumerate(ways.values()):
                arguments = shards, *way, "-q", "-o", Path(name, f"kept-{number}")
                run.append(run_command("filter", *arguments, cores=options.cores)[:2])
            runs.append(run)
    (peer_seconds, _), *ours = np.median(runs, axis=0)
    print("| Run | Seconds | Against datatrove | Peak, MB |\n|---|---|---|---|")
    print(f"| datatrove with fastText | {peer_seconds:.1f} | | |")
    for way, (seconds, peak) in zip(ways, ours, strict=True):
        print(f"| {way} | {seconds:.1f} | {peer_seconds / seconds:.1f}× | {peak:.0f} |")
    print(
        f"Each keeps about {share:.1%}. The saved filter has {saved.stat().st_size / 1e6:.1f} MB, "
        f"and takes {milliseconds_for_one_text(saved):.2f} ms for one short text."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="20ng")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--shards", type=int, default=16)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        compare(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
