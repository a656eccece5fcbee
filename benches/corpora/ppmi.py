"""``ppmi_graph`` on shards of JSON Lines, against the same documents as plain text."""

import argparse
import statistics
import tempfile
import time
import zlib
from pathlib import Path

import dsgc_fast as dsgc

from . import inputs


def write_as_text(shards: Path, target: Path) -> None:
    """A document a line, uncompressed."""
    with target.open("w", encoding="utf-8") as stream:
        for batch in dsgc.iter_documents(shards):
            lines = (text.replace("\r", " ").replace("\n", " ") for text in batch.texts or ())
            stream.writelines(f"{line}\n" for line in lines)


def compare(shards: Path, text: Path, n_runs: int, **options: int | None) -> dict[Path, float]:
    """The median seconds for each, from runs in turn."""
    seconds: dict[Path, list[float]] = {text: [], shards: []}
    for _ in range(n_runs):
        digests = set()
        for corpus, times in seconds.items():
            start = time.perf_counter()
            graph = dsgc.ppmi_graph(corpus, **options)  # type: ignore[arg-type]
            times.append(time.perf_counter() - start)
            arrays = graph.adjacency.indices, graph.adjacency.data
            digests.add((tuple(graph.vocabulary), *map(zlib.crc32, arrays)))
            del graph, arrays  # Or the next run alone would pay for new pages.
        assert len(digests) == 1
    return {corpus: statistics.median(times) for corpus, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--collections", nargs="+", default=["20ng", "wiki"])
    parser.add_argument("--megabytes", type=int, default=300)
    parser.add_argument("--shards", type=int, default=8)
    parser.add_argument("--suffix", default=".jsonl.zst")
    parser.add_argument("--windows", type=int, nargs="+", default=[20, 2])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    print(f"| Texts | Window | Plain text | `{given.suffix}` | Ratio |\n|---|---|---|---|---|")
    for name in given.collections:
        shards = inputs.shards(name, given.megabytes, given.shards, given.suffix)
        with tempfile.TemporaryDirectory() as folder:
            write_as_text(shards, text := Path(folder, "corpus.txt"))
            for window in given.windows:
                found = compare(shards, text, given.runs, window=window, n_threads=given.threads)
                cells = f"{found[text]:.2f} s | {found[shards]:.2f} s"
                print(f"| `{name}` | {window} | {cells} | {found[shards] / found[text]:.2f} |")


if __name__ == "__main__":
    main()
