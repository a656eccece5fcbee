"""Models of the BERT and XLM-R families on ONNX Runtime, from their own files and with no torch."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from ..linalg.rows import unit_rows
from ..validation.extras import require
from . import graph
from .passages import Pieces
from .settings import Dense, Settings

# A batch of this many tokens stays in a core's cache.
BATCH_TOKENS = 384

_POOL: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=1) / states.shape[1] ** 0.5,
}


class Runtime:
    """Batches hold texts of one length, so no work goes to padding. Each runs on one thread."""

    def __init__(self, folder: Path, settings: Settings, prompt: str) -> None:
        self.settings, self.prompt = settings, prompt
        self.tokenizer = read_tokenizer(folder / settings.tokenizer)
        self.tokenizer.no_truncation()
        self.weights = _Weights(folder / settings.weights)
        positions = self.weights.tensor("embeddings.position_embeddings.weight")
        first_type = self.weights.tensor("embeddings.token_type_embeddings.weight")[0]
        self.positions = positions[settings.first_position :] + first_type
        self.after_pooling = [
            _dense_layer(folder, each) if each else unit_rows for each in settings.after_pooling
        ]

    def encode(self, texts: Sequence[str], n_threads: int, *, int8: bool = True) -> np.ndarray:
        """Float32 serves only to recognise the model, so its session is not kept."""

        def run(batch: list[int]) -> np.ndarray:
            ids = np.searchsorted(used, [pieces.tokens[row] for row in batch])
            embeddings = table[ids] + self.positions[: ids.shape[1]]
            return self._pooled(session.run(None, {graph.INPUT: embeddings})[0])

        session = self._int8_session if int8 else self._session(int8=False)
        pieces = Pieces.cut(texts, self._tokenize, self.settings.max_tokens)
        used = np.unique(np.fromiter(chain.from_iterable(pieces.tokens), np.int64))
        table = self.weights.rows("embeddings.word_embeddings.weight", used.tolist())
        batches = list(_equal_lengths([len(ids) for ids in pieces.tokens]))
        with ThreadPoolExecutor(n_threads) as workers:
            vectors = np.concatenate(list(workers.map(run, batches)))
        return pieces.join(vectors[np.argsort(np.concatenate(batches))])

    @cached_property
    def _int8_session(self) -> Any:
        return self._session(int8=True)

    def _session(self, *, int8: bool) -> Any:
        return open_session(graph.build(self.settings, self.weights.tensor, int8=int8), fuse=False)

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        texts = [self.prompt + text for text in texts]
        if self.settings.lower_case:
            texts = [text.lower() for text in texts]
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]

    def _pooled(self, states: np.ndarray) -> np.ndarray:
        vectors = np.hstack([_POOL[mode](states) for mode in self.settings.pooling])
        for step in self.after_pooling:
            vectors = step(vectors)
        return vectors


@lru_cache(2)
def load(folder: Path, revision: str, settings: Settings, prompt: str) -> Runtime:
    """``revision`` tells a folder from what it held before."""
    return Runtime(folder, settings, prompt)


def read_tokenizer(path: Path) -> Any:
    tokenizer = require("tokenizers", extra="encoder").Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    return tokenizer


def open_session(model: bytes | Path, *, fuse: bool) -> Any:
    """A session that works on the calling thread, and so also after a fork."""
    library = require("onnxruntime", extra="encoder")
    # The package sets ORT_DISABLE_TELEMETRY. A program may have imported the runtime before
    # that, and its builds for Windows apps do not read the variable.
    library.disable_telemetry_events()
    options = library.SessionOptions()
    options.intra_op_num_threads = 1
    if not fuse:
        options.graph_optimization_level = library.GraphOptimizationLevel.ORT_DISABLE_ALL
    return library.InferenceSession(model, options, ["CPUExecutionProvider"])


class _Weights:
    """A safetensors file, of which only what is asked for is read."""

    def __init__(self, path: Path) -> None:
        require("ml_dtypes", extra="encoder")  # It teaches NumPy bfloat16.
        self.file = require("safetensors", extra="encoder").safe_open(path, "numpy")
        self.names = {_bert_name(name): name for name in self.file.keys()}  # noqa: SIM118

    def tensor(self, name: str) -> np.ndarray:
        return self.file.get_tensor(self.names[name]).astype(np.float32, copy=False)

    def rows(self, name: str, rows: list[int]) -> np.ndarray:
        """A multilingual table of embeddings has 384 MB or more, and texts use little of it."""
        table = self.file.get_slice(self.names[name])
        return np.concatenate([table[row : row + 1] for row in rows], dtype=np.float32)


def _bert_name(name: str) -> str:
    """A checkpoint may have a prefix, or TensorFlow's names for a layer norm's weights."""
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")


def _dense_layer(folder: Path, dense: Dense) -> Callable[[np.ndarray], np.ndarray]:
    weights = _Weights(folder / dense.weights)
    weight = weights.tensor("linear.weight")
    bias = weights.tensor("linear.bias") if "linear.bias" in weights.names else 0

    def apply(vectors: np.ndarray) -> np.ndarray:
        # BLAS would round a row differently in batches of different sizes.
        outputs = np.einsum("ti,oi->to", vectors, weight) + bias
        return np.tanh(outputs) if dense.tanh else outputs

    return apply


def _equal_lengths(lengths: list[int]) -> Iterator[list[int]]:
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    for length, group in groupby(order, lengths.__getitem__):
        rows, size = list(group), max(1, BATCH_TOKENS // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
