"""The time, peak memory and accuracy of one whole job, from texts in memory to predictions.

    python -m benches.job paper|default|scipy|gcn
    python -m benches.job default --documents 1000000 [--labelled 0.5]

The first form runs 20ng with 20 labels a class, and the second the planted collection.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.review.evaluation import protocol_splits

from .data import load_graph
from .paper_method import PAPER_VOCABULARY, paper_method
from .runs import megabytes
from .synthetic import Planted

JOBS = ("paper", "default", "scipy", "gcn")


def prepare(name: str, *, max_features: int | None = None) -> Callable[..., np.ndarray]:
    """A function from texts, labels and links to predictions, imported and compiled."""
    if name == "default":
        features = dsgc.TextFeatures.paper(max_features=max_features) if max_features else None
        return lambda *data: dsgc.DSGCClassifier(features=features).fit(*data).transduction_

    import torch

    weights = torch.zeros(1, requires_grad=True)
    weights.sum().backward()
    torch.optim.Adam([weights]).step()
    if name == "paper":
        return lambda *data: paper_method("20ng").fit(*data).transduction_

    from . import pipelines

    if name == "scipy":
        pipelines.features_and_filter(["warm loops"] * 2, 2)
    else:
        import torch_geometric  # noqa: F401
    peer = getattr(pipelines, f"{name}_pipeline")
    return lambda *data: peer(*data, PAPER_VOCABULARY["20ng"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--documents", type=int)
    parser.add_argument("--labelled", type=float, help="the share; by default 20 labels a class")
    arguments = parser.parse_args()
    planted = Planted(arguments.documents) if arguments.documents else None
    job = prepare(arguments.job, max_features=planted and planted.vocabulary)
    imports = megabytes("VmRSS") / 1000
    texts, labels, adjacency = planted.graph() if planted else load_graph("20ng")
    share = arguments.labelled
    count = round(share * len(labels) / (labels.max() + 1)) if share else 20
    y = next(protocol_splits(labels, count, 1))

    Path("/proc/self/clear_refs").write_text("5")  # Restarts the peak.
    start = time.perf_counter()
    predicted = job(texts, y, adjacency)
    seconds, peak = time.perf_counter() - start, megabytes("VmHWM") / 1000
    print(
        f"{arguments.job}: {seconds:.2f} s, peak {peak:.2f} GB ({peak - imports:.2f} above the "
        f"imports), accuracy {(predicted == labels)[y < 0].mean():.1%}"
    )


if __name__ == "__main__":
    main()
