"""Print the ratios in runs of ``test_knn.py``, and draw time against recall.

python -m pytest benches/test_knn.py --benchmark-json knn.json
python -m benches.plot_knn knn.json docs/images/knn.png
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

OURS = "dsgc-fast"
TARGET = 0.95
TITLES = {"glove": "100,000 GloVe vectors × 50", "english": "82,082 MiniLM vectors × 384"}

Curves = dict[str, dict[str, tuple[float, float]]]
"""For each library and setting, the recall and the seconds."""


def read_curves(paths: list[str]) -> dict[str, Curves]:
    curves: dict[str, Curves] = defaultdict(lambda: defaultdict(dict))
    for path in paths:
        for run in json.loads(Path(path).read_text())["benchmarks"]:
            if "recall" in (info := run["extra_info"]):
                point = info["recall"], run["stats"]["median"]
                curves[info["vectors"]][info["library"]][info["setting"]] = point
    return curves


def frontier(points: dict[str, tuple[float, float]]) -> np.ndarray:
    """The recalls and the times of the settings that no other beats in both."""
    values = points.values()
    return np.array(
        sorted(p for p in values if not any(q[0] > p[0] and q[1] < p[1] for q in values))
    ).T


def summarise(name: str, curves: Curves) -> None:
    """Our defaults against each peer's frontier, read off at the target recall."""
    recall, seconds = curves[OURS]["defaults"]
    print(f"{name}: {OURS} takes {seconds:.2f} s at recall {recall:.3f}")
    for library in sorted(curves.keys() - {OURS}):
        recalls, times = frontier(curves[library])
        needed = np.interp(TARGET, recalls, times)
        where = np.clip(TARGET, recalls[0], recalls[-1])
        print(f"  {library}: {needed:.2f} s at recall {where:.3f}, {needed / seconds:.1f}x")


def draw(by_vectors: dict[str, Curves], path: str) -> None:
    figure = Figure(figsize=(5.5 * len(by_vectors), 4), layout="constrained")
    panels = figure.subplots(1, len(by_vectors), squeeze=False)[0]
    for axes, (name, curves) in zip(panels, by_vectors.items(), strict=True):
        for (library, points), marker in zip(curves.items(), "osD^vPX*", strict=False):
            axes.plot(*frontier(points), marker=marker, markersize=4, label=library)
        axes.axvline(TARGET, color="grey", linewidth=0.8, linestyle=":")
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(title=TITLES[name], xlabel="recall of 20 neighbours", ylabel="seconds")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    measured = read_curves(sys.argv[1:-1])
    for item in measured.items():
        summarise(*item)
    draw(measured, sys.argv[-1])
