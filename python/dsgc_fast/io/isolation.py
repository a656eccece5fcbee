"""Running a native parser in a process of its own, with a limit on its memory.

A spreadsheet of a few kilobytes can ask for gigabytes, and Rust ends the process when an
allocation fails. Here that ends only the child.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any


def isolated(generator: Callable[..., Iterator[Any]], *args: Any, memory: int) -> Iterator[Any]:
    """Yield what ``generator(*args)`` does, and raise what it raises, or ``MemoryError``."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    ) as child:
        assert child.stdin
        assert child.stdout

        @atexit.register  # Python may not close this generator until it is too late to wait.
        def stop() -> None:
            child.kill()
            child.wait()

        try:
            with suppress(BrokenPipeError), child.stdin:
                pickle.dump((generator, args, memory), child.stdin)
            while not isinstance(item := pickle.load(child.stdout), BaseException):
                yield item
        except (EOFError, pickle.UnpicklingError):
            child.stdout.close()
            # Python ends with status 1 on an exception, which an abort never does.
            item = (
                OSError(f"{sys.executable} could not run") if child.wait() == 1 else MemoryError()
            )
        finally:
            stop()
            atexit.unregister(stop)
    if not isinstance(item, StopIteration):
        raise item


def _serve() -> None:
    def send(item: Any) -> None:
        pickle.dump(item, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    gc.disable()  # Nothing here makes cycles.
    try:
        generator, args, memory = pickle.load(sys.stdin.buffer)
        if sys.platform == "linux":
            import resource

            limit, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
            if limit == resource.RLIM_INFINITY or limit > memory:
                resource.setrlimit(resource.RLIMIT_DATA, (memory, ceiling))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for item in generator(*args):
            send(item)
        send(StopIteration())
    except Exception as error:
        send(error)


if __name__ == "__main__":
    _serve()
