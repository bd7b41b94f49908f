"""What is shown on the terminal. Progress goes to standard error."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any


def say(message: str) -> None:
    """Tell the user what is happening."""
    print(f"sociolect: {message}", file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Columns lined up for a terminal."""

    def shown(cell: Any) -> str:
        return "-" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else str(cell)

    lines = [list(header), *([shown(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
