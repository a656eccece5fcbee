import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from dsgc_fast.linalg.svd import CHEAP_BASIS, truncated_svd


def with_spectrum(shape, values, dtype=np.float32):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(side, len(values))))[0] for side in shape)
    return ((left * values) @ right.T).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(300, 120), (120, 300)])
def test_matches_the_dense_decomposition(shape, dtype):
    matrix = with_spectrum(shape, 1 / np.sqrt(np.arange(1, 101)), dtype)
    left, values, right = truncated_svd(aslinearoperator(matrix), 10, tol=1e-6)
    exact = np.linalg.svd(matrix)
    assert left.dtype == values.dtype == right.dtype == dtype
    np.testing.assert_allclose(values, exact.S[:10], rtol=1e-4)
    np.testing.assert_allclose(abs(left.T @ exact.U[:, :10]), np.eye(10), atol=1e-2)
    np.testing.assert_allclose(right.T @ right, np.eye(10), atol=1e-4)
    np.testing.assert_allclose(matrix @ right, left * values, atol=1e-5)
    assert (right.max(0) >= -right.min(0)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(200, 60), (60, 200), (5, 4), (4, 5)])
@pytest.mark.parametrize("spectrum", [[], [2.0], [1.0, 1.0, 1.0], [1.0, 0.1, 0.01]])
def test_is_zero_past_the_rank(shape, spectrum, dtype):
    svd = truncated_svd(with_spectrum(shape, spectrum, dtype), 7)
    rank = len(spectrum)
    assert svd.rank == rank
    assert (svd.left.shape, svd.right.shape) == ((shape[0], 7), (shape[1], 7))
    np.testing.assert_allclose(svd.values[:rank], spectrum, rtol=1e-3)
    assert not svd.left[:, rank:].any()
    assert not svd.right[:, rank:].any()


def test_a_flat_spectrum_takes_a_bounded_number_of_products():
    matrix = with_spectrum((400, 400), np.linspace(1, 0.999, 400))
    calls = []
    operator = LinearOperator(
        matrix.shape,
        matvec=None,
        matmat=lambda block: calls.append(1) or matrix @ block,
        rmatmat=lambda block: calls.append(1) or matrix.T @ block,
        dtype=np.float32,
    )
    values = truncated_svd(operator, 3, max_passes=5, tol=0).values
    assert len(calls) <= 11
    np.testing.assert_allclose(values, 1, atol=1e-3)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
@pytest.mark.parametrize("shape", [(50, 30), (30, 50)])
def test_values_whose_squares_leave_float32(shape, scale):
    spectrum = np.array([3.0, 2.0, 1.0]) * scale
    svd = truncated_svd(with_spectrum(shape, spectrum), 3)
    np.testing.assert_allclose(svd.values, spectrum, rtol=1e-4)


def test_refuses_what_is_not_finite():
    with pytest.raises(ValueError, match="not finite"):
        truncated_svd(np.full((4, 3), np.nan, np.float32), 2)


def test_repeats_exactly_and_agrees_on_tensors():
    import torch

    matrix = with_spectrum((90, 200), 0.9 ** np.arange(80))
    first, again = truncated_svd(matrix, 6), truncated_svd(matrix, 6)
    on_tensors = truncated_svd(torch.from_numpy(matrix), 6, device="cpu")
    for expected, same, close in zip(first, again, on_tensors, strict=True):
        np.testing.assert_array_equal(same, expected)
        np.testing.assert_allclose(close, expected, atol=1e-4)


def counting(values):
    """A diagonal operator, and the list of the widths that it has multiplied."""
    widths, column = [], np.float32(values)[:, None]

    def product(block):
        widths.append(block.shape[1])
        return column * block

    return LinearOperator((len(values),) * 2, None, None, product, np.float32, product), widths


def test_many_vectors_take_a_capped_basis():
    spectrum = 1 / np.sqrt(np.arange(1, 1501))
    operator, widths = counting(spectrum)
    _, values, right = truncated_svd(operator, 200)
    assert sum(widths[:-1]) / 2 < 1.05 * CHEAP_BASIS < 8 * 200
    np.testing.assert_allclose(values, spectrum[:200], rtol=1e-3)
    np.testing.assert_allclose(right.T @ right, np.eye(200), atol=1e-4)


def test_a_capped_basis_finds_every_repeat_of_a_value():
    spectrum = np.r_[np.ones(150), np.geomspace(0.95, 0.01, 1100)]
    values = truncated_svd(counting(spectrum)[0], 160).values
    np.testing.assert_allclose(values, spectrum[:160], rtol=2e-3)


def test_a_capped_basis_is_zero_past_the_rank():
    spectrum = np.r_[np.linspace(1, 0.1, 70), np.zeros(1200)]
    svd = truncated_svd(counting(spectrum)[0], 160)
    assert svd.rank == 70
    np.testing.assert_allclose(svd.values, spectrum[:160], rtol=1e-3)
