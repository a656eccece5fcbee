"""Filling the page. Jinja escapes every value, and each plot is an image inside the file."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jinja2
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from .. import __version__
from . import plots, wording

if TYPE_CHECKING:
    from .measures import Report

SURE = 0.9

# Text stays text, so that the browser's fonts draw any script; the salt makes the bytes repeat.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "dsgc-fast"}


def render(report: "Report") -> str:
    """The whole page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "shorten": wording.shorten,
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
    }
    outcome = report._outcome
    certainty = outcome.certainty[~outcome.given]
    page = environment.get_template("page.html").render(
        report=report,
        outcome=outcome,
        n_given=int(outcome.given.sum()),
        sure=SURE,
        sure_share=np.mean(certainty >= SURE) if len(certainty) else None,
        cautions=wording.cautions(report),
        effects=wording.effects(report),
        link_evidence=wording.link_evidence(report),
        groups=_groups(report),
        plots=plots,
        image=lambda plot: _image(plot, report),
        version=__version__,
    )
    return page.encode(errors="replace").decode()


def _groups(report: "Report") -> list[dict[str, Any]]:
    outcome, size = report._outcome, len(report._outcome.names)
    placed = outcome.codes[~outcome.given]
    counts = np.bincount(placed, minlength=size)
    totals = np.bincount(placed, outcome.certainty[~outcome.given], minlength=size)
    given = np.bincount(outcome.codes[outcome.given], minlength=size)
    return [
        {"name": name, "words": words, "given": n_given, "placed": n, "certainty": total / (n or 1)}
        for name, words, n_given, n, total in zip(
            outcome.names, outcome.words, given, counts, totals, strict=True
        )
    ]


def _image(plot: Callable[["Report"], Figure], report: "Report") -> str:
    stream = io.BytesIO()
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        plot(report).savefig(stream, format="svg", dpi=160, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
