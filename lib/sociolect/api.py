"""Each command as a Python function."""

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any

from sociolect.settings.base import Settings
from sociolect.settings.commands import resolve, settings_class

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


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
        *, config: str | os.PathLike[str] | None = None, spark: "SparkSession | None" = None, **given: Any
    ) -> dict[str, Any]:
        return execute(command, resolve(command, given, config), spark)

    cls = settings_class(command)
    fields = cls.model_fields
    defaults = {
        name: Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in fields.items()
    } | {"config": None, "spark": None}
    call.__name__ = call.__qualname__ = command.replace("-", "_")
    call.__doc__ = "\n".join(
        [f"{cls.__doc__}\n", *(f"{name}: {fields[name].description}" for name in fields)]
    )
    call.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    )
    return call
