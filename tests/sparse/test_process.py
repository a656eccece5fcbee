"""Threads, forks, signals and the choice of instruction set, each in a process of its own."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from scipy import sparse

from dsgc_fast import _runtime
from dsgc_fast._native import pool
from dsgc_fast.sparse import spmm

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and os.fork")

PRELUDE = """
import os, pathlib
import numpy as np
from scipy import sparse
from dsgc_fast import spmm

A = sparse.csr_array(np.ones((600, 600), np.float32))
B = np.ones((600, 64), np.float32)

def workers():
    names = pathlib.Path("/proc/self/task").glob("*/comm")
    return sum(name.read_text().startswith("dsgc-") for name in names)
"""


def run(script, **variables):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    environment = os.environ | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def output(script, **variables):
    result = run(script, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@linux_only
def test_a_forked_child_can_call_again():
    script = """
        spmm(A, B, n_threads=2)
        if os.fork() == 0:
            print(spmm(A, B, n_threads=2).min(), flush=True)
            os._exit(0)
        print(os.wait()[1], spmm(A, B, n_threads=2).min())
    """
    assert output(script) == ["600.0", "0", "600.0"]


@linux_only
@pytest.mark.parametrize(
    "limit",
    [
        "import threadpoolctl; threadpoolctl.threadpool_limits(1)",
        "os.environ['RAYON_NUM_THREADS'] = '1'",
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
    ],
)
def test_thread_limits_leave_one_worker(limit):
    # The caller would take the one worker's place in a shorter product.
    product = "spmm(A, np.ones((600, 4096), np.float32))"
    assert output(f"{limit}\nprint({product}.min(), workers())") == ["600.0", "1"]


@pytest.mark.parametrize("share", ["1", "1,4"])
def test_joblib_and_dask_limit_the_threads_through_openmps_variable(share, monkeypatch):
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    monkeypatch.setattr(threadpoolctl, "register", lambda controller: None)
    with threadpoolctl.threadpool_limits(2, "dsgc_fast"):
        _runtime.configure()
        assert (pool.resolve_threads(), pool.resolve_threads(2)) == (1, 2)


@linux_only
def test_a_small_product_starts_no_thread():
    assert output("print(spmm(A[:20], B, n_threads=2).min(), workers())") == ["600.0", "0"]


@linux_only
def test_ctrl_c_stops_a_long_product():
    # Finishing this product would take 10¹³ multiply-adds.
    script = """
        import signal
        n = 10**7
        A = sparse.csr_array((np.ones(n, np.float32), np.zeros(n, np.int32), [0, n]), (1, 1))
        B = np.ones((1, 10**6), np.float32)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            spmm(A, B)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert output(script) == ["stopped"]


def test_the_portable_path_can_be_chosen():
    script = "from dsgc_fast._native import simd; print(simd.selected(), spmm(A, B).min())"
    assert output(script, DSGC_SIMD="scalar") == ["scalar", "600.0"]


def test_an_unknown_instruction_set_is_refused():
    assert 'DSGC_SIMD="mmx" is not an instruction set' in run("", DSGC_SIMD="mmx").stderr


def test_python_threads_can_share_operands():
    A, B = sparse.csr_array(np.ones((600, 600))), np.ones((600, 40))
    with ThreadPoolExecutor(4) as threads:
        for result in threads.map(lambda _: spmm(A, B), range(8)):
            assert (result == 600).all()


@pytest.mark.parametrize("n_threads", [0, -2, 10**6])
def test_a_wrong_thread_count_is_refused(n_threads):
    with pytest.raises(ValueError, match="n_threads must be"):
        spmm(sparse.eye_array(2), np.ones(2), n_threads=n_threads)
