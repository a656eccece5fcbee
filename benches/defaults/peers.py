"""What people would use otherwise: logistic regression on n-grams, or on a sentence encoder."""

import os

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

# In a collection of more characters, the encoder reads so many of each text.
MAX_CHARACTERS, OPENING = 10_000_000, 500
# scikit-learn's pattern, except that each Han character is a word, which helps it on Chinese.
WORD = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]{2,}"


def ngram_features(texts: list[str]) -> sparse.csr_matrix:
    """Sublinear tf-idf of words and of character 2- to 4-grams, side by side."""
    words = TfidfVectorizer(sublinear_tf=True, token_pattern=WORD)
    characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 4))
    return sparse.hstack([words.fit_transform(texts), characters.fit_transform(texts)], "csr")


def encoder_features(texts: list[str]) -> np.ndarray:
    """The vectors of the classifier's default encoder, centred and at unit length."""
    # The release, which also runs this module, has these names elsewhere.
    from dsgc_fast.encoders.choice import Machine, choose
    from dsgc_fast.progress import Progress

    encoder = choose("auto", texts, Machine(None, os.cpu_count() or 1, True), for_labels=True)
    if sum(map(len, texts)) > MAX_CHARACTERS:
        texts = [text[:OPENING] for text in texts]
    vectors = encoder.vectors(texts, Progress(False))
    return normalize(vectors - vectors.mean(axis=0))


def logistic_regression(X: sparse.csr_matrix | np.ndarray, y: np.ndarray) -> np.ndarray:
    """Every row's class, from the rows where ``y`` is not -1."""
    rows = X[y >= 0]
    if sparse.issparse(X):  # A column that no labelled row has keeps a weight of zero.
        used = np.unique(rows.indices)
        X, rows = X[:, used], rows[:, used]
    return LogisticRegression(C=100, max_iter=1000).fit(rows, y[y >= 0]).predict(X)
