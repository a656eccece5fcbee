"""Sentence embeddings of the real collections, computed once and cached."""

import numpy as np

from dsgc_fast.encoders.choice import Machine, choose
from dsgc_fast.progress import Progress

from .data import CACHE, EVERYDAY, GRAPHS, load_graph, read_nodes

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH = (
    *GRAPHS,
    *(name for name in EVERYDAY if name not in ("intents_ru", "thucnews_zh")),
    *("reuters", "anes_survey"),
)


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
    """Every English text's first 64 characters, through the default encoder: 137,472 × 384."""
    path = CACHE / "english.minilm.npy"
    if not path.exists():
        texts = [node["text"][:64] for name in ENGLISH for node in read_nodes(name)]
        encoder = choose(MODEL, texts, Machine(None, n_threads=2, quiet=True))
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, encoder.vectors(texts, Progress(None)))
    embeddings: np.ndarray = np.load(path)
    return embeddings
