"""Running a native parser in a process of its own, with a limit on its memory.

A spreadsheet of a few kilobytes can ask for gigabytes, and Rust ends the process when an
allocation fails. Here that ends only the child.
"""

import gc
import os
import pickle
import subprocess
import sys
import weakref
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
        # It runs once, and at exit, since Python may close this generator too late to wait.
        stop = weakref.finalize(child, _stop, child)
        try:
            _request(child, generator, args, memory)
            while not isinstance(item := _receive(child), BaseException):
                yield item
        finally:
            stop()
    if not isinstance(item, StopIteration):
        raise item


def _request(child: subprocess.Popen[bytes], *work: Any) -> None:
    assert child.stdin
    with suppress(BrokenPipeError), child.stdin:
        pickle.dump(work, child.stdin)


def _receive(child: subprocess.Popen[bytes]) -> Any:
    assert child.stdout
    try:
        return pickle.load(child.stdout)
    except (EOFError, pickle.UnpicklingError):
        child.stdout.close()
        # Python ends with status 1 on an exception, which an abort never does.
        return OSError(f"{sys.executable} could not run") if child.wait() == 1 else MemoryError()


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    child.wait()


def _serve() -> None:
    def send(item: Any) -> None:
        pickler = pickle.Pickler(sys.stdout.buffer)
        pickler.fast = True  # Remembering each cell would take as long as writing it.
        pickler.dump(item)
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
