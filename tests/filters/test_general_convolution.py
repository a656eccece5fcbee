"""Eq. 2 to 5 against each other."""

import numpy as np
import pytest
from numpy.linalg import matrix_power
from numpy.polynomial.polynomial import polyval2d
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

import dsgc_fast as dsgc
from dsgc_fast import filters
from dsgc_fast.convolution import FourierBasis, localized_convolve, spectral_convolve
from tests.reference import filters as reference

N, M = 30, 19


def problem(seed, **options):
    rng = np.random.default_rng(seed)
    graphs = {
        "node_graph": reference.random_graph(N, seed, **options),
        "attribute_graph": reference.random_graph(M, seed + 100, **options),
    }
    return rng, rng.normal(size=(N, M)), graphs


def response_of(kernel):
    return lambda a, b: polyval2d(*np.broadcast_arrays(a, b), kernel)


@pytest.mark.parametrize("seed", range(5))
def test_the_fourier_transform_inverts_and_keeps_energy(seed):
    _, X, graphs = problem(seed)
    basis = FourierBasis(**graphs)
    S = basis.transform(sparse.csr_array(X))
    assert_allclose(basis.inverse_transform(S), X, atol=1e-12)
    assert_allclose(np.linalg.norm(S), np.linalg.norm(X))
    left, right = (filters.laplacian(graph) for graph in graphs.values())
    assert_allclose(basis.transform(left @ X), basis.node_frequencies[:, None] * S, atol=1e-10)
    assert_allclose(basis.transform(X @ right), S * basis.attribute_frequencies, atol=1e-10)


@pytest.mark.parametrize("kind", ["combinatorial", "symmetric"])
@pytest.mark.parametrize("seed", range(8))
def test_the_three_forms_agree(seed, kind):
    rng, X, graphs = problem(seed)
    first, second = (rng.normal(size=rng.integers(1, 5)) for _ in range(2))
    rank_one = np.outer(first, second)
    for kernel in (rng.normal(size=rank_one.shape), rank_one):
        spectral = spectral_convolve(X, response_of(kernel), laplacian=kind, **graphs)
        localized = localized_convolve(X, kernel, laplacian=kind, **graphs)
        assert_allclose(localized.toarray(), spectral, rtol=0, atol=1e-6)
    G = filters.polynomial(graphs["node_graph"], first, laplacian=kind)
    F = filters.polynomial(graphs["attribute_graph"], second, laplacian=kind)
    separable = dsgc.convolve(X, node_filter=G, attribute_filter=F)
    assert_allclose(separable.toarray(), spectral, rtol=0, atol=1e-6)


def test_a_response_that_is_no_polynomial():
    _, X, graphs = problem(0)
    G = filters.autoregressive(graphs["node_graph"], alpha=2, laplacian="combinatorial")
    F = filters.doubly_stochastic(graphs["attribute_graph"])
    Z = spectral_convolve(X, lambda a, b: 1 / (1 + 2 * a) / (1 + b), **graphs)
    assert_allclose(dsgc.convolve(X, node_filter=G, attribute_filter=F).toarray(), Z, atol=1e-9)
    assert np.isfinite(spectral_convolve(X, lambda a, b: np.sqrt(a * b), **graphs)).all()


@pytest.mark.parametrize("device", [None, "cpu:0"])
def test_the_localized_form_is_a_lazy_z_on_directed_graphs_too(device):
    rng, X, graphs = problem(0, directed=True)
    kernel = rng.normal(size=(3, 2))
    left, right = (reference.laplacian(g.toarray(), "combinatorial") for g in graphs.values())
    expected = sum(
        weight * matrix_power(left, i) @ X @ matrix_power(right, j)
        for (i, j), weight in np.ndenumerate(kernel)
    )
    Z = localized_convolve(sparse.csr_array(X), kernel, **graphs).to(device)
    assert_allclose(Z @ X.T, expected @ X.T)
    assert_allclose(Z.T @ X, expected.T @ X)
    assert_allclose(Z[[5, 1]], expected[[5, 1]])


@pytest.mark.parametrize("seed", range(5))
def test_the_localized_form_reaches_exactly_its_hops(seed):
    rng, _, graphs = problem(seed, density=0.1)
    node, attribute = (np.argmax(graph.sum(1)) for graph in graphs.values())
    impulse = sparse.csr_array(([1.0], ([node], [attribute])), shape=(N, M))
    Z = localized_convolve(impulse, rng.normal(size=(3, 2)), **graphs).toarray()
    near = np.outer(
        shortest_path(graphs["node_graph"], unweighted=True)[node] <= 2,
        shortest_path(graphs["attribute_graph"], unweighted=True)[attribute] <= 1,
    )
    assert 1 < near.sum() < N * M / 2
    assert np.array_equal(Z != 0, near)


def test_refusals():
    _, X, graphs = problem(0)
    with pytest.raises(ValueError, match=r"node_graph has 5,001 vertices.*localized_convolve"):
        FourierBasis(sparse.eye_array(5001), graphs["attribute_graph"])
    with pytest.raises(ValueError, match="node_graph is not symmetric"):
        FourierBasis(**problem(0, directed=True)[2])
    with pytest.raises(ValueError, match=r"X has shape \(19, 30\)"):
        spectral_convolve(X.T, np.add, **graphs)
    with pytest.raises(ValueError, match=r"node_graph has shape .* 19 rows"):
        localized_convolve(X.T, [[1.0]], **graphs)
    with pytest.raises(ValueError, match="kernel must be a matrix"):
        localized_convolve(X, [1.0, 2.0], **graphs)
