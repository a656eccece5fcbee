"""A damaged sparse matrix is an error that names the damage, from every kernel."""

import numpy as np
import pytest
from scipy import sparse

from dsgc_fast.sparse import Prepared, scale, spmm
from tests.reference.sparse import random_csr

CALLS = {
    "spmm": lambda A: spmm(A, np.ones((A.shape[1], 9), np.float32)),
    "no columns": lambda A: spmm(A, np.ones((A.shape[1], 0), np.float32)),
    "prepared": Prepared,
    "scale": lambda A: scale(A, None, np.ones(A.shape[1])),
}
DAMAGE = [
    ("indices", [0, 3, 1], r"indices\[1\] is 3, outside"),
    ("indices", [0, 2, -1], r"indices\[2\] is -1, outside"),
    ("indices", [0, 2**32, 1], "is 4294967296, outside"),
    ("indices", [0, 2], "indices has 2 values"),
    ("indices", [0.0, 2.0, 1.0], "must be integers"),
    ("indices", [[0, 2, 1]], "must be vectors"),
    ("indptr", [0, 2, 1, 3], "indptr falls after position 1"),
    ("indptr", [0, -1, 2, 3], "indptr falls after position 0"),
    ("indptr", [1, 2, 2, 3], "indptr starts at 1"),
    ("indptr", [0, 2, 2, 2**40], "indptr ends at 1099511627776"),
    ("indptr", [0, 2, 3], "indptr has 3 values"),
    ("data", [1.0], "data has 1"),
]


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(("name", "values", "message"), DAMAGE)
def test_damage_is_named(form, name, values, message):
    A = form((np.ones(3, np.float32), [0, 2, 1], [0, 2, 2, 3]), shape=(3, 3))
    setattr(A, name, np.array(values))
    for call in CALLS.values():
        with pytest.raises(ValueError, match=f"A is a malformed sparse matrix: .*{message}"):
            call(A)


def damaged_coo():
    A = sparse.coo_array(np.eye(4))
    A.row[1] = 10**6
    return A


def damaged_bsr():
    A = sparse.bsr_array(np.eye(4), blocksize=(2, 2))
    A.indices[1] = 10**6
    return A


def damaged_lil():
    A = sparse.lil_array(np.eye(4))
    A.rows[1][0] = 10**6
    return A


@pytest.mark.parametrize("build", [damaged_coo, damaged_bsr, damaged_lil])
def test_other_formats_are_checked_too(build):
    with pytest.raises(ValueError, match="A is a malformed sparse matrix"):
        spmm(build(), np.ones(4))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(
    ("length", "n_cols", "width"), [(500, 5000, 64), (3, 900, 517), (20, 600_000, 9), (9, 50, 1)]
)
def test_one_bad_column_is_found_by_every_strategy(length, n_cols, width):
    rng = np.random.default_rng(0)
    A, B = random_csr(rng, [length] * 300, n_cols), np.zeros((n_cols, width), np.float32)
    for at in [0, len(A.indices) - 1, *rng.integers(len(A.indices), size=4)]:
        good, A.indices[at] = A.indices[at], rng.choice([-1, n_cols, 2**31 - 1, -(2**31)])
        with pytest.raises(ValueError, match=rf"indices\[{at}\] is {A.indices[at]},"):
            spmm(A, B)
        A.indices[at] = good
