"""The report's plots. They use no pyplot state, so they need no display and leave nothing open."""

from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..validation.extras import require
from .maps import COLOURS, densest
from .wording import VIEWS, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .measures import Report

BLUE, GREY = "#2563a8", "#b4bac2"
RATIO = "variance within classes ÷ between"
PERCENT = "{x:.0%}"
_LEGEND_COLUMNS = 3


def plot_variance(report: "Report") -> "Figure":
    """The variance ratios of X, GX, XF and GXF (the paper's Fig. 2), beside their accuracies."""
    if not report.variances:
        raise InputError("this report has no variance ratios: they need two groups, and one of two")
    figure, panels = _figure(1 + bool(report.accuracies), height=0.9 + 0.45 * len(report.variances))
    if report.accuracies:
        shares = np.array(list(report.accuracies.values()))
        _bars(panels[0], shares, [f"{share:.0%}" for share in shares], shares == shares.max())
        panels[0].set_xlabel("held-out labels right (higher is better)")
        panels[0].xaxis.set_major_formatter(PERCENT)
    ratios = np.array([variance.ratio for variance in report.variances.values()])
    finite = np.isfinite(ratios)
    widths = np.where(finite, ratios, 1.1 * ratios[finite].max(initial=1))
    labels = [f"{ratio:.3g}" if ratio < np.inf else "∞" for ratio in ratios]
    _bars(panels[-1], widths, labels, finite & (ratios == ratios.min()))
    panels[-1].set_xlabel(f"{RATIO} (lower is better)")
    names = [f"{name}: {VIEWS[name]}" for name in report.variances]
    panels[0].set_yticks(range(len(names)), names)
    return figure


def _bars(axes: Any, widths: np.ndarray, labels: list[str], best: np.ndarray) -> None:
    bars = axes.barh(range(len(widths)), widths, color=np.where(best, BLUE, GREY).tolist())
    axes.bar_label(bars, labels, padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set(yticks=[], xlim=(0, None))


def plot_oversmoothing(report: "Report") -> "Figure":
    """The variance left, and the variance ratio, at each depth of G."""
    curve = report.curve
    if curve is None:
        raise InputError("this report has no over-smoothing curve: it needs links")
    separated = curve.ratios is not None and np.isfinite(curve.ratios).any()
    figure, panels = _figure(1 + separated, height=2.9)
    places = np.arange(len(curve.orders))
    panels[0].plot(places, curve.remaining, "o-", color=BLUE)
    panels[0].set(title="variance left inside connected groups", ylim=(-0.03, 1.05))
    panels[0].yaxis.set_major_formatter(PERCENT)
    if separated and curve.ratios is not None:
        panels[1].plot(places, curve.ratios, "o-", color=BLUE)
        top = 1.08 * curve.ratios[np.isfinite(curve.ratios)].max() or 1
        panels[1].set(title=f"{RATIO} (lower is better)", ylim=(0, top))
    for axes in panels:
        axes.set_xticks(places, curve.orders)
        axes.set_xlabel("steps of averaging over links")
        axes.title.set_fontsize(10)
    return figure


def plot_certainty(report: "Report") -> "Figure":
    """How sure the model is of the documents that had no label."""
    outcome = report.outcome
    figure, (axes,) = _figure(1, height=2.3)
    counts, edges = outcome.certainty_histogram()
    axes.hist(edges[:-1], edges, weights=counts, color=BLUE, rwidth=0.92)
    measure = "confidence" if outcome.supervised else "margin over the next cluster"
    axes.set(xlabel=measure, ylabel="documents", xlim=(0, 1))
    axes.xaxis.set_major_formatter(PERCENT)
    return figure


def plot_maps(report: "Report") -> "Figure":
    """t-SNE maps of X, GX, XF and GXF (the paper's Fig. 3), coloured by the model's result."""
    if not report.maps:
        raise InputError("this report has no maps; they need a map_size above 0")
    outcome = report.outcome
    codes, given = outcome.codes[report.map_rows], outcome.given[report.map_rows]
    sizes = np.bincount(outcome.codes, minlength=len(outcome.names))
    shown = np.sort(np.argsort(-sizes, kind="stable")[: len(COLOURS)])
    rows, legend_rows = ceil(len(report.maps) / 2), ceil((len(shown) + 1) / _LEGEND_COLUMNS)
    figure = _blank(4.2 * rows + 0.22 * legend_rows)
    panels = figure.subplots(rows, min(2, len(report.maps)), squeeze=False).flat
    for axes, (name, points) in zip(panels, report.maps.items(), strict=True):
        _draw_map(axes, points, codes, shown)
        if given.mean() < 0.2:
            axes.scatter(*points[given].T, s=34, facecolors="none", edgecolors="black", lw=0.7)
        axes.set_title(f"{name}: {VIEWS[name]}", fontsize=11)
    _draw_legend(figure, outcome.names, shown)
    return figure


def _draw_map(axes: Any, points: np.ndarray, codes: np.ndarray, shown: np.ndarray) -> None:
    """Scatter the classes in ``shown``, each with its number where it is densest."""
    size = float(np.clip(14_000 / len(points), 5, 40))
    style = {"s": size, "linewidths": 0, "rasterized": True}
    axes.scatter(*points[~np.isin(codes, shown)].T, color=GREY, marker="s", **style)
    for place, code in enumerate(shown):
        members = points[codes == code]
        axes.scatter(*members.T, color=COLOURS[place], marker=_marker(place), **style)
        if len(members):
            box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": COLOURS[place], "alpha": 0.85}
            axes.text(*densest(members), code, size=8, ha="center", va="center", bbox=box)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_color(GREY)


def _draw_legend(figure: "Figure", names: list[str], shown: np.ndarray) -> None:
    """The key to ``_draw_map``, under the figure."""
    from matplotlib.lines import Line2D

    keys = [
        (COLOURS[place], _marker(place), f"{code}  {shorten(names[code], 34)}")
        for place, code in enumerate(shown)
    ]
    if len(names) > len(shown):
        keys.append((GREY, "s", f"{len(names) - len(shown):,} smaller ones"))
    handles = [Line2D([], [], ls="", color=c, marker=m, label=label) for c, m, label in keys]
    legend = figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=_LEGEND_COLUMNS,
        frameon=False,
        fontsize=9,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _marker(place: int) -> str:
    """A pale colour takes another marker."""
    return "o" if place < 10 else "D"


def _blank(height: float) -> "Figure":
    # Matplotlib is slow to import, and only the paper's panels put its plots on the page.
    figure: Figure = require("matplotlib.figure", extra="plot").Figure(
        (9, height), layout="constrained"
    )
    return figure


def _figure(columns: int, *, height: float) -> tuple["Figure", list[Any]]:
    figure = _blank(height)
    panels = list(figure.subplots(1, columns, squeeze=False)[0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels
