"""How profiles are evaluated and reported on."""

from typing import Annotated

from pydantic import Field

from sociolect.settings.base import INPUT, Location, OutputOptions, PrintOptions, Settings
from sociolect.settings.inputs import LabelsOptions


class EvaluateSettings(PrintOptions, LabelsOptions):
    """Compare profiles with labels."""

    profiles: Location = Field(description="A profiles table")
    labels: Location = Field(description="A table of users' labels, or PAN's truth.txt")


class ReportOptions(Settings):
    """How the report looks."""

    title: str = Field("sociolect report", description="The report's heading")


class ReportSettings(OutputOptions, ReportOptions, LabelsOptions):
    """Write one offline HTML page about some profiles and their model."""

    profiles: Annotated[Location, INPUT] = Field(description="A profiles table")
    model: Annotated[Location | None, INPUT] = Field(None, description="The model that made them")
    labels: Annotated[Location | None, INPUT] = Field(
        None,
        description="For a model of format 1, its training labels, whose users are left out (default: the run's)",
    )
