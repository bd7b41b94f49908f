"""How a command is carried out. None of this is part of a result, or of what makes two results the same."""

from typing import Literal

from pydantic import Field

from sociolect.settings.base import Settings


class LogOptions(Settings):
    """What every command takes."""

    log_format: Literal["text", "json"] = Field(
        "text", description="How progress and failures are written to standard error"
    )


class DryRunOptions(LogOptions):
    """What the commands that may take hours take."""

    dry_run: bool = Field(
        False, description="Say what would be read and done, and about how long it would take; write nothing"
    )


def invocation_class(command: str) -> type[LogOptions]:
    return DryRunOptions if command in ("run", "embed", "train", "score") else LogOptions
