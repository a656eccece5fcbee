"""How much more memory a call may take, under the limits that others have set."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ._native import memory

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups v2 and v1: the files of the limit and the use, and the prefix of a subtree's counts.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available_memory() -> int:
    """The least that is free, in bytes: on the machine, or under any of those limits."""
    limited = *_free_in_cgroups(), *_free_addresses(), *_free_on_worker()
    return max(min([memory.available(), *limited]), 0)


def _free_in_cgroups() -> Iterator[int]:
    """Under each limit from this process's cgroup up, since other tasks may share a parent's."""
    for line in (
        OWN_CGROUPS.read_text("utf-8", "replace").splitlines() if OWN_CGROUPS.exists() else ()
    ):
        _, controller, own = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        path = PurePosixPath(own.lstrip("/"))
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
