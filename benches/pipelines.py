"""The whole job as one would write it without this package: the peers of the classifier.

Each takes texts, labels with -1 where there is none, and an adjacency, and returns a class for
every document.
"""

import numba
import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

WINDOW = 20
EPOCHS = 200


def tfidf(documents: list, max_features: int, **options: object) -> tuple[sparse.csr_matrix, dict]:
    """Sublinear tf-idf of the words of two or more letters, and the vocabulary."""
    vectorizer = vectorizer_for(max_features, **options)
    return vectorizer.fit_transform(documents), vectorizer.vocabulary_


def vectorizer_for(max_features: int, **options: object) -> TfidfVectorizer:
    words = options or {"stop_words": "english", "token_pattern": r"\b[^\W\d_]{2,}\b"}
    return TfidfVectorizer(
        min_df=2, sublinear_tf=True, max_features=max_features, dtype=np.float32, **words
    )


@numba.njit
def _count_forward(ids: np.ndarray, ends: np.ndarray, n_words: int) -> np.ndarray:
    counts = np.zeros((n_words, n_words), np.float32)
    start = 0
    for end in ends:
        for i in range(start, end):
            for j in range(i + 1, min(i + WINDOW + 1, end)):
                counts[ids[i], ids[j]] += 1 / (j - i)
        start = end
    return counts


def features_and_filter(texts: list[str], max_features: int) -> tuple[sparse.csr_matrix, ...]:
    """X and F = D^-½ PPMI D^-½, from one tokenising pass."""
    documents = list(map(vectorizer_for(max_features).build_analyzer(), texts))
    X, vocabulary = tfidf(documents, max_features, analyzer=list)
    encoded = [[vocabulary[word] for word in words if word in vocabulary] for words in documents]
    ids = np.concatenate([np.array(row, np.int32) for row in encoded])
    forward = sparse.csr_matrix(_count_forward(ids, np.cumsum(list(map(len, encoded))), X.shape[1]))
    weights = (forward + forward.T).tocoo()
    totals = np.asarray(weights.sum(axis=1, dtype=np.float64)).ravel()
    ratios = weights.data * totals.sum() / (totals[weights.row] * totals[weights.col])
    weights.data = np.log(ratios).clip(0).astype(np.float32)
    weights.eliminate_zeros()
    scale = sparse.diags(np.asarray(weights.sum(axis=1)).ravel().clip(1e-12) ** -0.5)
    return X, (scale @ weights.tocsr() @ scale).astype(np.float32)


def scipy_pipeline(
    texts: list[str], y: np.ndarray, adjacency: sparse.csr_array, max_features: int
) -> np.ndarray:
    """The paper's method in scikit-learn, Numba, SciPy and torch, with Z formed."""
    X, F = features_and_filter(texts, max_features)
    looped = adjacency + sparse.eye_array(len(texts), dtype=np.float32)
    P = (sparse.diags_array(1 / looped.sum(axis=1)) @ looped).tocsr()
    Z = torch.from_numpy(P @ (P @ (X @ F.toarray())))

    torch.manual_seed(0)
    first, second = torch.nn.Linear(Z.shape[1], 64), torch.nn.Linear(64, int(y.max()) + 1)
    for layer in (first, second):
        torch.nn.init.xavier_uniform_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    model = torch.nn.Sequential(first, torch.nn.ReLU(), torch.nn.Dropout(0.2), second)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.015, weight_decay=5e-6)
    rows, targets = Z[y >= 0], torch.from_numpy(y[y >= 0])
    lowest, best = np.inf, model.state_dict()
    for _ in range(EPOCHS):
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(rows), targets)
        if loss.item() < lowest:
            lowest, best = loss.item(), {k: v.clone() for k, v in model.state_dict().items()}
        loss.backward()
        optimiser.step()
    model.load_state_dict(best)
    with torch.no_grad():
        return model.eval()(Z).argmax(1).numpy()


def gcn_pipeline(
    texts: list[str], y: np.ndarray, adjacency: sparse.csr_array, max_features: int
) -> np.ndarray:
    """PyG's two-layer GCN on the same tf-idf, with a sparse X and a cached normalisation."""
    import torch_geometric as pyg

    def tensor(matrix: sparse.csr_array) -> torch.Tensor:
        parts = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
        return torch.sparse_csr_tensor(*map(torch.from_numpy, parts), matrix.shape)

    X, graph = tensor(tfidf(texts, max_features)[0]), tensor(adjacency)
    torch.manual_seed(0)
    first = pyg.nn.GCNConv(X.shape[1], 64, cached=True)
    second = pyg.nn.GCNConv(64, int(y.max()) + 1, cached=True)

    def logits(training: bool) -> torch.Tensor:
        hidden = torch.nn.functional.dropout(first(X, graph).relu(), 0.5, training)
        return second(hidden, graph)

    parameters = [*first.parameters(), *second.parameters()]
    optimiser = torch.optim.Adam(parameters, lr=0.01, weight_decay=5e-6)
    labelled, targets = torch.from_numpy(y >= 0), torch.from_numpy(y[y >= 0])
    for _ in range(EPOCHS):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits(True)[labelled], targets).backward()
        optimiser.step()
    with torch.no_grad():
        return logits(False).argmax(1).numpy()
