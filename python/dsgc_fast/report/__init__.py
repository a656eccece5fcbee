"""One HTML page to explore a collection's topics, or to review its labels.

``Report(model, X, adjacency=A)`` shows itself in a notebook, and ``.to_html(path)`` writes it.
Each ``plot_*`` function takes a report and returns a Matplotlib figure.
"""

from ..validation.extras import require

require("bokeh", extra="plot")
require("jinja2", extra="plot")

from .measures import Report  # noqa: E402
from .plots import plot_certainty, plot_maps, plot_oversmoothing, plot_variance  # noqa: E402

__all__ = ["Report", "plot_certainty", "plot_maps", "plot_oversmoothing", "plot_variance"]
