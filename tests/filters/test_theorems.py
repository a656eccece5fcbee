"""The papers' claims, as properties of seeded random problems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

import dsgc_fast as dsgc
from dsgc_fast import filters
from dsgc_fast.diagnostics import class_variance, connected_components
from tests.reference import filters as reference

CLASSES, N, M = 4, 240, 20
Y = np.arange(N) % CLASSES


@pytest.fixture(params=range(10))
def rng(request):
    return np.random.default_rng(request.param)


def features(rng):
    """Rows around their class's centre, with correlated columns."""
    noise = rng.normal(size=(N, M)) @ rng.normal(size=(M, M)) / M**0.5
    return rng.normal(size=(CLASSES, M))[Y] + noise


def random_polynomial(rng):
    return rng.dirichlet(np.ones(rng.integers(2, 5)))


def test_theorem_1_links_inside_classes_lower_the_ratio(rng):
    X, inside = features(rng), rng.uniform(0.1, 0.5)

    def after(across):
        A = reference.block_model(Y, inside, across, rng)
        G = filters.random_walk(A, order=1, self_loops=False)
        return class_variance(dsgc.convolve(X, node_filter=G), Y)

    before = class_variance(X, Y)
    assert after(0).inter == pytest.approx(before.inter, rel=0.05)
    assert after(0).intra < before.intra
    assert after(inside / 50).ratio < before.ratio
    # Links that ignore the classes make it worse, so the condition on q is needed.
    assert after(inside).ratio > before.ratio


def test_equation_10_gives_the_variance_after_any_attribute_filter(rng):
    X, F, y = features(rng), rng.normal(size=(M, M)), rng.integers(CLASSES, size=N)
    expected = sum(
        np.mean(y == k) * np.sum(np.cov(X[y == k].T, bias=True) * (F @ F.T)) for k in range(CLASSES)
    )
    assert class_variance(dsgc.convolve(X, attribute_filter=F), y).intra == pytest.approx(expected)


def test_theorem_2_a_doubly_stochastic_filter_never_adds_variance(rng):
    X, graph = features(rng), reference.random_graph(M, rng.integers(1000))
    F = filters.doubly_stochastic(graph, random_polynomial(rng))
    dense = F.toarray()
    assert_allclose([dense.sum(0), dense.sum(1)], 1)
    assert dense.min() > -1e-11
    intra = class_variance(X, Y).intra
    assert class_variance(dsgc.convolve(X, attribute_filter=F), Y).intra < intra
    # The bound is reached when the columns only change places.
    permuted = dsgc.convolve(X, attribute_filter=np.eye(M)[rng.permutation(M)])
    assert class_variance(permuted, Y).intra == pytest.approx(intra)


def test_theorem_3_class_centres_move_no_further_than_linked_attributes_differ(rng):
    X = features(rng) + 5

    def centres(Z):
        return np.array([Z[k == Y].mean(0) for k in range(CLASSES)]).T

    distances = cdist(centres(X), centres(X))
    epsilon = np.quantile(distances, rng.uniform(0.15, 0.4))
    weights = sparse.csr_array((distances <= epsilon) * rng.uniform(0.1, 1, (M, M)))

    def moved(F):
        Z = dsgc.convolve(X, attribute_filter=F)
        return np.linalg.norm(centres(Z) - centres(X), axis=1).max()

    walk = filters.random_walk(weights, order=1)
    assert 0 < moved(walk.T) <= epsilon
    # The theorem's statement leaves out that each column must be a distribution. Rows will not do.
    assert moved(walk) > epsilon


@pytest.mark.parametrize("kind", ["random_walk", "symmetric"])
def test_deep_smoothing_leaves_one_value_for_each_component(rng, kind):
    parts = [reference.random_graph(8, rng.integers(1000), density=0.8, isolated=1) for _ in "abc"]
    A, signal = sparse.block_diag(parts, format="csr"), rng.normal(size=24)
    components, degrees = connected_components(A), reference.with_loops(A, True).sum(1)
    G = filters.laplacian_smoothing(A, gamma=rng.uniform(0.5, 1), order=400, laplacian=kind)
    # The symmetric filter's limit lies along D^½·1, where the slides print D^-½·1.
    direction = np.sqrt(degrees) if kind == "symmetric" else np.ones(24)
    levels = np.bincount(components, degrees * signal / direction) / np.bincount(
        components, degrees
    )
    assert_allclose(G @ signal, direction * levels[components], atol=1e-9)
    assert not np.allclose(G @ degrees**-0.5, degrees**-0.5)


def test_a_bipartite_graph_without_loops_never_settles():
    G = filters.random_walk([[0, 1], [1, 0]], order=401, self_loops=False)
    assert (G @ [1.0, 0.0]).tolist() == [0, 1]
