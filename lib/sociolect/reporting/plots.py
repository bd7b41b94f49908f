"""The report's plots, as images inside the page. None holds text that came from a user."""

import base64
import io
from typing import Any

import matplotlib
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
}


def trust_plots(target: TargetFigures) -> str:
    """A target's calibration and its curve against words, side by side, as a data URI."""
    is_numeric = target.kind == "numeric"
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(7.6, 2.6))
        left, right = figure.subplots(
            1, 2, gridspec_kw={"left": 0.08, "right": 0.99, "bottom": 0.18, "wspace": 0.25}
        )

        predicted, observed = (
            [getattr(each, key) for each in target.reliability] for key in ("predicted", "observed")
        )
        span = [min(predicted + observed), max(predicted + observed)]
        left.plot(span, span, "--", color=_GREY, label="perfect")
        left.plot(predicted, observed, "o-", color=_INK, markersize=4, label="model")
        axes = ("predicted", "mean label") if is_numeric else ("confidence", "accuracy")
        left.set(title="Calibration", xlabel=axes[0], ylabel=axes[1])

        words = [max(band.median_words, 1) for band in target.curve]
        right.plot(words, [band.baseline for band in target.curve], "--", color=_GREY, label="baseline")
        right.plot(
            words, [band.value for band in target.curve], "o-", color=_INK, markersize=4, label="model"
        )
        right.set(title="By amount of text", xlabel="words", ylabel="RMSE" if is_numeric else "accuracy")
        right.set_xscale("log", base=2)
        right.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        for plot in (left, right):
            plot.legend(frameon=False)

        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
