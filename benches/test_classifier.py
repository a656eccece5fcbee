"""The whole job on 20ng with 20 labels a class, beside the SciPy pipeline and PyG's GCN."""

import pytest

from dsgc_fast.review.evaluation import protocol_splits

from .data import DATA, load_graph
from .job import JOBS, prepare


@pytest.mark.skipif(not DATA.is_dir(), reason="the real graphs are absent; set DSGC_DATA")
@pytest.mark.benchmark(group="20ng, from texts to predictions")
@pytest.mark.parametrize("name", JOBS)
def test_whole_job(benchmark, name):
    texts, labels, adjacency = load_graph("20ng")
    y = next(protocol_splits(labels, 20, 1))
    rounds = 3 if name == "default" else 1
    predicted = benchmark.pedantic(prepare(name), (texts, y, adjacency), rounds=rounds)
    benchmark.extra_info["accuracy"] = accuracy = (predicted == labels)[y < 0].mean()
    assert accuracy > 0.72
