"""``Job``: the threads, the memory and the disk that one call may use."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Real

from ._native import pool
from .errors import InputError
from .io.streams import FilePath
from .memory import available_memory
from .progress import Progress
from .validation.options import check_float

MIN_MEMORY = 100_000
# The share of the free memory that a call takes when it is given no limit.
DEFAULT_SHARE = 0.75
# A thread needs about this much for its dictionary and its blocks to be worth starting.
BYTES_PER_THREAD = 4_000_000

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i)?)?b?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    """What the kernels read. They report to ``progress``, and stop on Ctrl-C."""

    n_threads: int
    memory_limit: int
    temp_dir: str
    progress: Progress

    def quiet(self) -> "Job":
        """This job with no progress bar."""
        return replace(self, progress=Progress(False))


@contextmanager
def start_job(
    n_threads: int | None = None,
    progress: bool | None = None,
    memory_limit: float | str | None = None,
    temp_dir: FilePath | None = None,
) -> Iterator[Job]:
    """The job for these options. Their defaults depend on the machine that starts it."""
    if memory_limit is None:
        limit = max(int(available_memory() * DEFAULT_SHARE), MIN_MEMORY)
    else:
        limit = parse_memory(memory_limit)
    folder = tempfile.gettempdir() if temp_dir is None else os.fspath(temp_dir)
    if not os.path.isdir(folder):
        raise InputError(f"temp_dir {folder!r} is not a folder; create it, or name another")
    n_threads = min(pool.resolve_threads(n_threads), max(1, limit // BYTES_PER_THREAD))
    with Progress(progress) as bar:
        yield Job(n_threads, limit, folder, bar)


def parse_memory(limit: object) -> int:
    """Bytes, from a number or from text such as ``"2GB"`` (2·10⁹) or ``"2GiB"`` (2³¹)."""
    if isinstance(limit, Real):
        size = check_float("memory_limit", limit)
    elif isinstance(limit, str) and (match := _SIZE.fullmatch(limit)):
        number, prefix, binary = match.groups()
        size = float(number) * (1024 if binary else 1000) ** " kmgt".index((prefix or " ").lower())
    else:
        raise InputError(f"memory_limit must be bytes, or text such as '2GB'; got {limit!r}")
    if size < MIN_MEMORY:
        raise InputError(
            f"memory_limit must be at least {MIN_MEMORY:,} bytes; got {limit!r}. "
            "Add a unit, as in '400MB'"
        )
    return int(min(size, 2**60))
