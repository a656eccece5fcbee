"""Running a command from a cold start, for its time and its peak of memory."""

import compileall
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import dsgc_fast

# A child's `ru_maxrss` starts at its parent's, so the child reports its own peak as it ends.
_COMMAND = """
import atexit, os, runpy
atexit.register(lambda: os.write({report}, open("/proc/self/status", "rb").read()))
runpy.run_module("dsgc_fast", run_name="__main__", alter_sys=True)
"""


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    cpu_seconds: float


def megabytes(field: str, status: str | None = None) -> float:
    """A ``field`` of this process's status, or of another's: ``VmRSS``, or its peak ``VmHWM``."""
    status = status or Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024e-6


def run_command(
    *arguments: str | int | float | Path, cores: int | None = None, **options: Any
) -> Cost:
    """Run ``dsgc-fast``, on so many ``cores`` or on all. Only Linux has the means."""
    # As pip does when it installs a package, so that no start pays for compiling.
    compileall.compile_dir(Path(dsgc_fast.__file__).parent, quiet=1)
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    reading, writing = os.pipe()
    command = [sys.executable, "-c", _COMMAND.format(report=writing), *map(str, arguments)]
    options |= {"pass_fds": [writing], "preexec_fn": lambda: os.sched_setaffinity(0, allowed)}
    start, used = time.perf_counter(), _cpu_of_children()
    subprocess.run(command, check=True, **options)
    seconds = time.perf_counter() - start
    os.close(writing)
    with open(reading) as status:
        return Cost(seconds, megabytes("VmHWM", status.read()), _cpu_of_children() - used)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
