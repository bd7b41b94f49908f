"""The Spark jobs of a command: their progress, and stopping them."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from py4j.protocol import Py4JError
from pyspark.sql import SparkSession

from sociolect.runtime import jvm
from sociolect.runtime.activities import Activity, begin, end
from sociolect.runtime.connect import is_connect

_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_SECONDS_TO_STOP = 5.0
_watched: ContextVar[tuple[SparkSession, str] | None] = ContextVar("watched", default=None)


class _Stages:
    """An activity for each running stage."""

    def __init__(self) -> None:
        self._activities: dict[int, Activity] = {}

    def show(self, stages: dict[int, tuple[int, int]]) -> None:
        for number in self._activities.keys() - stages.keys():
            end(self._activities.pop(number))
        for number, (done, total) in stages.items():
            if number not in self._activities:
                self._activities[number] = begin(Activity(f"tasks of Spark's stage {number}", total))
            self._activities[number].reach(done)


@contextmanager
def watched(spark: SparkSession) -> Iterator[None]:
    """Show the progress of Spark's stages, and cancel this thread's jobs if it is interrupted."""
    tag, stages = f"sociolect-{uuid.uuid4().hex}", _Stages()
    with ExitStack() as cleanup:
        cleanup.callback(stages.show, {})
        cleanup.callback(_watched.reset, _watched.set((spark, tag)))
        cleanup.enter_context((_reported if is_connect(spark) else _polled)(spark, tag, stages))
        try:
            yield
        except KeyboardInterrupt:
            stop_jobs()
            raise


def stop_jobs() -> None:
    """Cancel the watched jobs, and give their tasks a moment to end, so that none writes after the clean-up."""
    if not (watching := _watched.get()):
        return
    spark, tag = watching
    if is_connect(spark):
        spark.interruptTag(tag)
        return
    deadline, idle_looks = time.monotonic() + _MOST_SECONDS_TO_STOP, 0
    with suppress(Py4JError, OSError):  # The JVM may have had the signal too.
        while idle_looks < 3 and time.monotonic() < deadline:  # A query may be between two of its jobs.
            idle_looks = 0 if jvm.cancel_jobs(spark, tag) else idle_looks + 1
            time.sleep(0.1)


@contextmanager
def _polled(spark: SparkSession, tag: str, stages: _Stages) -> Iterator[None]:
    ended = threading.Event()

    def poll() -> None:
        with suppress(Py4JError, OSError):  # The job itself reports a JVM that has gone.
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                stages.show(jvm.running_stages(spark))

    jvm.tag_jobs(spark, tag)
    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        with suppress(Py4JError, OSError):
            jvm.untag_jobs(spark, tag)


@contextmanager
def _reported(spark: Any, tag: str, shown: _Stages) -> Iterator[None]:
    """Spark Connect sends progress by itself."""

    def report(stages: Any, inflight_tasks: int, operation_id: str | None, done: bool) -> None:
        running = [] if done else [stage for stage in stages or () if not stage.done]
        shown.show({stage.stage_id: (stage.num_completed_tasks, stage.num_tasks) for stage in running})

    with ExitStack() as cleanup:
        spark.addTag(tag)
        cleanup.callback(spark.removeTag, tag)
        spark.registerProgressHandler(report)
        cleanup.callback(spark.removeProgressHandler, report)
        yield
