"""Flags to settings to a job to an exit code."""

import argparse
import json
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal, NoReturn, get_args, get_origin

from sociolect.api import execute
from sociolect.errors import SettingsError, SociolectError
from sociolect.runtime.progress import say
from sociolect.settings.base import PrintOptions, Settings
from sociolect.settings.commands import COMMANDS, flag, resolve, settings_class
from sociolect.version import VERSION


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run `sociolect COMMAND FLAGS`. Success returns, since managed runtimes take any exit for a failure."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if not arguments or arguments[0] not in COMMANDS:
            _overview().parse_args(arguments)
        command = arguments[0]
        given = vars(_parser(command).parse_args(_joined(arguments[1:])))
        config = given.pop("config", None)
        settings = resolve(command, given, config)
        result = execute(command, settings)
        _show(command, settings, result)
        if result.get("problems"):
            sys.exit(SociolectError.exit_code)
    except SociolectError as error:
        say(f"error: {error}")
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        say("interrupted")
        sys.exit(130)


def submit(command: str) -> None:
    """Run `command` with this process's flags, as the scripts for spark-submit do."""
    main([command, *sys.argv[1:]])


def _joined(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value in `--missing -99,-9` for a flag, so it becomes `--missing=-99,-9`."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--missing"] and not argument.startswith("--"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _overview() -> argparse.ArgumentParser:
    parser = _Parser(prog="sociolect", description="Author profiling on Spark.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in COMMANDS:
        commands.add_parser(command, help=str(settings_class(command).__doc__).replace("%", "%%"))
    return parser


def _parser(command: str) -> argparse.ArgumentParser:
    cls = settings_class(command)
    parser = _Parser(
        f"sociolect {command}",
        description=cls.__doc__,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("--config", metavar="FILE.toml", help="Settings from a file; flags override it")
    for name, field in sorted(cls.model_fields.items(), key=lambda item: not item[1].is_required()):
        note = " (required)" if field.is_required() else ""
        if not field.is_required() and isinstance(field.default, str | int | float):
            note = f" (default: {field.default})"
        options: dict[str, Any] = {"help": f"{field.description}{note}".replace("%", "%%")}
        if field.annotation is bool:
            options["action"] = argparse.BooleanOptionalAction
        elif get_origin(field.annotation) is Literal:
            options["metavar"] = "|".join(map(str, get_args(field.annotation)))
        parser.add_argument(flag(name), **options)
    return parser


def _show(command: str, settings: Settings, result: dict[str, Any]) -> None:
    """A job that writes nothing has a `render` function, which lays out its result."""
    job = import_module(f"sociolect.commands.{command.replace('-', '_')}")
    if isinstance(settings, PrintOptions) and settings.json:
        print(json.dumps(result, indent=2))
    elif hasattr(job, "render"):
        print(job.render(result))
    else:
        print(result["out"])
