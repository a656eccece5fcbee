"""Whether ``dsgc-fast predict -o FOLDER`` resumes to the bytes of an undisturbed run.

Runs get SIGKILL at random moments, fill a disk, or lose a Dask worker. After each fault, every
shard in the folder must be whole. The disk is a small tmpfs, which only root can mount.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..on_dask import losing_a_worker, two_workers
from . import inputs
from .predict import save_model


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*")}


@dataclass(frozen=True)
class Drill:
    command: Sequence[str]
    """Without its output."""
    calm: dict[str, bytes]
    working_seconds: float
    """From the folder's first marker to the end of an undisturbed run."""

    def check_whole(self, folder: Path) -> None:
        found = contents(folder)
        is_unfinished = found.pop("_UNFINISHED", None) is not None
        assert found.items() <= self.calm.items(), "a shard is not whole"
        assert is_unfinished or found in ({}, self.calm), "the folder passes for finished"

    def finish(self, folder: Path, *options: str) -> None:
        subprocess.run([*self.command, folder, *options], check=True)
        assert contents(folder) == self.calm, "the bytes differ"
        assert not [*folder.parent.glob(f".{folder.name}.dsgc-fast/runs/*/partial/*")]
        shutil.rmtree(folder)


def start(command: Sequence[str], folder: Path) -> subprocess.Popen[bytes]:
    """Returns once the run has claimed the folder, since a kill before that tests nothing."""
    books = folder.with_name(f".{folder.name}.dsgc-fast")

    def claims() -> list[int]:
        return [path.stat().st_mtime_ns for path in books.glob("runs/*/identity.json")]

    before, process = claims(), subprocess.Popen([*command, folder])
    while claims() == before and process.poll() is None:
        time.sleep(0.005)
    return process


def kill(drill: Drill, folder: Path, n_kills: int) -> str:
    rng, n_killed, n_folders = np.random.default_rng(0), 0, 1
    while n_killed < n_kills:
        process = start(drill.command, folder)
        time.sleep(rng.uniform(0, drill.working_seconds / 2))
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL)
        n_killed += bool(process.returncode)
        drill.check_whole(folder)
        if (folder / "_SUCCESS").exists():
            drill.finish(folder)
            n_folders += 1
    drill.finish(folder)
    return f"{n_killed} times, in {n_folders} folders"


def fill_disk(drill: Drill, disk: Path) -> str:
    size, folder = sum(map(len, drill.calm.values())), disk / "labels"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size // 4}", "tmpfs", disk], check=True)
    try:
        for grown in size // 2, 4 * size:
            ended = subprocess.run([*drill.command, folder], capture_output=True, text=True)
            assert ended.returncode == 2, ended.stderr
            assert "No space left" in ended.stderr
            drill.check_whole(folder)
            subprocess.run(["mount", "-o", f"remount,size={grown}", disk], check=True)
        drill.finish(folder)
    finally:
        subprocess.run(["umount", disk], check=True)
    return "at a quarter of the output, and at half"


def lose_worker(drill: Drill, folder: Path) -> str:
    nth = len(drill.calm) // 2
    with two_workers() as client, losing_a_worker(client, "map_shard", nth):
        drill.finish(folder, "--scheduler", client.scheduler.address)
    return f"as shard {nth} began"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="20ng")
    parser.add_argument("--megabytes", type=int, default=400)
    parser.add_argument("--shards", type=int, default=32)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--no-mount", action="store_true", help="Leave out the full disk.")
    options = parser.parse_args()
    shards = inputs.shards(options.set, options.megabytes, options.shards, ".jsonl.zst")
    with tempfile.TemporaryDirectory() as name:
        model = save_model(options.set, folder := Path(name))
        arguments = "predict", model, shards, "--keep-columns", "-q", "-o"
        command = [sys.executable, "-m", "dsgc_fast", *map(str, arguments)]
        process, begun = start(command, folder / "calm"), time.perf_counter()
        assert process.wait() == 0
        seconds = time.perf_counter() - begun
        drill = Drill(command, contents(folder / "calm"), seconds)
        print(f"SIGKILL {kill(drill, folder / 'killed', options.kills)}: the same bytes")
        if os.geteuid() == 0 and not options.no_mount:
            print(f"A full disk {fill_disk(drill, folder / 'disk')}: the same bytes")
        print(f"A worker lost {lose_worker(drill, folder / 'shared')}: the same bytes")


if __name__ == "__main__":
    main()
