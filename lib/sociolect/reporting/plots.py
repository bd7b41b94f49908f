"""The report's plots, as images inside the page. None holds text that came from a user."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from sociolect.traits.assess.figures import TargetFigures

_INK, _GREY = "#1f6f8b", "#8a8f98"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sociolect",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}


@matplotlib.rc_context(_STYLE)
def calibration_plot(target: TargetFigures) -> str:
    """What was observed against what was predicted, as a data URI."""
    bins = target.reliability
    predicted, observed = [each.predicted for each in bins], [each.observed for each in bins]
    figure, plot = _curve(predicted, observed, [each.interval for each in bins])
    span = [min(predicted + observed), max(predicted + observed)]
    plot.plot(span, span, "--", color=_GREY, label="perfect")
    axes = ("predicted", "mean label") if target.kind == "numeric" else ("confidence", "accuracy")
    plot.set(title="Calibration", xlabel=axes[0], ylabel=axes[1])
    return _as_uri(figure, plot)


@matplotlib.rc_context(_STYLE)
def words_plot(target: TargetFigures) -> str:
    """Accuracy or RMSE against words, as a data URI."""
    bands = target.curve
    words = [max(band.median_words, 1) for band in bands]
    figure, plot = _curve(words, [band.value for band in bands], [band.interval for band in bands])
    plot.plot(words, [band.baseline for band in bands], ".--", color=_GREY, label="baseline")
    plot.set(
        title="By amount of text", xlabel="words", ylabel="RMSE" if target.kind == "numeric" else "accuracy"
    )
    plot.set_xscale("log", base=2)
    plot.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    return _as_uri(figure, plot)


def _curve(
    x: Sequence[float], y: Sequence[float], intervals: Sequence[tuple[float, float] | None]
) -> tuple[Figure, Axes]:
    """A line in its band. A model of format 1 has no intervals."""
    figure = Figure(figsize=(3.8, 2.7))
    plot = figure.subplots(gridspec_kw={"left": 0.17, "right": 0.97, "bottom": 0.17, "top": 0.9})
    plot.plot(x, y, "o-", color=_INK, markersize=4, label="model")
    if known := [interval for interval in intervals if interval]:
        low, high = zip(*known, strict=True)
        shade = plot.fill_between if len(x) > 1 else plot.vlines
        shade(x, low, high, color=_INK, alpha=0.2, linewidth=0 if len(x) > 1 else 8, label="95% interval")
    return figure, plot


def _as_uri(figure: Figure, plot: Axes) -> str:
    plot.legend(frameon=False, fontsize=8)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
