"""Connect the native module to the process: threadpoolctl and the environment's variables."""

import os

import threadpoolctl

from ._native import pool, simd


class _PoolController(threadpoolctl.LibController):
    """Lets ``threadpool_limits`` and ``threadpool_info`` see the kernels' thread pool."""

    user_api = "dsgc_fast"
    internal_api = "rayon"
    filename_prefixes = ("_native",)
    check_symbols = ("dsgc_fast_get_num_threads",)

    def get_num_threads(self) -> int:
        return pool.resolve_threads()

    def set_num_threads(self, num_threads: int) -> None:
        pool.set_default_threads(num_threads)

    def get_version(self) -> None:
        return None


def configure() -> None:
    """Register the thread pool, apply ``OMP_NUM_THREADS`` and ``DSGC_SIMD``, and stop telemetry."""
    # ONNX Runtime starts to report to its maker on import, whoever imports it. Its uploader also
    # aborts a forked process at exit.
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ.get("ORT_DISABLE_TELEMETRY") or "1"
    threadpoolctl.register(_PoolController)
    # This is how joblib, Dask and job schedulers give a worker its share of the cores.
    share = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if share.isdecimal() and "RAYON_NUM_THREADS" not in os.environ:
        pool.set_default_threads(min(int(share), pool.resolve_threads()))
    if level := os.environ.get("DSGC_SIMD"):
        simd.select(level)
