"""Print the ratios in a run of ``test_spmm.py``, and draw them.

python -m pytest benches/test_spmm.py --benchmark-json spmm.json
python -m benches.plot_spmm spmm.json docs/images/spmm.png
"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from benches.test_spmm import FAST_PEERS, FIVE_SHAPES

Timings = dict[tuple[str, int], dict[str, float]]
LINES = {"torch @": "o", "torch sum": "s", "mkl": "^"}


def read_timings(path: str) -> Timings:
    """The median milliseconds of each library on each matrix and width."""
    timings: Timings = defaultdict(dict)
    for run in json.loads(Path(path).read_text())["benchmarks"]:
        if "matrix" in (info := run["extra_info"]):
            timings[info["matrix"], info["width"]][info["library"]] = 1e3 * run["stats"]["median"]
    return timings


def lead(times: dict[str, float], ours: str = "dsgc", peers: list[str] = FAST_PEERS) -> float:
    return min(times[peer] for peer in peers if peer in times) / times[ours]


def summarise(timings: Timings) -> None:
    for (name, width), times in timings.items():
        cells = ", ".join(f"{library} {time:.4g}" for library, time in times.items())
        print(f"{name} by {width}: {lead(times):.2f}x the best of torch and MKL ({cells} ms)")
    for ours, peers in (
        ("dsgc", FAST_PEERS),
        ("dsgc", FAST_PEERS[:2]),
        ("dsgc prepared", FAST_PEERS),
    ):
        mean = statistics.geometric_mean(lead(timings[shape], ours, peers) for shape in FIVE_SHAPES)
        print(f"five shapes, {ours} against the best of {peers}: geometric mean {mean:.2f}x")


def draw(timings: Timings, path: str) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    shapes, widths = figure.subplots(1, 2, width_ratios=[6, 5])
    measured_peers = timings[FIVE_SHAPES[0]]
    libraries = [name for name in (*FAST_PEERS, "scipy", "graphblas") if name in measured_peers]
    for place, library in enumerate(libraries):
        ratios = [timings[shape][library] / timings[shape]["dsgc"] for shape in FIVE_SHAPES]
        places = [
            shape + (place - (len(libraries) - 1) / 2) * 0.17 for shape in range(len(FIVE_SHAPES))
        ]
        shapes.bar_label(shapes.bar(places, ratios, 0.17, label=library), fmt="%.1f", fontsize=6)
    shapes.set_xticks(range(len(FIVE_SHAPES)), [f"{name} × {k}" for name, k in FIVE_SHAPES])
    shapes.set(title="Five shapes", ylabel="time ÷ time of dsgc.spmm")
    figure.legend(loc="outside lower center", ncols=len(libraries), frameon=False)

    measured = sorted(width for name, width in timings if name == "X")
    for library, marker in LINES.items():
        ratios = [timings["X", k][library] / timings["X", k]["dsgc"] for k in measured]
        widths.plot(measured, ratios, marker=marker, markersize=4)
    widths.set_xscale("log", base=2)
    widths.set(title="X at each width", xlabel="columns of B")
    widths.xaxis.set_major_formatter("{x:g}")
    for axes in shapes, widths:
        axes.set_yscale("log", base=2)
        axes.set_ylim(bottom=0.5)
        axes.yaxis.set_major_formatter("{x:g}×")
        axes.axhline(1, color="black", linewidth=0.8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    measurements = read_timings(sys.argv[1])
    summarise(measurements)
    if len(sys.argv) > 2:
        draw(measurements, sys.argv[2])
