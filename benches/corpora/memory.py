"""The peak memory of ``dsgc-fast predict`` on all cores, at several sizes of one input file."""

import argparse
import shutil
import tempfile
from pathlib import Path

from ..runs import run_command
from . import inputs
from .predict import save_model

PIECE_MEGABYTES = 100


def write_file(name: str, megabytes: int, path: Path) -> Path:
    """Copies of one piece, which is far quicker than making all the lines."""
    size = min(megabytes, PIECE_MEGABYTES)
    (piece,) = inputs.shards(name, size).iterdir()
    with path.open("wb") as file:
        for _ in range(megabytes // size):
            with piece.open("rb") as source:
                shutil.copyfileobj(source, file)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="20ng")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--output", default="labels.jsonl", help="A file's name, or a folder's.")
    options = parser.parse_args()
    print("| Input, MB | Seconds | Peak, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        model = save_model(options.set, folder := Path(name))
        for megabytes in options.megabytes:
            file = write_file(options.set, megabytes, folder / "texts.jsonl")
            cost = run_command("predict", model, file, "-q", "-o", folder / options.output)
            size = file.stat().st_size / inputs.MB
            print(f"| {size:,.0f} | {cost.seconds:.1f} | {cost.peak_megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
