"""Each command as a Python function."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any

from sociolect.library.given import session_of, with_stand_ins
from sociolect.library.signatures import describe, parameters
from sociolect.library.types import Path
from sociolect.settings.base import Settings
from sociolect.settings.commands import resolve, settings_class
from sociolect.settings.keywords import as_keywords, errors_in_keywords

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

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


def execute(command: str, settings: Settings, spark: "SparkSession | None" = None) -> dict[str, Any]:
    """Run a command's job, in `spark`, the active session or a new one, and return its result."""
    from sociolect.runtime.session import session  # Only now, so that bad flags never wait for pyspark.

    name = command.replace("-", "_")
    with session(f"sociolect {command}", settings, spark) as active:
        return getattr(import_module(f"sociolect.commands.{name}"), name)(active, settings)


@cache
def function(command: str) -> Callable[..., dict[str, Any]]:
    """The function for `command`: its flags as keywords, and `config` and `spark`."""

    def call(
        *, config: Path | None = None, spark: "SparkSession | None" = None, **given: Any
    ) -> dict[str, Any]:
        with errors_in_keywords():
            settings = resolve(command, with_stand_ins(given), config)
            return execute(command, settings, spark or session_of(given))

    cls = settings_class(command)
    call.__name__ = call.__qualname__ = command.replace("-", "_")
    call.__module__ = "sociolect"
    call.__doc__ = f"{as_keywords(str(cls.__doc__))}\n\n{describe(cls.model_fields)}{_COMMON_HELP}"
    call.__signature__ = Signature(  # type: ignore[attr-defined]
        [*parameters(cls.model_fields), *_COMMON], return_annotation=_RESULTS.get(command, "Record")
    )
    return call
