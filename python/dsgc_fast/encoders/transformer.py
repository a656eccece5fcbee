"""Any model that sentence-transformers reads, on the CPU or on a card."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..devices import memory_errors, torch_threads
from ..validation.extras import require
from .hub import stop_telemetry


def is_installed() -> bool:
    return find_spec("sentence_transformers") is not None


class Transformer:
    def __init__(self, folder: Path, device: str | None) -> None:
        stop_telemetry()
        library = require("sentence_transformers", extra="transformers")
        require("transformers", extra="transformers").logging.disable_progress_bar()
        # From version 6, trust_remote_code covers a local folder too.
        self.model = library.SentenceTransformer(
            str(folder), device=device or "cpu", trust_remote_code=False, local_files_only=True
        )

    def encode(self, texts: Sequence[str], n_threads: int) -> np.ndarray:
        with torch_threads(n_threads), memory_errors():
            return self.model.encode(list(texts), show_progress_bar=False)


@lru_cache(1)
def load(folder: Path, revision: str, device: str | None) -> Transformer:
    """``revision`` tells a folder from what it held before."""
    return Transformer(folder, device)
