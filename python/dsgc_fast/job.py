"""``Job``: the threads, the memory and the disk that one call may use."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path, PurePosixPath

from ._native import memory, pool
from .errors import InputError
from .io.streams import FilePath
from .progress import Progress
from .validation.options import check_float

MIN_MEMORY = 100_000
# The share of the free memory that a call takes when it is given no limit.
DEFAULT_SHARE = 0.75
# A thread needs about this much for its dictionary and its blocks to be worth starting.
BYTES_PER_THREAD = 4_000_000

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i)?)?b?\s*", re.IGNORECASE)

PROCESS_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups v2 and v1: the files of the limit and the use, and the prefix of a subtree's counts.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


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


def available_memory() -> int:
    """The least that is free, in bytes: on the machine, or under a limit that others have set."""
    limited = *_free_in_cgroups(), *_free_addresses(), *_free_on_worker()
    return max(min([memory.available(), *limited]), 0)


def _free_in_cgroups() -> Iterator[int]:
    """Under each limit from this process's cgroup up, since other tasks may share a parent's."""
    if not PROCESS_CGROUPS.exists():
        return
    for line in PROCESS_CGROUPS.read_text("utf-8", "replace").splitlines():
        _, controller, cgroup = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        path = PurePosixPath(cgroup.lstrip("/"))
        for group in (path, *path.parents):
            # A container sees only some of the folders, and "max" is no limit.
            with suppress(OSError, ValueError, KeyError):
                yield _free_in(CGROUPS / controller / group, *_CGROUP_NAMES[controller])


def _free_in(folder: Path, limit: str, use: str, prefix: str) -> int:
    free = int((folder / limit).read_text()) - int((folder / use).read_text())
    counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    # The use includes the file cache, which gives way.
    return free + int(counts[f"{prefix}active_file"]) + int(counts[f"{prefix}inactive_file"])


def _free_addresses() -> Iterator[int]:
    """Under ``ulimit -v``, with which some job schedulers hold a job to its memory."""
    if sys.platform == "linux":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            pages = int(Path("/proc/self/statm").read_bytes().split()[0])
            yield limit - pages * resource.getpagesize()


def _free_on_worker() -> Iterator[int]:
    """Inside a task, its share of what the worker has left."""
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return
    if limit := worker.memory_manager.memory_limit:
        # Dask starts a task only while a fifth is free. A smaller figure would fail that task.
        yield max(limit - worker.monitor.get_process_memory(), limit // 5) // worker.state.nthreads
