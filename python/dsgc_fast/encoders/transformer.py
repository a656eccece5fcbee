"""Any model that sentence-transformers reads, on the CPU or on a card."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..devices import memory_errors, torch_threads
from ..validation.extras import require
from .hub import stop_telemetry
from .passages import PASSAGE_BYTES, Pieces

# The passages in a batch. A card would spend a small batch waiting for Python.
BATCH, BATCH_ON_A_CARD = 32, 128
# What importing sentence-transformers and loading a small model take, beyond torch's own start.
IMPORT_SECONDS = 9.0


def is_installed() -> bool:
    return find_spec("sentence_transformers") is not None


def seconds_to_import() -> float:
    """Infinite without the library, since an encoder cannot then use a card."""
    if "sentence_transformers" in sys.modules:
        return 0.0
    return IMPORT_SECONDS if is_installed() else np.inf


class Transformer:
    def __init__(self, folder: Path, device: str | None) -> None:
        stop_telemetry()
        library = require("sentence_transformers", extra="transformers")
        require("transformers", extra="transformers").logging.disable_progress_bar()
        self.batch_size = BATCH_ON_A_CARD if device else BATCH
        # From version 6, trust_remote_code covers a local folder too.
        self.model = library.SentenceTransformer(
            str(folder), device=device or "cpu", trust_remote_code=False, local_files_only=True
        )

    def encode(self, texts: Sequence[str], n_threads: int, prompt: str) -> np.ndarray:
        """As the runtime does, it halves a passage that the model would cut off."""

        def tokenize(texts: list[str]) -> list[list[int]]:
            prompted = [prompt + text for text in texts]
            return self.model.tokenizer(prompted, verbose=False)["input_ids"]

        limit = self.model.max_seq_length
        if not limit or limit > PASSAGE_BYTES * 2:
            return self.encode_truncated(texts, n_threads, prompt)
        pieces = Pieces.cut(texts, tokenize, limit)
        return pieces.join(self.encode_truncated(pieces.texts, n_threads, prompt))

    def encode_truncated(self, texts: Sequence[str], n_threads: int, prompt: str) -> np.ndarray:
        with torch_threads(n_threads), memory_errors():
            return self.model.encode(
                list(texts),
                prompt=prompt or None,
                batch_size=self.batch_size,
                show_progress_bar=False,
            )


@lru_cache(2)
def load(folder: Path, revision: str, device: str | None) -> Transformer:
    """``revision`` tells a folder from what it held before."""
    return Transformer(folder, device)
