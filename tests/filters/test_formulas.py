"""Each filter against its dense formula."""

import numpy as np
import pytest
from numpy.linalg import inv, matrix_power
from numpy.testing import assert_allclose
from scipy import linalg, sparse

import dsgc_fast as dsgc
from dsgc_fast import filters
from dsgc_fast.filters import steps
from dsgc_fast.filters.adjacency import KINDS
from tests.reference import filters as reference

N = 24
EYE = np.eye(N)
C = [0.5, -0.25, 0.125, 0.03]


def scaled(L, kind):
    return L / (L.diagonal().max() if kind == "combinatorial" else 1) - EYE


def with_each_laplacian(kind):
    def L(A):
        return reference.laplacian(A, kind)

    return {
        f"laplacian_smoothing {kind}": (
            {"gamma": 0.3, "order": 2, "laplacian": kind},
            lambda A: matrix_power(EYE - 0.3 * L(A), 2),
        ),
        f"polynomial {kind}": (
            {"coefficients": C, "laplacian": kind},
            lambda A: reference.polynomial(L(A), C),
        ),
        f"chebyshev {kind}": (
            {"coefficients": C, "laplacian": kind},
            lambda A: reference.chebyshev(scaled(L(A), kind), C),
        ),
        f"autoregressive {kind}": (
            {"alpha": 0.7, "laplacian": kind},
            lambda A: inv(EYE + 0.7 * L(A)),
        ),
    }


CASES = {
    "random_walk": ({"order": 3}, lambda A: matrix_power(reference.walk(A), 3)),
    "symmetric": ({"order": 2}, lambda A: matrix_power(reference.symmetric(A), 2)),
    "lazy_walk": ({"order": 2}, lambda A: matrix_power((EYE + reference.symmetric(A)) / 2, 2)),
    "doubly_stochastic": (
        {"coefficients": [0.2, 0.5, 0.3]},
        lambda A: reference.polynomial(
            inv(EYE + reference.laplacian(A, "combinatorial")), [0.2, 0.5, 0.3]
        ),
    ),
    **{name: case for kind in KINDS for name, case in with_each_laplacian(kind).items()},
}


def build(name, *, directed=False, self_loops=True, dtype=np.float64):
    options, formula = CASES[name]
    A = reference.random_graph(N, 3, directed=directed)
    F = getattr(filters, name.split()[0])(A.astype(dtype), self_loops=self_loops, **options)
    return F, formula(reference.with_loops(A, self_loops))


