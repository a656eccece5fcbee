"""What people would use otherwise: logistic regression on n-grams, or on a sentence encoder."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 128
# Far more than that many tokens hold.
MAX_CHARACTERS = 2_000
BATCH = 32
# scikit-learn's pattern, except that each Han character is a word, which helps it on Chinese.
WORD = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]{2,}"


def ngram_features(texts: list[str]) -> sparse.csr_matrix:
    """Sublinear tf-idf of words and of character 2- to 4-grams, side by side."""
    words = TfidfVectorizer(sublinear_tf=True, token_pattern=WORD)
    characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 4))
    return sparse.hstack([words.fit_transform(texts), characters.fit_transform(texts)], "csr")


def encoder_features(texts: list[str], *, english: bool) -> np.ndarray:
    """Unit-length sentence vectors of the first 128 tokens. The English model is int8 ONNX."""
    texts = [text[:MAX_CHARACTERS] for text in texts]
    if not english:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(MULTILINGUAL).encode(texts, normalize_embeddings=True)
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(ENGLISH)
    session = InferenceSession(hf_hub_download(ENGLISH, "onnx/model_quantized.onnx"))
    order, vectors = np.argsort([len(text) for text in texts]), np.empty((len(texts), 384), "f4")
    for rows in np.array_split(order, len(texts) // BATCH + 1):
        batch = [texts[row] for row in rows]
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=MAX_TOKENS)
        arrays = {name: np.array(values) for name, values in inputs.items()}
        states = session.run(None, arrays)[0]
        vectors[rows] = np.einsum("itd,it->id", states, arrays["attention_mask"].astype("f4"))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def logistic_regression(X: sparse.csr_matrix | np.ndarray, y: np.ndarray) -> np.ndarray:
    """Every row's class, from the rows where ``y`` is not -1."""
    rows = X[y >= 0]
    if sparse.issparse(X):  # A column that no labelled row has keeps a weight of zero.
        used = np.unique(rows.indices)
        X, rows = X[:, used], rows[:, used]
    return LogisticRegression(C=100, max_iter=1000).fit(rows, y[y >= 0]).predict(X)
