"""The `sociolect` logger, and how its records reach standard error: as text, or as lines of JSON."""

import json
import logging
import os
import queue
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

PREFIX = "sociolect: "
LOGGER = logging.getLogger("sociolect")

_BANNER = re.compile(
    r"WARNING: (Using incubator modules|package sun\.|A (terminally deprecated|restricted) method)"
    r"|Picked up \w*JAVA\w*OPTIONS|Using Spark's default log4j|Setting (default|Spark) log level"
    r"|To adjust logging level|.* WARN (NativeCodeLoader|Utils): "
)


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return f"{PREFIX}{level}{record.message}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": "message",
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class _StandardError(logging.Handler):
    """Writes to whatever `sys.stderr` is at the time, since notebooks and progress bars replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(f"{self.format(record)}\n")
            sys.stderr.flush()
        except OSError, ValueError:  # A closed log fails no job.
            self.handleError(record)


# A notebook shows progress without being set up for it, and a program with a root handler sees no line twice.
_HANDLER = _StandardError()
_HANDLER.setFormatter(_Text())
LOGGER.addHandler(_HANDLER)
LOGGER.setLevel(LOGGER.level or logging.INFO)
LOGGER.propagate = False


@contextmanager
def formatted_as(log_format: str) -> Iterator[None]:
    """Write the log as "text" or "json" for a while."""
    before = _HANDLER.formatter
    _HANDLER.setFormatter(_Json() if log_format == "json" else _Text())
    try:
        yield
    finally:
        _HANDLER.setFormatter(before)


@contextmanager
def warnings_logged() -> Iterator[None]:
    """Have Python's warnings go to the log, in its format."""

    def log(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        LOGGER.warning(f"{category.__name__}: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = log
        yield


@contextmanager
def muted() -> Iterator[None]:
    """Drop messages for a while, but not the reports of progress."""

    def is_progress(record: logging.LogRecord) -> bool:
        return getattr(record, "fields", {}).get("event") == "progress"

    LOGGER.addFilter(is_progress)
    try:
        yield
    finally:
        LOGGER.removeFilter(is_progress)


def is_on_terminal() -> bool:
    """Whether a person is watching the log as it is written."""
    is_shown = _HANDLER in LOGGER.handlers and LOGGER.isEnabledFor(logging.INFO)
    return is_shown and isinstance(_HANDLER.formatter, _Text) and sys.stderr.isatty()


@contextmanager
def children_logged() -> Iterator[None]:
    """Log what the processes that start meanwhile ever write to standard error, but for the JVM's banners.

    No option turns those off, and they would break a log in JSON.
    """
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    reading, writing = os.pipe()

    def read() -> None:
        with open(reading, errors="replace") as pipe:
            for line in pipe:
                lines.put(line.rstrip())
        lines.put(None)

    def log() -> None:
        for line in iter(lines.get, None):
            if line and not _BANNER.match(line):
                LOGGER.info(line.removeprefix(PREFIX), extra={"fields": {"event": "spark"}})

    threading.Thread(target=read, daemon=True).start()
    relay, own = threading.Thread(target=log, daemon=True), os.dup(2)
    os.dup2(writing, 2)
    os.close(writing)
    has_failed = True
    try:
        yield
        has_failed = False
    finally:
        os.dup2(own, 2)
        os.close(own)
        relay.start()  # Any earlier, it would write into the pipe that it empties.
        if has_failed:  # A JVM that could not start has said why.
            relay.join(0.5)
