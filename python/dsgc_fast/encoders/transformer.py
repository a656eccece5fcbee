"""Any model that sentence-transformers reads, on the CPU or on a card."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..devices import memory_errors, torch_threads
from ..validation.extras import require


class Transformer:
    def __init__(self, folder: Path, device: str | None) -> None:
        _check_no_code(folder)
        library = require("sentence_transformers", extra="encoder")
        require("transformers", extra="encoder").logging.disable_progress_bar()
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


def _check_no_code(folder: Path) -> None:
    """The library trusts a local folder, and would import whatever class it names."""
    if (path := folder / "modules.json").exists():
        for module in json.loads(path.read_bytes()):
            if not module["type"].startswith("sentence_transformers."):
                raise ValueError(
                    f"it needs its own code ({module['type']}), which is never run; if you trust "
                    "it, load it yourself and pass the object as the encoder"
                )
