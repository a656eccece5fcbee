"""``spmm`` beside its peers. ``python -m benches.plot_spmm`` turns the timings into ratios."""

import time

import numpy as np
import pytest

from benches import data
from benches.spmm_cases import contestant, matrix, operand
from dsgc_fast.sparse import _COLUMNS_TO_TILE

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CS[RC] tensor support is in beta")

FIVE_SHAPES = [("F", 64), ("X", 64), ("X", 20), ("G", 2048), ("random", 64)]
WIDTHS = [1, 2, 3, 4, 7, 8, 12, 16, 32, 50, 128, 512, 2048]
OTHER_SHAPES = [
    ("skewed", 64),
    ("X.T", 1),
    ("X.T", 20),
    ("X.T", 64),
    ("X.T as CSR", 64),
    ("random", 8),
    ("small", 16),
]
OURS = ["dsgc", "dsgc prepared"]
FAST_PEERS = ["torch @", "torch sum", "mkl"]
MODULES = {"mkl": "sparse_dot_mkl", "graphblas": "graphblas"}
SECONDS_EACH = 0.25


def measure(benchmark, library, name, width):
    if name[0] in "FXG" and not data.DATA.is_dir():
        pytest.skip("the real graphs are absent; set DSGC_DATA to their folder")
    pytest.importorskip(MODULES.get(library, "numpy"), exc_type=ImportError)
    A = matrix(name)
    B = operand(A, width)
    call = contestant(library, A, B)

    if library == "dsgc prepared":
        for _ in range(_COLUMNS_TO_TILE // width):
            call()
    start = time.perf_counter()
    result = call()
    rounds = int(np.clip(SECONDS_EACH / (time.perf_counter() - start), 3, 500))
    result = result.to_dense(fill_value=0) if library == "graphblas" else np.asarray(result)
    np.testing.assert_allclose(result.reshape(-1, width)[:, -1], A @ B[:, -1], rtol=2e-3)
    del result

    benchmark.group = f"spmm: {name} by {width} columns"
    benchmark.extra_info.update(library=library, matrix=name, width=width)
    time.sleep(0.2)  # the last library's OpenMP threads spin this long before they free their cores
    benchmark.pedantic(call, rounds=rounds)


@pytest.mark.parametrize("library", [*OURS, "dsgc 1 thread", *FAST_PEERS, "scipy", "graphblas"])
@pytest.mark.parametrize(("name", "width"), FIVE_SHAPES)
def test_five_shapes(benchmark, library, name, width):
    measure(benchmark, library, name, width)


@pytest.mark.parametrize("library", ["dsgc", *FAST_PEERS])
@pytest.mark.parametrize("width", WIDTHS)
def test_widths(benchmark, library, width):
    measure(benchmark, library, "X", width)


@pytest.mark.parametrize("library", ["dsgc", *FAST_PEERS])
@pytest.mark.parametrize("width", [2, 4, 8, 16])
@pytest.mark.parametrize("name", ["F", "G"])
def test_narrow_filters(benchmark, library, name, width):
    measure(benchmark, library, name, width)


@pytest.mark.parametrize("library", [*OURS, *FAST_PEERS, "scipy"])
@pytest.mark.parametrize(("name", "width"), OTHER_SHAPES)
def test_other_shapes(benchmark, library, name, width):
    measure(benchmark, library, name, width)
