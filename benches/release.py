"""The last release, built from the repository's history, to run beside today's code."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from .data import CACHE

COMMIT = "b50c1a3"
ROOT = Path(__file__).parents[1]


def release_path() -> Path:
    """The folder that holds the release's ``dsgc_fast``. The first call builds it."""
    target = CACHE / f"release-{COMMIT}"
    if not target.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            source, built = Path(folder, "source"), Path(folder, "built")
            archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(source, filter="data")
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*install, "--target", built, source], check=True)
            built.rename(target)
    return target


def environment(*, release: bool) -> dict[str, str]:
    """The variables of a process whose ``dsgc_fast`` is the release, or else today's code."""
    return os.environ | ({"PYTHONPATH": str(release_path())} if release else {})


def run_module(module: str, *arguments: object, release: bool) -> str:
    """What ``python -m module`` prints, with the release or else today's code as ``dsgc_fast``."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.check_output(command, cwd=ROOT, env=environment(release=release), text=True)
