"""Filling the page. Jinja escapes every value, and the plots and the script are inside the file."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from .. import __version__
from ..cluster.shares import Shares
from ..encoders.passages import as_text
from ..validation.extras import require
from . import explorer, plots, wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .measures import Report

SURE = 0.9

# Text stays text, so that the browser's fonts draw any script; the salt makes the bytes repeat.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "dsgc-fast"}


def render(report: "Report") -> str:
    """The whole page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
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
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    outcome, data = report.outcome, report.explorer
    certainty = outcome.certainty[~outcome.given]
    page = environment.get_template("page.html").render(
        report=report,
        outcome=outcome,
        review=report.review,
        explorer=data and {"data": data, "plot": explorer.empty_plot()},
        library=data and explorer.library(),
        characters=explorer.CHARACTERS,
        text=lambda row: wording.shorten(as_text(report.texts[row]), 200) if report.texts else "",
        n_given=int(outcome.given.sum()),
        sure=SURE,
        sure_share=np.mean(certainty >= SURE) if len(certainty) else None,
        cautions=wording.cautions(report),
        effects=wording.effects(report) if report.paper_panels else [],
        sources=wording.sources(report.model),
        groups=_groups(report),
        plots=plots,
        image=lambda plot: _image(plot, report),
        version=__version__,
    )
    return page.encode(errors="replace").decode()


def _groups(report: "Report") -> list[dict[str, Any]]:
    outcome = report.outcome
    if report.review is None:
        given = np.zeros(len(outcome.names), np.int64)
        rows, codes = np.arange(len(outcome.codes)), outcome.codes
    else:
        given = report.review.n_given
        rows, codes = np.nonzero(report.review.predictions.indicators & ~outcome.given[:, None])
    counts = np.bincount(codes, minlength=len(given))
    totals = np.bincount(codes, outcome.certainty[rows], minlength=len(given))
    return [
        {
            "name": name,
            "words": outcome.levels[outcome.main].words[code],
            "given": given[code],
            "placed": counts[code],
            "certainty": totals[code] / (counts[code] or 1),
            "shares": _shaded(report.shares, code) if report.shares else [],
        }
        for code, name in enumerate(outcome.names)
    ]


def _shaded(by: Shares, code: int) -> list[tuple[float, float]]:
    """A group's shares, each with an opacity that grows with its ratio to the overall share."""
    shares, overall = by.shares[code], by.counts[code].sum() / by.counts.sum()
    shades = (0.12 * (shares / (overall or 1)) ** 1.5).clip(0, 0.6).round(2)
    return list(zip(shares, shades, strict=True))


def _image(plot: Callable[["Report"], "Figure"], report: "Report") -> str:
    stream = io.BytesIO()
    style = require("matplotlib.style", extra="plot")
    with style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        plot(report).savefig(stream, format="svg", dpi=160, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
