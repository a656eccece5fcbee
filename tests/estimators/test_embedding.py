import numpy as np
import pytest
from scipy import sparse

import dsgc_fast as dsgc


@pytest.fixture
def linked_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 12)) * 0.7 ** np.arange(12)
    A = np.triu(rng.random((60, 60)) < 0.05, 1)
    return X.astype(np.float32), sparse.csr_array((A | A.T).astype(np.float32))


def test_rows_are_those_of_the_truncated_decomposition(linked_rows):
    X, A = linked_rows
    F = dsgc.filters.random_walk(np.eye(12, k=1) + np.eye(12, k=-1), order=1)
    model = dsgc.DSGCEmbedding(4, node_filter=2, attribute_filter=F)
    vectors = model.fit_transform(X, adjacency=A)
    left, values, _ = np.linalg.svd(dsgc.filters.random_walk(A).toarray() @ X @ F.toarray())
    expected = left[:, :4] * values[:4]
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(model.singular_values_, values[:4], rtol=1e-4)
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-4)


def test_normalize_gives_unit_rows_and_keeps_a_zero_row(linked_rows):
    X, _ = linked_rows
    X[3] = 0
    lengths = np.linalg.norm(dsgc.DSGCEmbedding(4, normalize=True).fit_transform(X), axis=1)
    np.testing.assert_allclose(lengths, np.arange(60) != 3, atol=1e-6)


def test_columns_past_the_rank_are_zero_with_a_warning(linked_rows):
    with pytest.warns(UserWarning, match="only 12 dimensions"):
        vectors = dsgc.DSGCEmbedding(16).fit_transform(linked_rows[0])
    assert vectors.shape == (60, 16)
    assert vectors[:, :12].any(axis=0).all()
    assert not vectors[:, 12:].any()


@pytest.mark.parametrize("node_filter", [3, lambda A: dsgc.filters.random_walk(A, order=3)])
def test_new_documents_are_smoothed_on_the_joined_graph(linked_rows, node_filter):
    X, A = linked_rows
    model = dsgc.DSGCEmbedding(4, node_filter=node_filter).fit(X[:50], adjacency=A[:50, :50])
    new = model.transform(X[50:], adjacency=A[50:, 50:], links=A[50:, :50])
    expected = dsgc.filters.random_walk(A, order=3) @ model.transform(X)
    np.testing.assert_allclose(new, expected[50:], atol=1e-5)