@pytest.mark.parametrize("self_loops", [True, False])
@pytest.mark.parametrize(
    ("name", "directed"),
    [(name, False) for name in CASES] + [(n, True) for n in CASES if n != "doubly_stochastic"],
)
def test_a_filter_and_its_transpose_equal_the_formula(name, directed, self_loops):
    F, expected = build(name, directed=directed, self_loops=self_loops)
    assert_allclose(F.toarray(), expected, atol=1e-9)
    assert_allclose(F.T @ EYE, expected.T, atol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_a_filter_serves_on_both_axes_in_torch_in_float32_and_from_a_file(name, tmp_path):
    F, expected = build(name, dtype=np.float32)
    X = np.random.default_rng(0).normal(size=(N, N)).astype(np.float32)
    F.save(tmp_path / "F")
    loaded = dsgc.load(tmp_path / "F")
    assert np.array_equal(loaded @ X, F @ X)
    assert F.apply(X, n_threads=1).tobytes() == F.apply(X, n_threads=2).tobytes()
    wanted = expected @ X @ expected @ expected.T
    Z = dsgc.convolve(X, node_filter=F, attribute_filter=loaded @ F.T)
    for result in (Z.toarray(), Z.to("cpu:0").toarray()):
        assert result.dtype == np.float32
        assert_allclose(result, wanted, atol=2e-5 * abs(wanted).max())


@pytest.mark.parametrize("self_loops", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_the_laplacians(kind, self_loops):
    A = reference.random_graph(N, 0)
    before = A.copy()
    L = filters.laplacian(A, kind=kind, self_loops=self_loops)
    assert isinstance(L, sparse.csr_array)
    expected = reference.laplacian(reference.with_loops(A, self_loops), kind)
    assert_allclose(L.toarray(), expected, atol=1e-14)
    assert (before != A).nnz == 0


@pytest.mark.parametrize("kind", KINDS)
def test_chebyshev_follows_a_frequency_response(kind):
    A = reference.random_graph(N, 1)
    heat = filters.chebyshev(A, response=lambda x: np.exp(-x / 2), laplacian=kind)
    L = reference.laplacian(reference.with_loops(A, True), kind)
    assert_allclose(heat.toarray(), linalg.expm(-L / 2), atol=1e-9)
    assert_allclose(filters.chebyshev(A, response=lambda x: 3, order=0).toarray(), 3 * EYE)


def test_a_polynomial_of_a_filter():
    G, dense = build("random_walk", directed=True)
    assert_allclose(filters.polynomial(G, C).toarray(), reference.polynomial(dense, C))


def test_each_column_is_solved_by_itself_at_any_scale():
    F, expected = build("doubly_stochastic", dtype=np.float32)
    column = np.random.default_rng(0).random((N, 1), np.float32)
    scales = np.float32([1e-30, 0, 1, 1e30, np.nan])
    assert_allclose(F @ (column * scales), expected @ column * scales, rtol=1e-4)
    assert (F @ np.empty((N, 0))).shape == (N, 0)


def test_heavy_float32_weights_stay_doubly_stochastic():
    F = filters.doubly_stochastic((reference.random_graph(N, 0) * 1e6).astype(np.float32))
    assert_allclose(F @ np.ones(N, np.float32), 1, rtol=1e-5)


def test_a_solve_that_stalls_says_so(monkeypatch):
    monkeypatch.setattr(steps, "MAX_ITERATIONS", 2)
    with pytest.raises(ValueError, match="did not converge"):
        build("doubly_stochastic")[0].toarray()


@pytest.mark.parametrize("name", CASES)
def test_a_graph_without_edges_gives_a_multiple_of_the_identity(name):
    options = CASES[name][0]
    F = getattr(filters, name.split()[0])(sparse.csr_array((3, 3)), self_loops=False, **options)
    gain = {"polynomial": C[0], "chebyshev": C[0] - C[1] + C[2] - C[3]}.get(name.split()[0], 1)
    assert_allclose(F.toarray(), gain * np.eye(3))


UNDIRECTED, DIRECTED = reference.random_graph(N, 0), reference.random_graph(N, 0, directed=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: filters.laplacian(UNDIRECTED, kind="normal"), "kind must be one of"),
        (lambda: filters.autoregressive(UNDIRECTED, laplacian="rw"), "laplacian must be one of"),
        (lambda: filters.autoregressive(UNDIRECTED, alpha=-1), "alpha"),
        (lambda: filters.autoregressive(UNDIRECTED, alpha=1e20), "lower alpha"),
        (lambda: filters.autoregressive(DIRECTED, alpha=1e6), "directed graph"),
        (lambda: filters.laplacian_smoothing(UNDIRECTED, gamma=2), "gamma"),
        (lambda: filters.symmetric(UNDIRECTED, order=1.5), "order"),
        (lambda: filters.symmetric(np.ones((2, 5))), "square"),
        (lambda: filters.symmetric(np.full((3, 3), 3e38, np.float32)), "scale it down"),
        (lambda: filters.polynomial(UNDIRECTED, []), "coefficients must be a list"),
        (lambda: filters.polynomial(UNDIRECTED, [1, np.nan]), r"coefficients\[1\] is nan"),
        (lambda: filters.chebyshev(UNDIRECTED), "exactly one"),
        (lambda: filters.chebyshev(UNDIRECTED, np.exp), "response="),
        (lambda: filters.chebyshev(UNDIRECTED, C, lambda_max=0.1), "lambda_max"),
        (lambda: filters.chebyshev(DIRECTED, response=np.exp), "undirected"),
        (lambda: filters.chebyshev(UNDIRECTED, response=lambda x: x * np.nan), "finite"),
        (lambda: filters.chebyshev(UNDIRECTED, response=lambda x: x[1:]), "each frequency"),
        (lambda: filters.doubly_stochastic(DIRECTED), "undirected"),
        (lambda: filters.doubly_stochastic(UNDIRECTED, [1.5, -0.5]), "sum to 1"),
        (lambda: filters.doubly_stochastic(UNDIRECTED, [1, 1]), "sum to 1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
