"""What the benchmarks share: the corpora, a place to work, timing and Markdown."""

import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
WORK = ROOT / "out" / "benchmarks"
"""Results stay here, so that an interrupted command goes on where it was. Remove it after changing the code."""


def corpora():
    if "SOCIOLECT_CORPORA" not in os.environ:
        sys.exit("Set SOCIOLECT_CORPORA to the folder that holds pan15/, pan17-en/ and reddit/.")
    return Path(os.environ["SOCIOLECT_CORPORA"]).resolve()


def seconds(function, repeats=1):
    """The least wall-clock time of some calls."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def markdown(header, rows):
    def shown(cell):
        return (
            "-"
            if cell is None
            else f"{cell:.3f}"
            if isinstance(cell, float)
            else str(cell).replace("|", "\\|")
        )

    return "".join(f"| {' | '.join(map(shown, row))} |\n" for row in [header, ["---"] * len(header), *rows])
