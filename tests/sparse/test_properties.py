"""One suite for every instruction set that this processor runs."""

import numpy as np
import pytest
from scipy import sparse

from dsgc_fast.sparse import Prepared, spmm
from tests.reference.sparse import product, random_csr

pytestmark = pytest.mark.usefixtures("instruction_set")
TYPES = [(dtype, index) for dtype in (np.float32, np.float64) for index in (np.int32, np.int64)]

# The rows' lengths, the columns and the width that lead to each of the kernel's strategies.
STRATEGIES = {
    "in place": ([40] * 4000, 300, 20),
    "packed panels": ([60] * 400, 600, 203),
    "blocks of columns": ([900, 3, 0, 400] * 150, 5000, 64),
    "reordered rows": ([4, 0, 9] * 600, 900, 517),
    "prefetched rows": ([30] * 3000, 600_000, 9),
    "streamed output": ([2, 0, 5] * 350, 50, 8192),
    "one huge row": ([1] * 50 + [150_000] + [2] * 50, 5000, 16),
    "a vector": ([500] * 400, 2000, 1),
}


def assert_close(result, A, B):
    exact, bound = product(A, B)
    assert result.dtype == B.dtype
    assert result.shape == exact.shape
    assert (np.abs(result - exact) <= bound).all()


@pytest.mark.parametrize(("dtype", "index"), TYPES)
def test_every_width_matches_the_oracle(dtype, index):
    rng = np.random.default_rng(0)
    for width in [*range(140), 255, 256, 257, 2048]:
        lengths = rng.integers(0, 14, rng.integers(0, 7))
        A = random_csr(rng, lengths, rng.integers(1, 30), dtype=dtype, index=index, ordered=False)
        B = rng.standard_normal((A.shape[1], width)).astype(dtype)
        assert_close(spmm(A, B), A, B)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("types", "ordered"), [(TYPES[0], True), (TYPES[3], False)])
def test_every_strategy_matches_the_oracle_at_any_thread_count(strategy, types, ordered):
    rng = np.random.default_rng(1)
    (lengths, n_cols, width), (dtype, index) = STRATEGIES[strategy], types
    A = random_csr(rng, lengths, n_cols, dtype=dtype, index=index, ordered=ordered)
    B = rng.random((n_cols, width), dtype)
    result = spmm(A, B, n_threads=1)
    assert_close(result, A, B)
    for n_threads in (2, 5):
        assert spmm(A, B, n_threads=n_threads).tobytes() == result.tobytes()


@pytest.mark.parametrize("width", [20, 64, 300])
def test_the_address_of_b_does_not_change_the_bytes(width):
    rng = np.random.default_rng(2)
    A = random_csr(rng, [500, 5] * 100, 4000)
    B = rng.random((4000, width), np.float32)
    buffer = np.empty(B.size + 16, np.float32)
    results = set()
    for start in range(0, 16, 4):
        moved = buffer[start : start + B.size].reshape(B.shape)
        moved[:] = B
        results.add(spmm(A, moved).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 8, 12, 16, 20, 70])
def test_a_nan_reaches_only_the_cells_that_read_it(width):
    A = sparse.csr_array(np.float32([[1, 0, 0], [0, 2, 0], [0, 0, 3], [0, 0, 0]]))
    B = np.ones((3, width), np.float32)
    B[1, -1], B[2, 0] = np.nan, np.inf
    np.testing.assert_array_equal(spmm(A, B), A @ B)
    A.data[1] = np.inf
    np.testing.assert_array_equal(spmm(A, B), A @ B)


@pytest.mark.parametrize(("dtype", "index"), [TYPES[0], TYPES[3]])
def test_tiles_give_the_same_bytes_as_csr(dtype, index):
    rng = np.random.default_rng(3)
    A = random_csr(rng, [3000, 0, 20, 5] * 270, 1100, dtype=dtype, index=index)
    A.sum_duplicates()
    prepared = Prepared(A)
    for operator, matrix in (prepared, A), (prepared.T, A.T.tocsr()):
        B = rng.standard_normal((matrix.shape[1], 150), dtype)
        assert_close(operator.matmul(B[:, :20]), matrix, B[:, :20])
        assert operator._layout is None
        for width, n_threads in (
            (150, 2),
            (150, 1),
            (1, 2),
            (3, 2),
            (5, 1),
            (9, 2),
            (20, 3),
            (64, 2),
        ):
            result = operator.matmul(B[:, :width], n_threads=n_threads)
            assert result.tobytes() == spmm(matrix, B[:, :width]).tobytes()
        assert operator._layout is not None
        wider = B.astype(np.float64)
        assert operator.matmul(wider).tobytes() == spmm(matrix, wider).tobytes()


@pytest.mark.parametrize(("dtype", "index"), [TYPES[0], TYPES[3]])
@pytest.mark.parametrize("width", [1, 6, 20, 100, 130])
def test_a_transpose_matches_the_oracle_at_any_thread_count(dtype, index, width):
    rng = np.random.default_rng(5)
    A = random_csr(rng, [300, 0, 10] * 1000, 2100 if width == 20 else 700, dtype=dtype, index=index)
    B = rng.standard_normal((3000, width), dtype)
    result = spmm(A.T, B, n_threads=1)
    assert_close(result, A.T.tocsr(), B)
    assert spmm(A.T, B, n_threads=3).tobytes() == result.tobytes()


@pytest.mark.parametrize("hubs", [0, 1])
def test_a_scattered_matrix_is_not_tiled(hubs):
    scattered = random_csr(np.random.default_rng(4), [15] * 20_000, 20_000)
    full_rows = sparse.csr_array(np.ones((hubs, 20_000), scattered.dtype))
    prepared = Prepared(sparse.vstack([full_rows, scattered], format="csr"))
    prepared.matmul(np.ones((20_000, 128), np.float32))
    assert prepared._layout is None
