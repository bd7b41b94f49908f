"""Work that is under way, and its display: bars on a terminal, and elsewhere a line now and then."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from sociolect.runtime.logs import LOGGER, is_on_terminal

SECONDS_BETWEEN_LINES = 30.0
SECONDS_BEFORE_BAR = 1.0
_SECONDS_BETWEEN_DRAWS = 0.25


@dataclass(eq=False)
class Activity:
    """Work of which `done` parts out of `total` are finished. Without a total, only its time is shown."""

    name: str
    total: int | None = None
    done: int = 0
    started: float = field(default_factory=time.monotonic)
    _seconds_a_part: float | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def seconds_left(self) -> float | None:
        """At the pace of the finished parts; None if there are none, or if the rest is overdue."""
        if not (self.total and self._seconds_a_part):
            return None
        left = self._seconds_a_part * self.total - self.seconds
        return left if left > 0 else None

    def reach(self, done: int) -> None:
        if done > self.done:
            self.done, self._seconds_a_part = done, self.seconds / done

    def state(self) -> str:
        """As in "3 of 8, 0:00:40 so far, about 0:01:07 left"."""
        parts = f"{self.done:,} of {self.total:,}, " if self.total else ""
        left = self.seconds_left
        return f"{parts}{clock(self.seconds)} so far" + (f", about {clock(left)} left" if left else "")


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


_under_way: list[Activity] = []
_display: tuple[threading.Thread, threading.Event] | None = None
_turn = threading.RLock()


def begin(activity: Activity) -> Activity:
    """Show an activity until `end`. One thread displays all of them, and lives only while there are any."""
    global _display
    with _turn:
        _under_way.append(activity)
        if _display is None:
            ended = threading.Event()
            thread = threading.Thread(target=_draw_bars if is_on_terminal() else _log_lines, args=[ended])
            thread.daemon, _display = True, (thread, ended)
            thread.start()
    return activity


def end(activity: Activity) -> None:
    global _display
    with _turn:
        _under_way.remove(activity)
        if _under_way or _display is None:
            return
        (thread, ended), _display = _display, None
    ended.set()
    if thread is not threading.current_thread():  # Any thread may collect an abandoned generator.
        thread.join()


@contextmanager
def working(name: str, total: int | None = None) -> Iterator[Activity]:
    """Show this work for as long as it takes."""
    activity = begin(Activity(name, total))
    try:
        yield activity
    finally:
        end(activity)


def _log_lines(ended: threading.Event) -> None:
    while not ended.wait(SECONDS_BETWEEN_LINES):
        if activities := list(_under_way):
            _log_line(activities)


def _log_line(activities: list[Activity]) -> None:
    """Name the innermost step, and the outermost work in it whose length is known."""
    steps = [activity for activity in activities if not activity.total][-1:]
    shown = steps + [activity for activity in activities if activity.total][:1]
    last = shown[-1]
    fields = {
        "event": "progress",
        "step": shown[0].name,
        "done": last.done if last.total else None,
        "total": last.total,
        "seconds": round(last.seconds, 1),
        "seconds_left": last.seconds_left and round(last.seconds_left, 1),
    }
    LOGGER.info("; ".join(f"{each.name}: {each.state()}" for each in shown), extra={"fields": fields})


def _draw_bars(ended: threading.Event) -> None:
    if ended.wait(SECONDS_BEFORE_BAR):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False)
    if not console.is_interactive:  # Such as TERM=dumb.
        _log_lines(ended)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(24),
        TextColumn("{task.fields[state]}"),
    )
    bars: dict[Activity, Any] = {}
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
    ) as progress:
        while not ended.wait(_SECONDS_BETWEEN_DRAWS):
            shown = [activity for activity in list(_under_way) if activity.seconds >= SECONDS_BEFORE_BAR]
            for activity in bars.keys() - shown:
                progress.remove_task(bars.pop(activity))
            for activity in shown:
                if activity not in bars:
                    bars[activity] = progress.add_task(activity.name, total=activity.total, state="")
                progress.update(bars[activity], completed=activity.done, state=activity.state())
            progress.refresh()
