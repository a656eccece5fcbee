"""Tokens, counts and PPMI, written straight from their definitions."""

import math
import unicodedata
from collections import Counter
from itertools import combinations, groupby

import numpy as np

_ALONE = ("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "HIRAGANA LETTER")


def tokenize(text):
    def role(character):
        if unicodedata.name(character, "").startswith(_ALONE):
            return "alone"
        return "word" if unicodedata.category(character)[0] in "LMN" or character == "_" else None

    tokens = []
    for kind, run in groupby(unicodedata.normalize("NFC", text).lower(), role):
        characters = list(run)
        if kind is not None:
            tokens += ["".join(characters)] if kind == "word" else characters
    return tokens


def vocabulary(documents, min_count=1, max_vocab=None, stop_words=()):
    counts = Counter(token for document in documents for token in document)
    kept = [word for word in counts if counts[word] >= min_count and word not in stop_words]
    return tuple(sorted(kept, key=lambda word: (-counts[word], word))[:max_vocab])


def _rows(documents, words):
    row = {word: index for index, word in enumerate(words)}
    return [[row[token] for token in document if token in row] for document in documents]


def counts(documents, words, window=20, weighting="inverse_distance"):
    C = np.zeros((len(words), len(words)))
    for rows in _rows(documents, words):
        for i, a in enumerate(rows):
            for j, b in enumerate(rows):
                if i != j and (window is None or abs(i - j) <= window):
                    C[a, b] += 1 if weighting == "uniform" else 1 / abs(i - j)
    return C


def ppmi(C, smoothing=1.0, shift=1.0, normalized=False, min_pair_count=0):
    r, N = C.sum(axis=1), C.sum()
    context = r**smoothing / (r**smoothing).sum()
    W = np.zeros_like(C)
    for a, b in zip(*np.nonzero(C), strict=True):
        if C[a, b] >= min_pair_count - 1e-9 and C[a, b] < N:
            W[a, b] = max(0, math.log(C[a, b] / (r[a] * context[b] * shift)))
            W[a, b] /= -math.log(C[a, b] / N) if normalized else 1
    return np.maximum(W, W.T)


def top_k(W, k):
    kept = np.zeros(W.shape, bool)
    np.put_along_axis(kept, np.argsort(-W, axis=1, kind="stable")[:, :k], True, axis=1)
    return np.where(kept | kept.T, W, 0)


def text_gcn(documents, words, width):
    """Yao, Mao and Luo's adjacency, documents first."""
    documents = _rows(documents, words)
    n, windows = len(documents), []
    for rows in filter(None, documents):
        windows += [set(rows[at : at + width]) for at in range(max(1, len(rows) - width + 1))]
    holding = Counter(word for window in windows for word in window)
    both = Counter(pair for window in windows for pair in combinations(sorted(window), 2))
    A = np.zeros((n + len(words),) * 2)
    for (a, b), count in both.items():
        A[n + a, n + b] = max(0, math.log(count * len(windows) / (holding[a] * holding[b])))
    for at, rows in enumerate(documents):
        for word, count in Counter(rows).items():
            A[at, n + word] = count * math.log(n / sum(word in other for other in documents))
    return A + A.T + np.eye(len(A))


def random_corpus(seed, n_documents=30, n_words=40, longest=60):
    """Token lists with Zipf-like word counts. Some are empty."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(longest, size=n_documents) * (rng.random(n_documents) > 0.1)
    return [[f"w{int(n_words**u)}" for u in rng.random(length)] for length in lengths]


def same_bytes(A, B):
    parts = ("data", "indices", "indptr")
    return all(getattr(A, part).tobytes() == getattr(B, part).tobytes() for part in parts)
