"""Author profiling on Spark, or without it.

`Model`, `Encoder`, `Dictionary`, `correlations`, `estimates` and `read_posts` work on frames. Each command is a
function too, from paths or frames to a published folder: `sociolect.train(posts=..., labels=..., out=...)`.
"""

from importlib import import_module
from typing import Any

from sociolect.errors import DataError, SettingsError, SociolectError
from sociolect.version import VERSION as __version__

# Each is imported on first use: executors import this package too. Type checkers read `__init__.pyi`.
_MODULES = {
    "Dictionary": "dictionary",
    "Encoder": "encoder",
    "Model": "model",
    "correlations": "correlations",
    "estimates": "estimates",
    "read_posts": "reading",
}
__all__ = ["DataError", "SettingsError", "SociolectError", "__version__"]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"sociolect.library.{_MODULES[name]}"), name)
    if name in _commands():
        return import_module("sociolect.api").function(name.replace("_", "-"))
    raise AttributeError(f"module 'sociolect' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, *_commands()]


def _commands() -> list[str]:
    return [command.replace("-", "_") for command in import_module("sociolect.settings.commands").COMMANDS]
