"""Each command as a Python function."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import cache
from importlib import import_module
from inspect import Parameter, Signature
from typing import Any

lazy from pyspark.sql import SparkSession

from sociolect.library.given import session_of, with_stand_ins
from sociolect.library.signatures import describe, parameters
from sociolect.library.types import Path
from sociolect.runtime.logs import children_logged, formatted_as
from sociolect.runtime.signals import interruptible
from sociolect.runtime.summary import say_summary
from sociolect.settings.base import Settings
from sociolect.settings.commands import all_fields, resolve, resolve_invocation, settings_class
from sociolect.settings.keywords import as_keywords, errors_in_keywords

_RESULTS = {
    "evaluate": "Evaluation",
    "evaluate-encoder": "dict[str, Any]",
    "report": "Report",
    "doctor": "Checkup",
}
_COMMON = [
    Parameter("config", Parameter.KEYWORD_ONLY, default=None, annotation="Path | None"),
    Parameter("spark", Parameter.KEYWORD_ONLY, default=None, annotation="SparkSession | None"),
]
_COMMON_HELP = """
    config: A TOML file of settings, which keywords override.
    spark: The session to use (default: the active one, or else a new one on all local cores)."""


def execute(
    command: str, settings: Settings, spark: SparkSession | None = None, dry_run: bool = False
) -> dict[str, Any]:
    """Run a command's job, in `spark`, the active session or a new one, and return its result."""
    started = time.perf_counter()
    # Only now, so that bad flags never wait for pyspark.
    from sociolect.runtime.session import session
    from sociolect.runtime.warming import importing
    from sociolect.runtime.watching import watched

    name = command.replace("-", "_")
    module_name = f"sociolect.commands.{name}"
    may_start_jvm = spark is None and threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        with importing(module_name), children_logged() if may_start_jvm else nullcontext():
            active = stack.enter_context(session(f"sociolect {command}", settings, spark))
        stack.enter_context(interruptible(signal.SIGINT))  # A new session has just set a handler of its own.
        stack.enter_context(watched(active))
        module = import_module(module_name)
        if dry_run:
            from sociolect.planning.spark.forecast import forecast

            return forecast(active, command, settings, module.dry_run, time.perf_counter() - started)
        result = getattr(module, name)(active, settings)
    if "out" in result:
        say_summary(command, result, time.perf_counter() - started)
    return result


@cache
def function(command: str) -> Callable[..., dict[str, Any]]:
    """The function for `command`: its flags as keywords, and `config` and `spark`."""

    def call(
        *, config: Path | None = None, spark: SparkSession | None = None, **given: Any
    ) -> dict[str, Any]:
        with errors_in_keywords():
            invocation = resolve_invocation(command, given, config)
            with formatted_as(invocation.log_format):
                settings = resolve(command, with_stand_ins(given), config)
                dry_run = getattr(invocation, "dry_run", False)
                return execute(command, settings, spark or session_of(given), dry_run)

    cls, fields = settings_class(command), all_fields(command)
    call.__name__ = call.__qualname__ = command.replace("-", "_")
    call.__module__ = "sociolect"
    call.__doc__ = f"{as_keywords(str(cls.__doc__))}\n\n{describe(fields)}{_COMMON_HELP}"
    call.__signature__ = Signature(  # type: ignore[attr-defined]
        [*parameters(fields), *_COMMON], return_annotation=_RESULTS.get(command, "Record")
    )
    return call
