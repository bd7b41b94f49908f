"""What all settings share. A field is a flag, a key in a config file and a keyword in Python."""

import json
import os
import warnings
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WrapValidator


class _Input:
    """Marks a setting that names data which the job reads."""


class _Operational:
    """Marks a setting that cannot change the result, so that a rerun may differ in it."""


INPUT = _Input()
OPERATIONAL = _Operational()


class Given(str):
    """Stands in a setting for what only Python can give. Its text names it in messages and records."""

    content: Any
    """A tuple of paths, an Arrow table or a Spark DataFrame."""

    def __new__(cls, name: str, content: Any) -> Self:
        given = super().__new__(cls, name)
        given.content = content
        return given

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # Settings travel to the executors, and the table must not.


def _path_text(value: Any, validate: Callable[[Any], str]) -> str:
    if isinstance(value, Given):
        return value
    return validate(os.fspath(value) if isinstance(value, os.PathLike) else value)


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def from_json(value: Any) -> Any:
    """Lets a table of settings be given on the command line."""
    return json.loads(value) if isinstance(value, str) else value


AS_PATH = WrapValidator(_path_text)
Location = Annotated[str, Field(min_length=1), AS_PATH]
"""A local path or a URI."""

COMMAS = BeforeValidator(_split_commas)
"""Lets a tuple be given as `a,b,c`."""


class Settings(BaseModel):
    """A group of settings. A command's class inherits the groups that it uses; its docstring is its help."""

    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=(), defer_build=True)

    def marked(self, marker: object) -> list[str]:
        """The names of the settings annotated with `marker`."""
        return [name for name, field in type(self).model_fields.items() if marker in field.metadata]

    def spark_settings(self) -> dict[str, str]:
        """What an embedded session must be started with, such as jars, for this job to run."""
        return {}


class OutputOptions(Settings):
    """Where a job publishes."""

    out: Annotated[Location, OPERATIONAL] = Field(description="Where to write the result")
    overwrite: Annotated[bool, OPERATIONAL] = Field(False, description="Replace a different earlier result")


with warnings.catch_warnings(action="ignore"):  # The flag is --json, and pydantic has an old method so named.

    class PrintOptions(Settings):
        """How a job that writes nothing prints its result."""

        json: bool = Field(False, description="Print JSON instead of a table")  # type: ignore[assignment]
