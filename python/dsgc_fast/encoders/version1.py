"""Encoders as releases up to 0.2.0 ran them, for the models that those releases saved."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from . import transformer
from .encoder import Encoder, Machine
from .models import Model, loading
from .runtime import open_session, read_tokenizer

# The English default was this export of all-MiniLM-L6-v2.
INT8 = "Xenova/all-MiniLM-L6-v2"
_FILES = _TOKENIZER, _GRAPH = "tokenizer.json", "onnx/model_quantized.onnx"
# How far its vectors can be from the original's.
SAME_IN_INT8 = 0.25
MAX_PASSAGES = 3


def open_model(model: Model, machine: Machine) -> Encoder:
    """Any other model goes through sentence-transformers, with no prompt from its card."""

    def run(texts: list[str]) -> np.ndarray:
        with loading(folder):
            if model.name == INT8:
                return _encode_int8(folder, texts, machine.n_threads)
            loaded = transformer.load(folder, revision, machine.device)
        return loaded.encode_truncated(texts, machine.n_threads, prompt="")

    if model.name == INT8:
        folder = model.fetch(_FILES)
    else:
        folder = model.fetch_for_torch("serves a model that an earlier release fitted")
    revision = str(model.revision)
    return Encoder(model.name, revision, run, model.cache("version 1"))


def _encode_int8(folder: Path, texts: list[str], n_threads: int) -> np.ndarray:
    """The export has one scale for a whole batch, so each text runs alone."""

    def run(encoding: Any) -> np.ndarray:
        ids = np.array([encoding.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return session.run(None, inputs)[0][0].mean(axis=0)

    tokenizer, session = _load_int8(folder)
    with ThreadPoolExecutor(n_threads) as workers:
        return np.array(list(workers.map(run, tokenizer.encode_batch_fast(texts))))


@lru_cache(1)
def _load_int8(folder: Path) -> tuple[Any, Any]:
    return read_tokenizer(folder / _TOKENIZER), open_session(folder / _GRAPH, fuse=True)
