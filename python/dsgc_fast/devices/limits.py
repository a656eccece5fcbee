"""What bounds a job in torch: the card's memory, and the number of threads."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..validation.extras import require


@contextmanager
def memory_errors() -> Iterator[None]:
    """Make a card's out-of-memory failure a ``MemoryError`` too, which says what to do."""
    try:
        yield
    except MemoryError:
        raise
    except RuntimeError as error:
        torch = sys.modules.get("torch")
        if not (torch and isinstance(error, torch.cuda.OutOfMemoryError)):
            raise
        from .errors import OutOfMemoryError

        # Tools that shrink a batch until it fits look for torch's own words.
        raise OutOfMemoryError(
            "the GPU ran out of memory; use device 'cpu', free the card, or lower max_features "
            f"({error})"
        ) from error


@contextmanager
def torch_threads(n_threads: int | None) -> Iterator[None]:
    """Hold torch to ``n_threads``, or leave it alone for ``None``."""
    torch = require("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(n_threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
