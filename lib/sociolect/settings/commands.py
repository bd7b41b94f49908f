"""The commands, and how a config file and flags become one command's settings."""

import difflib
import os
import pkgutil
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from sociolect.errors import SettingsError
from sociolect.settings.base import Settings
from sociolect.settings.invocation import LogOptions, invocation_class

COMMANDS = {
    "run": "run:RunSettings",
    "ingest": "inputs:IngestSettings",
    "parse": "linguistics:ParseSettings",
    "featurize": "traits:FeaturizeSettings",
    "train": "traits:TrainSettings",
    "score": "traits:ScoreSettings",
    "embed": "encoder:EmbedSettings",
    "train-encoder": "encoder:TrainEncoderSettings",
    "evaluate-encoder": "encoder:EvaluateEncoderSettings",
    "train-tagger": "linguistics:TrainTaggerSettings",
    "translate": "translation:TranslateSettings",
    "evaluate": "results:EvaluateSettings",
    "estimate": "estimates:EstimateSettings",
    "correlate": "words:CorrelateSettings",
    "dictionary": "words:DictionarySettings",
    "report": "results:ReportSettings",
    "doctor": "cluster:DoctorSettings",
}


def settings_class(command: str) -> type[Settings]:
    """The class that holds a command's settings."""
    return pkgutil.resolve_name(f"sociolect.settings.{COMMANDS[command]}")


def all_fields(command: str) -> dict[str, FieldInfo]:
    """All that a command takes: its settings, and how it is carried out."""
    return settings_class(command).model_fields | invocation_class(command).model_fields


def flag(name: str) -> str:
    """A setting's spelling on the command line."""
    return "--" + name.replace("_", "-")


def resolve(command: str, given: Mapping[str, Any], config: str | os.PathLike[str] | None = None) -> Settings:
    """A command's settings: defaults, overridden by the config file, overridden by `given`."""
    return _resolved(settings_class(command), command, given, config)


def resolve_invocation(
    command: str, given: Mapping[str, Any], config: str | os.PathLike[str] | None = None
) -> LogOptions:
    """How the command is to be carried out, from the same sources."""
    return _resolved(invocation_class(command), command, given, config)


def _resolved[S: Settings](
    cls: type[S], command: str, given: Mapping[str, Any], config: str | os.PathLike[str] | None
) -> S:
    refuse_unknown(given, all_fields(command))
    values = (_read_config(Path(config)) if config else {}) | {**given}
    return validated(cls, {key: value for key, value in values.items() if key in cls.model_fields})


def validated[S: Settings](cls: type[S], given: Mapping[str, Any]) -> S:
    """The settings, or one error that says all that is wrong with them."""
    refuse_unknown(given, cls.model_fields)
    try:
        return cls(**given)
    except ValidationError as error:
        raise SettingsError(" ".join(_explain(problem) for problem in error.errors())) from None


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    """Only Python can give a name that is no setting, so the error spells it as a keyword."""
    for name in sorted(set(given) - set(known)):
        hints = "".join(f" Did you mean {near}=?" for near in difflib.get_close_matches(name, known, 1))
        raise SettingsError(f"{name}= is not a setting of this function.{hints}")


def _read_config(path: Path) -> dict[str, Any]:
    """One file may serve several commands, so a key is unknown only if no command has it."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"--config {path} cannot be read: {error}") from None
    values = {key.replace("-", "_"): value for key, value in values.items()}
    known = {name for command in COMMANDS for name in all_fields(command)}
    for key in sorted(values.keys() - known):
        hints = "".join(f' Did you mean "{near}"?' for near in difflib.get_close_matches(key, known, 1))
        raise SettingsError(f'{path}: "{key}" is not a setting.{hints}')
    return values


def _explain(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not problem["loc"]:
        return f"{message}."
    name = flag(str(problem["loc"][0])) + "".join(f".{part}" for part in problem["loc"][1:])
    if problem["type"] == "missing":
        return f"{name} is required."
    if problem["type"] == "extra_forbidden":
        return f"{name} is not a setting of this command."
    return f"{name}: {message}."
