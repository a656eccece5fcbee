"""Sentence embeddings of the real collections, computed once and cached."""

import numpy as np

from dsgc_fast.encoders.choice import Machine, choose
from dsgc_fast.progress import Progress

from .data import CACHE, EVERYDAY, load_graph

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH = tuple(name for name in EVERYDAY if name not in ("intents_ru", "thucnews_zh"))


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


def english_embeddings() -> np.ndarray:
    """The texts of the English everyday sets, through MiniLM and its cache: 82,082 × 384."""
    texts = [text for name in ENGLISH for text in load_graph(name).texts]
    encoder = choose(MODEL, texts, Machine(None, n_threads=2, quiet=True))
    return encoder.vectors(texts, Progress(None))
