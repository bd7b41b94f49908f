"""Ctrl-C and SIGTERM as one exception, on whose way out a job cleans up."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Py4J logs a trace for each call that is interrupted.
_PY4J_LOGGERS = [logging.getLogger(name) for name in (None, "py4j.clientserver", "py4j.java_gateway")]


class Interrupted(KeyboardInterrupt):
    """A signal stopped the job. Py4J drops a connection that is in use only for a KeyboardInterrupt."""

    def __init__(self, number: int = signal.SIGINT) -> None:
        super().__init__("interrupted" if number == signal.SIGINT else "terminated")
        self.exit_code = 128 + number


@contextmanager
def interruptible(*numbers: int) -> Iterator[None]:
    """Have these signals raise `Interrupted`, whatever else goes wrong after one.

    PySpark's own handler calls the JVM in the middle of the call that it interrupts, which breaks both.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise Interrupted(number)

    def is_worth_showing(record: logging.LogRecord) -> bool:
        return not (received and "py4j" in record.pathname)

    before = {number: signal.signal(number, interrupt) for number in numbers}
    for logger in _PY4J_LOGGERS:
        logger.addFilter(is_worth_showing)
    try:
        yield
    except Exception as failure:
        if received:  # Under spark-submit the JVM got the signal too, and cleaning up found it gone.
            raise Interrupted(received[0]) from failure
        raise
    finally:
        for logger in _PY4J_LOGGERS:
            logger.removeFilter(is_worth_showing)
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
