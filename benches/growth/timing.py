"""One run of one case, in a process of its own."""

import multiprocessing
import os
import shlex
import shutil
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ..runs import Cost, megabytes, run_command
from .cases import COMMANDS, calls
from .inputs import Inputs, Size

# The workers start from a process that has only imported the package.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "benches.growth.cases",
        *(f"dsgc_fast.{name}" for name in ("classifier", "clustering", "report")),
    ]
)


def time_call(name: str, size: Size, folder: Path) -> Cost:
    os.chdir(folder)
    imports, call = megabytes("VmRSS"), calls(Inputs(size, folder))[name]()
    Path("/proc/self/clear_refs").write_text("5")  # Restarts the peak.
    start, used = time.perf_counter(), time.process_time()
    call()
    seconds, used = time.perf_counter() - start, time.process_time() - used
    return Cost(seconds, megabytes("VmHWM") - imports, used)


def measure(name: str, inputs: Inputs) -> Cost:
    shutil.rmtree(inputs.folder / "out", ignore_errors=True)
    for output in inputs.folder.glob("out.*"):
        output.unlink()
    if name in COMMANDS:
        arguments = shlex.split(COMMANDS[name])
        try:
            return run_command(*arguments, cwd=inputs.folder, capture_output=True, text=True)
        except subprocess.CalledProcessError as error:
            error.add_note(error.stderr)
            raise
    with ProcessPoolExecutor(1, _PROCESSES) as worker:
        return worker.submit(time_call, name, inputs.size, inputs.folder).result()
