"""Author profiling on Spark. Each command is a function here: `sociolect.train(posts=..., out=...)`."""

from importlib import import_module
from typing import Any

from sociolect.errors import DataError, SettingsError, SociolectError
from sociolect.version import VERSION as __version__

__all__ = ["DataError", "SettingsError", "SociolectError", "__version__"]


def __getattr__(name: str) -> Any:
    # Built on first use: executors import this package too, and need none of the commands.
    if name.replace("_", "-") in import_module("sociolect.settings.commands").COMMANDS:
        return import_module("sociolect.api").function(name.replace("_", "-"))
    raise AttributeError(f"module 'sociolect' has no attribute {name!r}")


def __dir__() -> list[str]:
    commands = import_module("sociolect.settings.commands").COMMANDS
    return [*__all__, *(command.replace("-", "_") for command in commands)]
