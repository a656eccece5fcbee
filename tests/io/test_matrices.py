"""Matrices from .npy, .npz and Matrix Market."""

import gzip

import numpy as np
import pytest
import scipy.io
from scipy import sparse

from dsgc_fast.tables.matrices import read_matrix

M = np.array([[0, 1.5, 0], [1.5, 0, 2], [0, 2, 4]])
WRITERS = {
    "a.npy": lambda path: np.save(path, np.asfortranarray(M, ">f4")),
    "dense.npz": lambda path: np.savez_compressed(path, M),
    "csr.npz": lambda path: sparse.save_npz(path, sparse.csr_matrix(M)),
    "csc.npz": lambda path: sparse.save_npz(path, sparse.csc_array(M)),
    "coo.npz": lambda path: sparse.save_npz(path, sparse.coo_array(M)),
    "dense.mtx": lambda path: scipy.io.mmwrite(path, M),
    "half.mtx": lambda path: scipy.io.mmwrite(path, sparse.coo_array(M), symmetry="symmetric"),
}
BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_whole_compressed_and_cut(file, tmp_path, name):
    WRITERS[name](tmp_path / name)
    content = (tmp_path / name).read_bytes()
    for path in (tmp_path / name, file(gzip.compress(content), f"{name}.gz")):
        np.testing.assert_array_equal(sparse.csr_array(read_matrix(path)).toarray(), M)
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        read_matrix(file(content[:-8], name))


@pytest.mark.parametrize(
    "content",
    [
        f"{BANNER}1 2 1\n1 2 1.5",
        f"{BANNER}1 2 1\n1 2 1.5 ",
        f"\ufeff{BANNER}% note\n\n1 2 1\n 1\t2 1.5\n\n".replace("\n", "\r\n"),
    ],
)
def test_matrix_market_as_people_save_it(file, content):
    assert read_matrix(file(content, "a.mtx")).toarray().tolist() == [[0, 1.5]]


@pytest.mark.parametrize("entry", ["1 2 1,5", "1 2 1\0", "1 3 1", "1 2 nan"])
def test_a_bad_matrix_market_entry_is_refused(file, entry):
    with pytest.raises(ValueError, match=r"a\.mtx"):
        read_matrix(file(f"{BANNER}1 2 1\n{entry}\n", "a.mtx"))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1, None]]), "pickled objects"),
        (np.array([[1, np.inf]]), r"\[0, 1\] is inf"),
        (np.array([["a"]]), "real numbers"),
        (np.ones(3), "not rows by columns"),
    ],
)
def test_an_array_that_is_no_finite_matrix_is_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=message):
        read_matrix(tmp_path / "a.npy")


@pytest.mark.parametrize(("indices", "indptr"), [([0, 9], [0, 1, 2]), ([0, 1], [0, 9, 2])])
def test_a_malformed_csr_file_is_refused(tmp_path, indices, indptr):
    parts = {"data": [1.0, 1.0], "indices": indices, "indptr": indptr, "shape": [2, 2]}
    np.savez(tmp_path / "a.npz", format="csr", **parts)
    with pytest.raises(ValueError, match=r"a\.npz"):
        read_matrix(tmp_path / "a.npz")
