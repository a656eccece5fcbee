"""Time ``dsgc-fast report`` on a real graph, from a cold start, and keep the page.

    python -m benches.report PAGE.html [--graph 20ng] [--labels 5]

``--labels`` is the number given in each class; with 0 the report describes clusters.
"""

import argparse
import csv
import gzip
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from .data import DATA, GRAPHS


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the report command.")
    parser.add_argument("page")
    parser.add_argument("--graph", choices=GRAPHS, default="20ng")
    parser.add_argument("--labels", type=int, default=5)
    arguments = parser.parse_args()
    folder, seen = DATA / arguments.graph, Counter[str]()
    with TemporaryDirectory() as scratch:
        nodes = Path(scratch, f"{arguments.graph}.csv")
        with (
            gzip.open(folder / "nodes.jsonl.gz", "rt", encoding="utf-8") as lines,
            nodes.open("w", encoding="utf-8", newline="") as file,
        ):
            table = csv.DictWriter(file, ["id", "label", "text"])
            table.writeheader()
            for node in map(json.loads, lines):
                seen[node["label"]] += 1
                table.writerow(
                    node | {"label": ""} if seen[node["label"]] > arguments.labels else node
                )
        command = ["report", nodes, "--edges", folder / "edges.tsv", "-o", arguments.page]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "dsgc_fast", *command], check=True)
        print(f"{time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
