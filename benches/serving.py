"""What a saved model costs a server, in processor time on one thread.

python -m benches.serving
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

PROCESSES, BATCH = 3, 1_000
ALONE = {"DSGC_VECTOR_CACHE": "off", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def serve(path: str, texts: list[str]) -> dict[str, float]:
    """For a fresh process, which has not imported the package."""
    start = time.process_time()
    from dsgc_fast import DSGCClassifier, load

    imported = time.process_time()
    model: DSGCClassifier = load(path).set_params(n_threads=1, progress=False)
    return {
        "file, MB": os.path.getsize(path) / 1e6,
        "import, s": imported - start,
        "load, s": time.process_time() - imported,
        "first call, s": cpu(lambda: model.predict_proba(texts[:1])),
        "one text, s": median(cpu(lambda t=text: model.predict_proba([t])) for text in texts[1:50]),
        "batch, s": cpu(lambda: model.predict_proba(texts)),
        "peak, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6,
    }


def fit(path: str, encoder: str | None, documents: bool) -> list[str]:
    """Save a model of ``banking77``, and return some of its texts as new ones."""
    import dsgc_fast as dsgc
    from dsgc_fast.review.evaluation import protocol_splits

    from .data import load_graph

    texts, labels, _ = load_graph("banking77")
    model = dsgc.DSGCClassifier(encoder=encoder, progress=False)
    model.fit(texts, next(protocol_splits(labels, 5, 1))).save(path, documents=documents)
    return [f"Hello. {text}" for text in texts[:: len(texts) // BATCH][:BATCH]]


def in_process(job: str, *arguments: object, **variables: str) -> Any:
    """A child inherits its parent's peak memory, so the parent stays small."""
    done = subprocess.run(
        [sys.executable, "-m", __spec__.name, job],
        input=json.dumps(arguments).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | variables,
        check=True,
    )
    return json.loads(done.stdout)


def main() -> None:
    for encoder, documents in (None, False), (None, True), ("auto", False):
        with tempfile.TemporaryDirectory() as folder:
            texts = in_process("fit", path := str(Path(folder, "model")), encoder, documents)
            runs = [in_process("serve", path, texts, **ALONE) for _ in range(PROCESSES)]
        figures = (f"{name} {median(run[name] for run in runs):.3g}" for name in runs[0])
        print(f"{encoder=}, {documents=}", *figures, sep="; ", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        json.dump({"fit": fit, "serve": serve}[sys.argv[1]](*json.load(sys.stdin)), sys.stdout)
    else:
        main()
