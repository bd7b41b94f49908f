"""Flags to settings to a job to an exit code."""

import argparse
import json
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from itertools import pairwise
from typing import Any, Literal, NoReturn, get_args, get_origin

from sociolect.api import execute
from sociolect.errors import SettingsError, SociolectError
from sociolect.planning.rendering import render_forecast
from sociolect.runtime.logs import LOGGER, formatted_as, warnings_logged
from sociolect.runtime.signals import Interrupted, interruptible
from sociolect.settings.base import PrintOptions, Settings
from sociolect.settings.commands import (
    COMMANDS,
    all_fields,
    flag,
    resolve,
    resolve_invocation,
    settings_class,
)
from sociolect.version import VERSION


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run `sociolect COMMAND FLAGS`. Success returns, since managed runtimes take any exit for a failure."""
    arguments = sys.argv[1:] if arguments is None else arguments
    with ExitStack() as log:
        log.enter_context(formatted_as(_log_format_in(arguments)))
        log.enter_context(warnings_logged())
        try:
            with interruptible(signal.SIGINT, signal.SIGTERM):
                _run(arguments, log)
        except SociolectError as error:
            _fail(str(error), type(error).__name__, error.exit_code)
        except KeyboardInterrupt as interrupt:
            stop = interrupt if isinstance(interrupt, Interrupted) else Interrupted()
            _fail(str(stop), "Interrupted", stop.exit_code, logging.INFO)
        except Exception as bug:
            _fail(f"{type(bug).__name__}: {bug}", type(bug).__name__, SociolectError.exit_code, trace=True)


def _run(arguments: Sequence[str], log: ExitStack) -> None:
    if not arguments or arguments[0] not in COMMANDS:
        _overview().parse_args(arguments)
    command = arguments[0]
    given = vars(_parser(command).parse_args(_joined(arguments[1:])))
    config = given.pop("config", None)
    invocation = resolve_invocation(command, given, config)
    log.enter_context(formatted_as(invocation.log_format))
    settings = resolve(command, given, config)
    result = execute(command, settings, dry_run=getattr(invocation, "dry_run", False))
    _show(command, settings, result)
    if result.get("problems"):
        sys.exit(SociolectError.exit_code)


def _log_format_in(arguments: Sequence[str]) -> str:
    """Known before the flags are parsed, so that a mistake in another one is logged in that format."""
    is_json = "--log-format=json" in arguments or ("--log-format", "json") in pairwise(arguments)
    return "json" if is_json else "text"


def _fail(
    reason: str, kind: str, exit_code: int, level: int = logging.ERROR, trace: bool = False
) -> NoReturn:
    fields = {"event": "failed", "error": kind, "reason": reason, "exit_code": exit_code}
    LOGGER.log(level, reason, exc_info=trace, extra={"fields": fields})
    sys.exit(exit_code)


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
    for name, field in sorted(all_fields(command).items(), key=lambda item: not item[1].is_required()):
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
    elif result.get("dry_run"):
        print(render_forecast(result))
    elif hasattr(job, "render"):
        print(job.render(result))
    else:
        print(result["out"])
