"""A file written by release 0.1, with every kind of step. Never write it again."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import dsgc_fast as dsgc
from dsgc_fast import filters
from dsgc_fast.filters.walks import word_filter
from dsgc_fast.io.archive import write_archive
from tests.reference import filters as reference

SAVED = Path(__file__).with_name("filter-0.1.dsgc")
A = np.array([[0, 1, 2, 0], [1, 0, 0, 0], [2, 0, 0, 0], [0, 0, 0, 0.0]])


def build():
    """What the file holds."""
    words = word_filter(sparse.csr_array(A), lazy=True)
    smooth = filters.chebyshev(A, [1, 0.5, 0.25], self_loops=False) @ filters.doubly_stochastic(A)
    return filters.random_walk(A, self_loops=False).T @ words @ smooth


def test_it_keeps_its_meaning():
    P, S, eye = reference.walk(A), reference.symmetric(A), np.eye(4)
    solve = np.linalg.inv(eye + reference.laplacian(A, "combinatorial"))
    expected = (P @ P).T @ (eye + S) / 2 @ reference.chebyshev(-S, [1, 0.5, 0.25]) @ solve
    assert_allclose(dsgc.load(SAVED).toarray(), expected, atol=1e-10)
    assert_allclose(build().toarray(), expected, atol=1e-10)


EYE = filters.Filter(sparse.eye_array(2))._state()
WIDE = EYE | {"matrix": sparse.csr_array(np.ones((2, 3)))}


@pytest.mark.parametrize(
    "state",
    [
        WIDE,
        {"step": "shell", "of": EYE},
        {"step": "chain", "factors": []},
        {"step": "chain", "factors": [WIDE, EYE]},
        {"step": "power", "of": EYE, "order": 10**12},
        {"step": "polynomial", "of": EYE, "coefficients": np.array([np.nan])},
        {"step": "scaled", "of": EYE, "scale": np.ones(3)},
        {"step": "inverse", "of": EYE},
        {"step": "power", "of": {"step": "power", "of": EYE, "order": 10**5}, "order": 10**5},
    ],
)
def test_a_damaged_state_is_refused(state, tmp_path):
    write_archive(tmp_path / "F", "filter", state)
    with pytest.raises(ValueError, match=r"F\b"):
        dsgc.load(tmp_path / "F")
