"""A dry run's result, for a terminal."""

from collections.abc import Mapping
from typing import Any

from sociolect.runtime.activities import clock
from sociolect.runtime.progress import counted, table

_OUTCOMES = {
    "write": "would write {}",
    "replace": "would replace {}",
    "keep": "would leave {} as it is: it is up to date",
}


def render_forecast(result: Mapping[str, Any]) -> str:
    lines = []
    for name, found in result["inputs"].items():
        size = f" ({counted(found['files'], 'file')}, {_size(found['bytes'])})" if found["files"] else ""
        lines.append(f"would read {name.replace('_', ' ')}: {found['location']}{size}")
    lines.append(_OUTCOMES[result["would"]].format(result["out"]))
    steps = [*result["steps"].items(), ("in all", result["seconds"])]
    return "\n".join([*lines, "", table(["step", "about"], [(name, clock(time)) for name, time in steps])])


def _size(n_bytes: int) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if n_bytes >= size:
            return f"{n_bytes / size:,.1f} {unit}"
    return counted(n_bytes, "byte")
