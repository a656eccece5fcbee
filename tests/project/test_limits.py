"""The default memory stays inside the limits that others have set."""

import sys
from pathlib import Path

import distributed
import pytest

from dsgc_fast.job import start_job

MB = 10**6


@pytest.fixture(autouse=True)
def _machine(tmp_path, monkeypatch):
    monkeypatch.setattr("dsgc_fast._native.memory.available", lambda: 8_000 * MB)
    monkeypatch.setattr("dsgc_fast.job.PROCESS_CGROUPS", tmp_path / "own")
    monkeypatch.setattr("dsgc_fast.job.CGROUPS", tmp_path)


def default_limit():
    with start_job() as job:
        return job.memory_limit


def test_with_no_other_limit_it_follows_the_machine():
    assert default_limit() == 6_000 * MB


V2 = "0::", "", "memory.max", "memory.current", "", "max"
V1 = "4:memory:", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_", 2**63


@pytest.mark.parametrize("version", [V1, V2])
@pytest.mark.parametrize(("job", "task"), [("job", "job/task"), ("", "unseen")])
def test_other_tasks_under_the_same_limit_count_and_the_cache_does_not(
    version, job, task, tmp_path
):
    line, mount, limit_file, use_file, prefix, unlimited = version
    (tmp_path / "own").write_text(f"2:cpu,cpuacct:/\n{line}/job/task\n")
    for group, limit, use in (task, unlimited, 400 * MB), (job, 2_000 * MB, 1_900 * MB):
        (folder := tmp_path / mount / group).mkdir(parents=True, exist_ok=True)
        (folder / limit_file).write_text(f"{limit}\n")
        (folder / use_file).write_text(f"{use}\n")
        counts = f"{prefix}active_file {100 * MB}\n{prefix}inactive_file {200 * MB}\n"
        (folder / "memory.stat").write_text(counts)
    assert default_limit() == 300 * MB


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells how much is mapped")
def test_a_limit_on_the_address_space_counts(monkeypatch):
    mapped = int(Path("/proc/self/status").read_text().partition("VmSize:")[2].split()[0]) * 1024
    monkeypatch.setattr("resource.getrlimit", lambda _: (mapped + 2_000 * MB, -1))
    assert default_limit() == pytest.approx(1_500 * MB, rel=0.2)


def test_the_tasks_of_a_dask_worker_share_what_it_has_left():
    def task():
        worker = distributed.get_worker()
        worker.monitor.get_process_memory = lambda: 200 * MB
        worker.memory_manager.memory_limit = 1_000 * MB
        return default_limit()

    # The worker is in this process, whose real size would pause it.
    options = {"n_workers": 1, "threads_per_worker": 2, "memory_limit": 0}
    options |= {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, **options) as client:
        assert client.submit(task).result() == 300 * MB
        assert default_limit() == 6_000 * MB
