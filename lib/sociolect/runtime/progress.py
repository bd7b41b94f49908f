"""What the user is told. Messages and progress go to the `sociolect` logger, and so to standard error."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sociolect.runtime.activities import working
from sociolect.runtime.logs import LOGGER


def say(message: str, **fields: Any) -> None:
    """Tell the user what is happening. A log in JSON has the `fields` too."""
    LOGGER.info(message, extra={"fields": fields}, stacklevel=2)


def warn(message: str) -> None:
    """Tell the user of something that may make the result other than they expect."""
    LOGGER.warning(message, stacklevel=2)


@contextmanager
def step(name: str) -> Iterator[None]:
    """Announce a step, and show that it is going on for as long as it does."""
    say(name, event="step")
    with working(name):
        yield


def tracked[T](parts: Iterable[T], name: str, total: int) -> Iterator[T]:
    """The `total` parts of some work, with a bar and the time left if they take long."""
    with working(name, total) as activity:
        for part in parts:
            yield part
            activity.reach(activity.done + 1)


def counted(number: int, noun: str) -> str:
    """As in "1 user" and "2,000 users"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Columns lined up for a terminal."""

    def shown(cell: Any) -> str:
        return "-" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else str(cell)

    lines = [list(header), *([shown(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
