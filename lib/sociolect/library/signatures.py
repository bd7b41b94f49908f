"""The keywords of the public functions, which follow from the settings classes."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, wraps
from inspect import Parameter
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from sociolect.settings.base import AS_PATH, Settings
from sociolect.settings.commands import refuse_unknown, validated
from sociolect.settings.inputs import Format
from sociolect.settings.keywords import as_keywords, errors_in_keywords
from sociolect.settings.linguistics import Family

TABLES = ("posts", "labels", "profiles", "embeddings", "groups", "augment", "augment_labels")
"""The settings for which a command takes a frame, or a list of paths, as well as a path."""
_NAMED = {Family: "Family", Format: "Format"}
_LENIENT = {
    "exclude_users": "UserIds | None",
    "missing": "str | float | Sequence[str | float]",
}


@dataclass(frozen=True)
class Keywords[S: Settings]:
    """The settings of a command that a function on frames takes: those of `groups`, and `also`, but `without`."""

    typed_as: str
    """Their `TypedDict` in `keywords.py`."""
    command: type[S]
    groups: tuple[type[Settings], ...]
    also: Collection[str] = ()
    without: Collection[str] = ()

    @cached_property
    def fields(self) -> dict[str, FieldInfo]:
        names = [*self.also, *(name for group in self.groups for name in group.model_fields)]
        return {
            name: self.command.model_fields[name] for name in names if name not in {"posts", *self.without}
        }

    def settings(self, options: Mapping[str, Any], **names: Any) -> S:
        """The command's settings. Where it needs a path, it gets the name by which messages call the frame."""
        refuse_unknown(options, self.fields)
        fields = self.command.model_fields
        needed = {name: name for name, field in fields.items() if field.is_required() or name == "posts"}
        return validated(self.command, {**needed, **names, **options})


def public[**P, R](keywords: Keywords[Any] | None = None) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Have a function's errors name keywords, and show `keywords` in its help in place of `**options`."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*arguments: P.args, **options: P.kwargs) -> R:
            with errors_in_keywords():
                return function(*arguments, **options)

        if keywords:
            signature = inspect.signature(function)
            *own, _ = signature.parameters.values()
            call.__signature__ = signature.replace(parameters=[*own, *parameters(keywords.fields)])  # type: ignore[attr-defined]
            call.__doc__ = f"{inspect.getdoc(function)}\n\n{describe(keywords.fields)}"
        return call

    return decorate


def parameters(fields: Mapping[str, FieldInfo]) -> list[Parameter]:
    """A keyword for each setting, the required ones first."""
    return [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=Parameter.empty if field.is_required() else field.get_default(call_default_factory=True),
            annotation=annotation(name, field),
        )
        for name, field in sorted(fields.items(), key=lambda item: not item[1].is_required())
    ]


def describe(fields: Mapping[str, FieldInfo]) -> str:
    """The part of a docstring that lists the keywords."""
    names = [parameter.name for parameter in parameters(fields)]
    lines = [f"{name}: {as_keywords(str(fields[name].description))}." for name in names]
    wrapped = [textwrap.fill(line, 100, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines]
    return "\n".join(["Args:", *wrapped])


def annotation(name: str, field: FieldInfo) -> str:
    """The type that a setting accepts, in the names of `types.py`. It is wider than the type that is kept."""
    if name in _LENIENT:
        return _LENIENT[name]
    accepted = "Path" if AS_PATH in field.metadata else _accepted(field.annotation)
    return accepted.replace("Path", "Table") if name in TABLES else accepted


def _accepted(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return "Path" if AS_PATH in parts else _accepted(parts[0])
    if origin is Literal:
        return _NAMED.get(kind, f"Literal[{', '.join(map(repr, parts))}]")
    if origin in (Union, UnionType):
        return " | ".join(map(_accepted, parts))
    if origin is tuple:
        return f"{'Path' if AS_PATH in get_args(parts[0]) else 'str'} | Sequence[{_accepted(parts[0])}]"
    if origin is dict:
        return f"str | Mapping[str, {'str' if parts[1] is str else 'Mapping[str, Any]'}]"
    return {NoneType: "None", datetime: "str | date"}.get(kind, kind.__name__)
