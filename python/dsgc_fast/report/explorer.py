"""The map that a reader explores: its data, and the Bokeh plot that ``explorer.js`` fills."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from bokeh import models, plotting
from bokeh.embed import json_item
from bokeh.resources import Resources

from ..encoders.passages import as_text
from ..linalg.kmeans import groups_of
from .maps import COLOURS, densest, lay_out
from .outcome import Level, Outcome
from .wording import shorten

# A larger collection is shown by a sample, which has a few documents of even the smallest group.
MAX_SHOWN, PER_GROUP = 20_000, 3
CHARACTERS = 300


def explorer_data(
    outcome: Outcome, ids: Sequence[object], texts: Sequence[object] | None, seed: int
) -> dict[str, Any]:
    """Sizes count every document, and the rest describes the sample."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(outcome.codes))
    early = [
        order[members[:PER_GROUP]] for _, members in groups_of(outcome.levels[-1].codes[order])
    ]
    order = np.concatenate([*outcome.typical, *early, order])
    rows = np.sort(order[np.sort(np.unique(order, return_index=True)[1])][:MAX_SHOWN])
    # A classifier's map is laid out without its classes, so that it shows where they overlap.
    groups = None if outcome.supervised else outcome.codes[rows]
    places = lay_out(outcome.vectors(rows), groups, seed)
    return {
        "total": len(outcome.codes),
        "main": outcome.main,
        "measure": "confidence" if outcome.supervised else "margin",
        "palette": COLOURS,
        "x": places[:, 0].round(4).tolist(),
        "y": places[:, 1].round(4).tolist(),
        "ids": [shorten(ids[row], 60) for row in rows.tolist()],
        "texts": [shorten(as_text(texts[row]), CHARACTERS) if texts else "" for row in rows],
        "certainty": (100 * np.nan_to_num(outcome.certainty[rows])).round().astype(int).tolist(),
        "given": np.flatnonzero(outcome.given[rows]).tolist(),
        "taught": np.flatnonzero(np.isnan(outcome.certainty[rows])).tolist(),
        "outliers": np.flatnonzero(outcome.outliers[rows]).tolist(),
        "levels": [_level(level, rows, places) for level in outcome.levels],
    }


def _level(level: Level, rows: np.ndarray, places: np.ndarray) -> dict[str, Any]:
    anchors: list[list[float] | None] = [None] * len(level.names)
    for code, members in groups_of(level.codes[rows]):
        anchors[code] = densest(places[members]).round(4).tolist()
    return {
        "codes": level.codes[rows].tolist(),
        "names": [shorten(name, 80) for name in level.names],
        "words": [", ".join(shorten(word, 40) for word in words) for words in level.words],
        "sizes": np.bincount(level.codes, minlength=len(level.names)).tolist(),
        "anchors": anchors,
    }


def library() -> str:
    """BokehJS, from the installed package, so that the page fetches nothing."""
    return "\n".join(Resources("inline", components=["bokeh"], log_level="warn").js_raw)


@cache
def empty_plot() -> Any:
    """Bokeh escapes what a tooltip shows, and draws the names on its canvas."""

    def source(name: str, columns: str) -> Any:
        return models.ColumnDataSource({column: [] for column in columns.split()}, name=name)

    plot: Any = plotting.figure(
        name="map",
        x_range=models.Range1d(start=0, end=1),
        y_range=models.Range1d(start=0, end=1),
        sizing_mode="stretch_both",
        tools="pan,wheel_zoom",
        active_scroll="wheel_zoom",
        toolbar_location=None,
        x_axis_location=None,
        y_axis_location=None,
        outline_line_color=None,
        min_border=0,
        lod_threshold=None,
    )
    plot.grid.visible = False
    documents = source("documents", "x y colour alpha size group text about")
    dots = plot.scatter(
        "x",
        "y",
        size="size",
        fill_color="colour",
        fill_alpha="alpha",
        line_color=None,
        source=documents,
    )
    plot.text(
        "x",
        "y",
        "name",
        source=source("names", "x y name"),
        anchor="center",
        text_font={"value": "sans-serif"},
        text_font_size="12px",
        text_font_style="bold",
        text_color="#1c2430",
        background_fill_color="white",
        background_fill_alpha=0.75,
        padding=2,
        border_radius=3,
    )
    tooltip = (
        '<div style="max-width:24rem;font-size:13px;overflow-wrap:anywhere">'
        '<b dir="auto">@group</b><div dir="auto">@text</div><small>@about</small></div>'
    )
    plot.add_tools(models.HoverTool(renderers=[dots], tooltips=tooltip, limit=1))
    return json_item(plot)
