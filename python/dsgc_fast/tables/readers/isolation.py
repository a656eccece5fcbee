"""Running a native parser in a process of its own, with a limit on its memory.

A spreadsheet of a few kilobytes can ask for gigabytes, and Rust ends the process when an
allocation fails. Here that ends only the child. ``multiprocessing`` would run the caller's script
again in the child, and cannot start one from a daemon such as a Dask worker.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def isolated(call: Callable[[], T], memory: int) -> T:
    """Return what ``call()`` does, and raise what it raises, or ``MemoryError``."""
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps((call, memory)),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    if child.returncode:
        # Python ends with status 1 on an exception, which an abort never does.
        raise OSError(f"{sys.executable} could not run") if child.returncode == 1 else MemoryError
    if isinstance(result := pickle.loads(child.stdout), Exception):
        raise result
    return result


def _serve() -> bytes:
    gc.disable()  # Nothing here makes cycles.
    try:
        call, memory = pickle.load(sys.stdin.buffer)
        if sys.platform == "linux":
            import resource

            limit, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
            if limit == resource.RLIM_INFINITY or limit > memory:
                resource.setrlimit(resource.RLIMIT_DATA, (memory, ceiling))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        return pickle.dumps(call())
    except Exception as error:
        return pickle.dumps(error)


if __name__ == "__main__":
    sys.stdout.buffer.write(_serve())
