"""Any layout of the operands gives SciPy's result, and leaves them as they were."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from dsgc_fast.sparse import Prepared, row_sums, scale, spmm
from dsgc_fast.validation.matrices import as_csr, check_finite
from tests.reference.sparse import random_csr

RNG = np.random.default_rng(0)
DENSE_A = (RNG.integers(1, 5, (12, 10)) * (RNG.random((12, 10)) < 0.4)).astype(np.float32)
DENSE_B = RNG.integers(0, 9, (10, 18)).astype(np.float32)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def strided(array):
    return np.repeat(array, 2, axis=-1)[..., ::2]


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


def rebuilt(change, names=("indptr", "indices", "data")):
    def build(dense):
        matrix = sparse.csr_array(dense)
        for name in names:
            setattr(matrix, name, change(getattr(matrix, name)))
        return matrix

    return build


def unsorted_with_repeats(dense):
    once = sparse.csr_array(dense[:, ::-1] / 2)
    arrays = np.repeat(once.data, 2), np.repeat(9 - once.indices, 2), 2 * once.indptr
    return sparse.csr_array(arrays, shape=dense.shape)


SPARSE_FORMS = {
    **{
        f"{form}_{kind}": getattr(sparse, f"{form}_{kind}")
        for form in ("csr", "csc", "coo", "bsr", "dia", "dok", "lil")
        for kind in ("array", "matrix")
    },
    **{change.__name__: rebuilt(change) for change in (read_only, strided, unaligned, swapped)},
    "int64 indices": rebuilt(np.int64, ["indptr", "indices"]),
    "mixed indices": rebuilt(np.int64, ["indptr"]),
    "unsigned indices": rebuilt(np.uint16, ["indices"]),
    "spare room": rebuilt(lambda array: np.append(array, array - 99), ["indices", "data"]),
    "unsorted with repeats": unsorted_with_repeats,
}
DENSE_FORMS = {
    **{change.__name__: change for change in (read_only, strided, unaligned, swapped)},
    "fortran": np.asfortranarray,
    "reversed": lambda B: B[::-1],
    "broadcast": lambda B: np.broadcast_to(B[0], B.shape),
    "one column": lambda B: B[:, 3:4],
    "vector": lambda B: B[:, 3],
    "list": np.ndarray.tolist,
    "objects": lambda B: B.astype(object),
}


@pytest.mark.parametrize("form", SPARSE_FORMS)
def test_sparse_forms(form):
    A = SPARSE_FORMS[form](DENSE_A)
    stored = {name: pickle.dumps(value) for name, value in vars(A).items()}
    np.testing.assert_array_equal(spmm(A, DENSE_B), DENSE_A @ DENSE_B)
    np.testing.assert_array_equal(Prepared(A).matmul(DENSE_B), DENSE_A @ DENSE_B)
    np.testing.assert_array_equal(Prepared(A).T.matrix.toarray(), DENSE_A.T)
    np.testing.assert_array_equal(row_sums(A), DENSE_A.sum(axis=1))
    left, right = np.arange(12.0), np.arange(10.0)
    np.testing.assert_array_equal(scale(A, left, right).toarray(), left[:, None] * DENSE_A * right)
    assert stored == {name: pickle.dumps(getattr(A, name)) for name in stored}


@pytest.mark.parametrize("form", DENSE_FORMS)
def test_dense_forms(form):
    B = DENSE_FORMS[form](DENSE_B)
    before = np.array(B, np.float64)
    result = spmm(sparse.csr_array(DENSE_A), B)
    assert result.shape == (12, *before.shape[1:])
    np.testing.assert_array_equal(result, DENSE_A @ before)
    np.testing.assert_array_equal(B, before)


def test_memory_mapped_operands(tmp_path):
    def mapped(array):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, array)
        return np.load(path, mmap_mode="r")

    result = spmm(rebuilt(mapped)(DENSE_A), mapped(DENSE_B))
    np.testing.assert_array_equal(result, DENSE_A @ DENSE_B)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("float32", "float32", "float32"),
        ("float32", "float64", "float64"),
        ("float64", "float32", "float64"),
        ("bool", "float32", "float32"),
        ("bool", "bool", "float32"),
        ("int8", "float16", "float32"),
        ("int64", "float32", "float64"),
        ("float32", "int32", "float64"),
    ],
)
def test_the_result_holds_both_types(left, right, expected):
    A, B = DENSE_A.astype(left), DENSE_B.astype(right)
    for result in spmm(sparse.csr_array(A), B), Prepared(sparse.csr_array(A)).matmul(B):
        assert result.dtype == expected
        np.testing.assert_array_equal(result, A.astype(float) @ B.astype(float))


@pytest.mark.parametrize(("m", "n", "k"), [(0, 3, 2), (3, 0, 2), (3, 2, 0), (0, 0, 0), (3, 2, 4)])
def test_empty_operands(m, n, k):
    A, B = sparse.csr_array((m, n)), np.ones((n, k))
    for result in spmm(A, B), Prepared(A).matmul(B), Prepared(A.T).T.matmul(B):
        np.testing.assert_array_equal(result, np.zeros((m, k)), strict=True)


def test_a_canonical_matrix_is_not_copied():
    A = sparse.csr_array(DENSE_A)
    result = as_csr(A, "A")
    assert np.shares_memory(result.data, A.data)
    assert np.shares_memory(result.indices, A.indices)


@pytest.mark.parametrize("n_threads", [1, 2, 3])
def test_large_transposes_sums_and_scalings(n_threads):
    rng = np.random.default_rng(1)
    A = as_csr(random_csr(rng, rng.integers(0, 400, 2000), 3000), "A")
    ours, theirs = Prepared(A).transpose(n_threads=n_threads).matrix, A.T.tocsr()
    for name in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    sums = A.astype(float).sum(axis=1)
    np.testing.assert_allclose(row_sums(A, n_threads=n_threads), sums, atol=1e-11)
    right = rng.random(3000)
    scaled = scale(A, None, right, n_threads=n_threads)
    np.testing.assert_array_equal(scaled.data, np.float32(right[A.indices] * A.data))


def test_a_prepared_matrix_survives_pickling():
    square = sparse.csr_array(DENSE_A.T @ DENSE_A)
    copy = pickle.loads(pickle.dumps(Prepared(square, symmetric=True)))
    assert copy.T is copy
    np.testing.assert_array_equal(copy.matmul(DENSE_B), square @ DENSE_B)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_value_that_is_not_finite_is_named(form):
    with pytest.raises(ValueError, match=r"X\[2, 1\] is inf"):
        check_finite(form([[0, 1], [0, 0], [2, np.inf]]), "X")


@pytest.mark.parametrize(
    ("A", "B", "error", "message"),
    [
        (DENSE_A, DENSE_B, TypeError, "A must be a SciPy sparse"),
        (sparse.csr_array(DENSE_A), sparse.csr_array(DENSE_B), TypeError, "B must be a dense"),
        (sparse.csr_array(DENSE_A), DENSE_B.T, ValueError, r"\(12, 10\) and B is \(18, 10\)"),
        (sparse.csr_array(DENSE_A), DENSE_B[None], ValueError, "B must have 1 or 2 dimensions"),
        (sparse.csr_array(DENSE_A), 2.0, ValueError, "B must have 1 or 2 dimensions"),
        (sparse.csr_array(DENSE_A), DENSE_B * 1j, TypeError, "B must hold real numbers"),
        (sparse.csr_array(DENSE_A * 1j), DENSE_B, TypeError, "A must hold real numbers"),
        (sparse.csr_array(DENSE_A), ["a"] * 10, TypeError, "B must hold real numbers"),
        (sparse.csr_array(DENSE_A), [[1], [1, 2]], TypeError, "B must be a rectangular array"),
        (sparse.csr_array(DENSE_A), [None] * 10, TypeError, "B must be a rectangular array"),
        (sparse.coo_array(DENSE_A[0]), DENSE_B, ValueError, "A must have 2 dimensions"),
    ],
)
def test_wrong_operands_are_named(A, B, error, message):
    with pytest.raises(error, match=message):
        spmm(A, B)
