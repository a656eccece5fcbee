"""Sentence embeddings of the real graphs, computed once and cached."""

import numpy as np

from .data import CACHE, load_graph

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def sentence_embeddings(name: str) -> np.ndarray:
    """Unit-length float32 rows of 384 dimensions."""
    path = CACHE / f"{name}.minilm.npy"
    if not path.exists():
        import torch
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(MODEL, device="cpu")
        if torch.cpu.get_capabilities().get("avx512_bf16"):
            model.bfloat16()
        # The model reads 256 word pieces, far fewer than these characters hold.
        texts = [text[:4000] for text in load_graph(name).texts]
        rows = model.encode(texts, batch_size=8).astype(np.float32)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, rows / np.linalg.norm(rows, axis=1, keepdims=True))
    embeddings: np.ndarray = np.load(path)
    return embeddings
