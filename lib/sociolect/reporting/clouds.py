"""The page of `correlate`: word clouds of the significant features at each end, and the tables behind them."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib import colormaps, get_data_path
from matplotlib.colors import to_hex
from PIL import ImageFont

from sociolect.analysis.correlations.statistics import ALPHA, TargetFindings
from sociolect.analysis.correlations.study import Correlations
from sociolect.reporting.templating import templates
from sociolect.settings.words import CorrelationOptions
from sociolect.tables import SMALLEST_GROUP

CLOUD_WORDS, TABLE_ROWS = 60, 100
WIDTH, HEIGHT = 520, 300  # Of the canvas on which a cloud is laid out. The page scales it.
_STEP = 4  # Between the places that a word may take.
_LARGEST, _SMALLEST = 42, 9
_LINE = 1.05  # A word's height, in ems.
_COLOURS = colormaps["viridis_r"]
_LIGHTEST = 0.35  # Of the colour map, since its start is too pale to read on white.


@dataclass(frozen=True)
class CloudWord:
    """Placed on the canvas by its middle."""

    text: str
    x: int
    y: int
    size: float
    width: float
    colour: str
    r: float


@dataclass(frozen=True)
class End:
    """The significant features on one side of a target, the strongest first."""

    title: str
    n_significant: int
    rows: list[dict[str, Any]]
    words: list[CloudWord]

    @property
    def top(self) -> int:
        return int(min(word.y - word.size for word in self.words))

    @property
    def bottom(self) -> int:
        return int(max(word.y + word.size for word in self.words))


def correlations_page(correlations: Correlations, options: CorrelationOptions) -> str:
    """One HTML file that needs no network and runs no script."""
    return (
        templates()
        .get_template("clouds.html")
        .render(
            correlations=correlations,
            sections=[(finding, _ends(finding)) for finding in correlations.findings],
            options=options,
            alpha=ALPHA,
            smallest=SMALLEST_GROUP,
            width=WIDTH,
            legend={share: _colour(share) for share in (0.01, 0.03, 0.1, 0.3, 1.0)},
        )
    )


def _ends(finding: TargetFindings) -> list[tuple[End, End]]:
    """The two ends of each class that has a significant feature. Of two mirrored classes, one shows both."""
    pairs, significant = [], finding.significant
    for name in finding.classes[:1] if finding.is_mirrored else finding.classes:
        rows = significant if name is None else significant.filter(pc.field("class") == name)
        if name is None:
            titles = f"Higher {finding.target}", f"Lower {finding.target}"
        else:
            titles = f"More among {name}", f"Less among {name}"
        above, below = rows.filter(pc.field("r") > 0), rows.filter(pc.field("r") < 0).sort_by("r")
        if finding.is_mirrored:
            titles = titles[0], f"More among {finding.classes[1]}"
            below = significant.filter((pc.field("class") != name) & (pc.field("r") > 0))
        if len(rows):
            strongest = pc.max(pc.abs(rows["r"])).as_py()
            pairs.append((_end(titles[0], above, strongest), _end(titles[1], below, strongest)))
    return pairs


def _end(title: str, significant: pa.Table, strongest: float) -> End:
    rows = significant.slice(0, TABLE_ROWS).to_pylist()
    return End(title, len(significant), rows, _lay_out(rows[:CLOUD_WORDS], strongest))


def _lay_out(rows: list[dict[str, Any]], strongest: float) -> list[CloudWord]:
    """Put each feature, the strongest first, at the free place nearest the middle.

    Sizes are in proportion to r, and `strongest` would have the largest, so that a target's two ends compare.
    No word shrinks to fit: one that finds no room is only in the table.
    """
    grid_x, grid_y = (each.ravel() for each in np.mgrid[0:WIDTH:_STEP, 0:HEIGHT:_STEP])
    order = np.argsort(np.hypot(grid_x / WIDTH - 0.5, grid_y / HEIGHT - 0.5), kind="stable")
    x, y = grid_x[order], grid_y[order]
    words: list[CloudWord] = []
    for row in rows:
        size = max(_LARGEST * abs(row["r"]) / strongest, _SMALLEST)
        text = row["feature"]
        while size * _width_in_ems(text) > WIDTH - 4 * _STEP:
            text = text[: min(len(text) - 2, WIDTH // _SMALLEST)] + "…"
        width = size * _width_in_ems(text)
        is_free = (2 * np.minimum(x, WIDTH - x) >= width) & (2 * np.minimum(y, HEIGHT - y) >= _LINE * size)
        for other in words:
            is_beside = 2 * abs(x - other.x) >= width + other.width + 0.5 * (size + other.size)
            is_free &= is_beside | (2 * abs(y - other.y) >= _LINE * (size + other.size))
        if is_free.any():
            at, colour = is_free.argmax(), _colour(row["n_users"] / row["n"])
            words.append(CloudWord(text, int(x[at]), int(y[at]), size, width, colour, row["r"]))
    return words


def _width_in_ems(text: str) -> float:
    """The page fits the reader's own font to this width. Ours has no Chinese or Japanese, and few emoji."""
    narrow = "".join(character for character in text if unicodedata.east_asian_width(character) not in "WF")
    return _font().getlength(narrow) / _font().size + 1.1 * (len(text) - len(narrow))


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 100)


def _colour(share_of_users: float) -> str:
    """On a logarithmic scale from 1% of the users to all."""
    position = np.clip(1 + np.log10(share_of_users) / 2, 0, 1)
    return to_hex(_COLOURS(_LIGHTEST + (1 - _LIGHTEST) * position))
