"""Settings as Python's keywords. Messages are written with flags, and are respelled here on their way out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, get_args

from sociolect.errors import SociolectError
from sociolect.settings.commands import COMMANDS, all_fields

# Not inside a path or a quoted value. What follows the flag may be its value, or just the next word.
_FLAG = re.compile(
    r"""(?<![^\s(`])--(?P<name>[a-z]+(?:-[a-z]+)*)(?![\w/-])"""
    r"""(?P<rest>(?P<joint>[ =])(?P<value>'[^']*'|[^\s'"`()]*[^\s'"`(),.;:]))?"""
)


def as_keywords(message: str) -> str:
    """`--recipe fused` becomes `recipe="fused"`, `--overwrite` `overwrite=True`, and `--out` `out=`."""
    return _FLAG.sub(_respelled, message)


@contextmanager
def errors_in_keywords() -> Iterator[None]:
    """Have errors name keywords instead of flags."""
    try:
        yield
    except SociolectError as error:
        error.args = (as_keywords(str(error)),)
        raise


def _respelled(found: re.Match[str]) -> str:
    name, value, rest = found["name"].replace("-", "_"), found["value"] or "", found["rest"] or ""
    if name not in _allowed():  # Such as spark-submit's --packages.
        return found[0]
    allowed = _allowed()[name]
    if allowed == {bool}:
        return f"{name}=True{as_keywords(rest)}"
    if re.fullmatch(r"[\d.]+", value) and allowed & {int, float}:
        return f"{name}={value}"
    if found["joint"] == "=" or "=" in value or value in {*allowed, "none"}:
        return f'{name}="{value.strip(chr(39))}"'
    if value.startswith(("/", "s3")) or "://" in value:
        return f"{name}={value}"
    return f"{name}={as_keywords(rest)}"


@cache
def _allowed() -> dict[str, set[Any]]:
    """For each setting of any command, its types and the words that it may be."""
    allowed: dict[str, set[Any]] = {"config": set()}
    for command in COMMANDS:
        for name, field in all_fields(command).items():
            allowed.setdefault(name, set()).update(_leaves(field.annotation))
    return allowed


def _leaves(annotation: Any) -> Iterator[Any]:
    if isinstance(annotation, type | str) and not get_args(annotation):
        yield annotation
    for part in get_args(annotation):
        yield from _leaves(part)
