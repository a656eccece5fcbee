"""The English default, all-MiniLM-L6-v2 in int8, on ONNX Runtime. It never imports torch."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np

from ..validation.extras import require

FILES = TOKENIZER, WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
# A batch of this many tokens stays in a core's cache.
BATCH_TOKENS = 512


class QuantisedMiniLM:
    """Batches hold texts of one length, so no work goes to padding. Each runs on one thread."""

    def __init__(self, folder: Path) -> None:
        runtime = require("onnxruntime", extra="encoder")
        # The package sets ORT_DISABLE_TELEMETRY. A program may have imported the runtime before
        # that, and its builds for Windows apps do not read the variable.
        runtime.disable_telemetry_events()
        tokenizers = require("tokenizers", extra="encoder")
        self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        self.tokenizer.no_padding()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = runtime.InferenceSession(folder / WEIGHTS, options, ["CPUExecutionProvider"])

    def encode(self, texts: Sequence[str], n_threads: int) -> np.ndarray:
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch(texts)]
        batches = list(_equal_lengths([len(ids) for ids in tokens]))
        with ThreadPoolExecutor(n_threads) as workers:
            parts = list(workers.map(lambda rows: self._run([tokens[r] for r in rows]), batches))
        return np.concatenate(parts)[np.argsort(np.concatenate(batches))]

    def _run(self, tokens: list[list[int]]) -> np.ndarray:
        ids = np.array(tokens, np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        # The graph ends at the tokens' states, and the model was trained on their mean.
        return self.session.run(None, inputs)[0].mean(axis=1)


@lru_cache(1)
def load(folder: Path) -> QuantisedMiniLM:
    return QuantisedMiniLM(folder)


def _equal_lengths(lengths: list[int]) -> Iterator[list[int]]:
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    for length, group in groupby(order, lengths.__getitem__):
        rows, size = list(group), max(1, BATCH_TOKENS // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
